package fanout

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/lock"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/pins"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/secret"
)

// run is a rollout at work.
type run struct {
	Request
	job *job.Job
	// secrets is the scope of whoever asks, and inherited a copy of it as it was at the start.
	secrets, inherited *secret.Scope
	// states is set if the function runs states, and invalid if it cannot be called.
	states  *staterun.Request
	invalid error
	// masked is maskedReturns, read at most once.
	masked func() map[string]*result.Return

	// policy is the step's over the command line's, and pins the versions that upgrades keep to, or nil.
	policy rollout.Policy
	pins   *pins.Set
	// deadline is the end of the maintenance window, or zero.
	deadline time.Time
	// lockAll locks the hosts at its first call. It is nil if the rollout takes no locks.
	lockAll func() (absent map[string]error, err error)
	// isLimited is set if hosts count toward the limits of groups.
	isLimited bool

	mu      sync.Mutex
	returns map[string]result.Return
	result  Result
}

func (r *run) isTest() bool { return r.Test || (r.states != nil && r.states.IsTest()) }

func (r *run) counts(host string) bool { return !slices.Contains(r.Pace.Excused, host) }

func (r *run) roll(ctx context.Context, window rollout.Window, members []member, undecided map[string]error) {
	window.Unfit, r.isLimited = map[string]string{}, len(window.Groups) > 0
	for id := range r.job.Skipped {
		window.Unfit[id] = "is skipped"
	}
	members = slices.DeleteFunc(members, func(m member) bool { return r.settleEarly(m, &window) })
	defer r.job.Locks.Use(r.hostsToLock(members))()
	absent, err := r.checkReach(ctx, window, members, undecided)
	if err != nil {
		r.announceStop(err.Error())
		for _, m := range members {
			r.leaveOut(m, err.Error())
		}
		return
	}
	members = slices.DeleteFunc(members, func(m member) bool {
		if cause := absent[m.id]; cause != nil {
			r.reportAbsent(m, cause, &window)
		}
		return absent[m.id] != nil
	})
	for window.InFlight < len(members) && members[window.InFlight].next == takeUp {
		window.InFlight++
	}
	fleet, admitting := &r.job.Fleet, r.job.Admitting()
	if r.from() != nil {
		admitting = ctx // a host that has begun must be able to finish, and put itself back in service
	}
	if r.from() != nil || r.isTest() {
		fleet = &rollout.Fleet{} // it takes no host out of service
	}
	fleet.Run(admitting, window, idsOf(members), r.newOperator(ctx, window, members))
}

func idsOf(members []member) []string {
	ids := make([]string, len(members))
	for i, m := range members {
		ids[i] = m.id
	}
	return ids
}

// settleEarly reports a host that is left alone or skipped, and says whether it is one.
func (r *run) settleEarly(m member, window *rollout.Window) bool {
	skipped := r.job.Skipped[m.id] && r.from() == nil && (m.next != keep || m.earlier.Status != result.Succeeded)
	if status := m.earlier.Status; !skipped && m.next != takeUp && (status == result.Failed || status == result.Unknown) {
		window.Unfit[m.id] = "has failed"
		// Nothing of it still runs. If it kept its lock while it waits to run again, two jobs could block each other for good.
		if m.try.Ending == record.EndedUnknown && r.from() == nil {
			r.job.Fleet.SetDown(m.id, false)
		}
	}
	switch {
	case skipped:
		r.result.Skipped[m.id] = true
		r.leaveOut(m, "the operator skipped it")
	case m.next == keep:
		r.keep(m.earlier)
		r.countKept(m, window)
	}
	return skipped || m.next == keep
}

// countKept tells the window of a host that is left alone. An unknown outcome no longer counts, so that a resume gets past it.
func (r *run) countKept(m member, window *rollout.Window) {
	switch status := m.earlier.Status; {
	case status == result.Failed && r.counts(m.id):
		if window.FailedEarlier++; m.try.Tape.Watch() == record.WatchReverted {
			window.Stop = lockoutStop(m.id)
		}
	case status != result.Unknown:
		window.Succeeded++
		var took time.Duration
		for _, s := range m.earlier.States {
			took += s.Duration
		}
		window.Longest = max(window.Longest, took)
	case r.from() == nil:
		r.job.Fleet.SetDown(m.id, false) // nothing of it is left to collect
	}
}

// checkReach returns the hosts that are known to be out of reach. It asks them all if one would stop
// the rollout, or if they must be locked. An error means that no host may start.
func (r *run) checkReach(ctx context.Context, window rollout.Window, members []member, undecided map[string]error) (map[string]error, error) {
	if r.job.Stopping() {
		return undecided, nil
	}
	matters := (window.MaxFail == 0 && len(members) > 1) || r.job.Options.SkipUnreachable
	hosts := idsOf(slices.DeleteFunc(slices.Clone(members), func(m member) bool { return m.next == takeUp || undecided[m.id] != nil }))
	absent := map[string]error{}
	// A function may only look, so its hosts are locked when the first is about to change.
	if r.planLocks(ctx, members, matters) && (r.states != nil || r.isLimited || r.queuesUpFront()) {
		unlocked, err := r.lockAll()
		if err != nil {
			return nil, err
		}
		hosts = slices.DeleteFunc(hosts, func(id string) bool {
			if matters && unlocked[id] != nil && r.job.Node(id).DueReboot() == nil && session.IsAway(unlocked[id]) {
				absent[id] = unlocked[id]
			}
			return r.job.Locks.Holds(id) || absent[id] != nil
		})
	}
	if matters {
		maps.Copy(absent, Unreachable(ctx, r.job, hosts))
	}
	maps.Copy(absent, undecided)
	return absent, nil
}

func (r *run) reportAbsent(m member, cause error, window *rollout.Window) {
	ret := absence(m.id, r.Function, cause)
	r.finishUntried(m, ret)
	window.Unfit[m.id] = "cannot be reached"
	if r.job.Options.SkipUnreachable && r.from() == nil && ret.Status == result.Unreachable {
		r.result.Skipped[m.id] = true
	} else if r.counts(m.id) {
		window.Failed++
	}
}

// absence is the return of a host that could not be asked a question which comes before its work.
func absence(host, function string, cause error) result.Return {
	if _, brokenPillar := errors.AsType[*call.PillarError](cause); brokenPillar && !session.IsAway(cause) {
		return call.Failure(host, function, cause)
	}
	if _, isLocked := errors.AsType[*lock.HeldError](cause); isLocked {
		return result.Refused(host, function, cause.Error())
	}
	return result.Absent(host, function, result.Unreachable, cause.Error())
}

func (r *run) announceStop(reason string) {
	r.mu.Lock()
	r.result.Stopped = reason
	r.mu.Unlock()
	r.job.Emit(r.secrets, result.Event{Kind: result.RolloutStopped, JID: r.JID, Text: reason})
}

// leaveOut reports a host that is not started.
func (r *run) leaveOut(m member, reason string) {
	status := m.earlier.Status
	saysWhatIsLeft := status == result.Failed || status == result.Unreachable || status == result.Unknown || status == result.Paused
	if m.next == takeUp && !r.job.Skipped[m.id] {
		r.mu.Lock()
		r.result.Down[m.id] = true // it is still in mid-work, which allow_fail must not cover
		r.mu.Unlock()
	}
	switch {
	case m.next != start && saysWhatIsLeft:
		r.keep(m.earlier)
	case m.next == takeUp:
		r.finish(r.inherited, result.Absent(m.id, r.Function, result.Unknown, "It was left at work, and "+reason+"."))
	default:
		r.finishUntried(m, result.Absent(m.id, r.Function, result.NotStarted, reason))
	}
}

// finishUntried announces the return of a host that gets no session, with what it has changed before.
func (r *run) finishUntried(m member, ret result.Return) {
	earlier := r.beginTry(m)
	r.finish(earlier.HideIn(r.inherited.Child()), earlier.Into(ret))
}

// keep carries over a return that the journal has already.
func (r *run) keep(ret result.Return) {
	r.store(ret)
	if r.job.Observe != nil {
		// Only the status is shown again: the host's pillar, which would mask the rest, is not loaded.
		brief := result.Return{Host: ret.Host, Function: ret.Function, Status: ret.Status, Retcode: ret.Retcode, Shape: result.OfValue, Cause: "as before"}
		r.job.Observe(result.Event{Kind: result.HostFinished, Time: time.Now(), JID: r.JID, Host: ret.Host, Return: &brief})
	}
}

func (r *run) store(ret result.Return) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.returns[ret.Host] = ret
}

// finish announces a host's return.
func (r *run) finish(secrets *secret.Scope, ret result.Return) {
	r.store(ret)
	finished := result.Event{Kind: result.HostFinished, JID: r.JID, Host: ret.Host, Return: &ret}
	// The step's result will hold this return. Should the process die first, a resumed step must still know what to hide in it.
	if r.Parent != nil && secrets.HidesIn(finished) {
		r.Parent.Tape.CommitHidden(r.secrets.Absorb(secrets))
	}
	r.job.Emit(secrets, finished)
}
