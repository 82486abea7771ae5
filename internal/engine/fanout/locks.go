package fanout

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/lock"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/project"
)

// access says what other jobs' locks mean to the rollout.
func (r *run) access() session.Access {
	switch {
	case r.isTest():
		return session.Looks
	case r.states != nil && !r.states.NeedsLease():
		return session.Passes
	case r.Parent == nil && r.job.Registry.Traits(r.Function).RunsCommands && !r.job.Registry.Traits(r.Function).UsersCode:
		return session.Passes // it is how an operator looks into a rollout, and mends a host
	}
	return session.Changes
}

func (r *run) queues() bool { return r.policy.Queue || (r.states != nil && r.states.Queues()) }

// queuesUpFront reports whether a wait for locks must come before the gate and the deadline have their say.
func (r *run) queuesUpFront() bool { return r.queues() && (r.hasGate() || !r.deadline.IsZero()) }

// hostsToLock returns those of the members, sorted, or nil if the rollout is not one that locks.
func (r *run) hostsToLock(members []member) []string {
	if r.from() != nil || r.isTest() || r.onlyLooks() || (!r.result.Batched && !r.isLimited && !r.queuesUpFront()) {
		return nil
	}
	return slices.Sorted(slices.Values(idsOf(members)))
}

// planLocks sets lockAll, and reports whether there is anything to lock.
func (r *run) planLocks(ctx context.Context, members []member, mustReachAll bool) bool {
	j, hosts := r.job, r.hostsToLock(members)
	if len(hosts) == 0 {
		return false
	}
	taking := job.Taking{Patience: job.BriefPatience}
	if mustReachAll && members[0].next != takeUp {
		taking.Patience = cmp.Or(j.Options.Timeout, project.DefaultTimeout)
	}
	if told := false; r.queues() {
		taking.OnWait = func(held *lock.HeldError) {
			if !told {
				r.wait(held.Host + ", which is locked " + held.Lock.String())
			}
			told = true
		}
		taking.Deadline = r.deadline
		taking.OnLate = func(held *lock.HeldError) { r.pauseAtDeadline(held.Host + " is still locked " + held.Lock.String()) }
	}
	// Not sync.Once: see job.Lock.
	once, done := make(job.Lock, 1), false
	var absent map[string]error
	var err error
	r.lockAll = func() (map[string]error, error) {
		once.Lock()
		defer once.Unlock()
		if !done {
			done = true
			absent, err = r.takeLocks(ctx, hosts, taking)
		}
		return absent, err
	}
	return true
}

func (r *run) takeLocks(ctx context.Context, hosts []string, taking job.Taking) (absent map[string]error, err error) {
	absent, err = r.job.Locks.TakeAll(ctx, hosts, taking)
	if _, isHeld := errors.AsType[*lock.HeldError](err); isHeld && r.access() == session.Passes {
		return r.lockFree(ctx, hosts, taking), nil // each locked host warns
	}
	if err != nil {
		r.job.Stop(err) // neither a later step nor a handler may go ahead without this one
	}
	return absent, err
}

// lockFree locks those of the hosts that no other job has, and returns those that could not be asked.
func (r *run) lockFree(ctx context.Context, hosts []string, taking job.Taking) (absent map[string]error) {
	var free []string
	for _, reply := range r.job.Locks.Ask(ctx, hosts, lock.Read) {
		if len(reply.Others) == 0 {
			free = append(free, reply.Host)
		}
	}
	absent, _ = r.job.Locks.TakeAll(ctx, free, taking) // it passes a lock that has come since, too
	return absent
}
