package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/lock"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/sshexec"
)

// renewInterval is how often a running job renews its locks.
const renewInterval = time.Hour

// ErrNoMatch says that a target matches no host.
var ErrNoMatch = errors.New("no host matches; 'plan hosts' lists them all")

// others is the job.Others of a state folder.
type others struct {
	engine  *Engine
	project *project.Project
}

func (o others) Report(jid string) (*result.Report, error) { return o.engine.Store.Report(jid) }

func (o others) Abandoned(jid string) bool {
	if o.project.Request.Undoes(jid) { // which cannot go on afterwards, paused or not
		return o.engine.Store.Status(jid) != journal.Running
	}
	_, err := o.engine.Store.Resolve(jid)
	return err == nil && jid != "" && !slices.Contains([]journal.Status{journal.Running, journal.Paused, journal.Exported}, o.engine.Store.Status(jid))
}

// FreeLease comes as a resume of that job would, and leaves at once.
func (o others) FreeLease(jid string, host sshexec.Endpoint) {
	if o.Abandoned(jid) {
		pool := o.engine.connect(o.project, jid, true)
		defer pool.Close()
		_ = pool.Open(host, sshexec.Use{Lease: &sshexec.Lease{Owner: job.Owner(), Job: jid}}).Close() // if it fails, the lease is still in the way
	}
}

// keepLocks renews the job's locks until the function that it returns is called.
func keepLocks(ctx context.Context, j *job.Job) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for job.Sleep(ctx, renewInterval) {
			j.Locks.Renew(ctx)
		}
	}()
	return func() { cancel(); <-stopped }
}

// endLocks keeps the locks of a job that is to go on, and else frees them. It returns how many hosts stay locked.
func endLocks(ctx context.Context, j *job.Job) int {
	cause := j.Stopped()
	if _, isStale := errors.AsType[*lock.StaleError](cause); isStale || j.Left() {
		return 0
	}
	if job.PauseCode(cause) != "" || errors.Is(cause, job.ErrInterrupted) || j.Record.Err() != nil {
		return j.Locks.Renew(ctx)
	}
	// A host that may be at work keeps its lock, so that it still counts toward other controllers' limits.
	left, unsure := j.Locks.Release(ctx, func(host string) bool { return j.Fleet.IsDown(host) && !j.Skipped[host] })
	if len(left) > 0 {
		j.Warn(fmt.Sprintf("the lock stays on %s, which may be down or at work; a resume or a new job from here takes it over, and 'plan unlock' frees it", strings.Join(left, ", ")))
	}
	if len(unsure) > 0 {
		j.Warn(fmt.Sprintf("the lock may stay on %s, which could not be asked to free it; 'plan unlock' does that", strings.Join(unsure, ", ")))
	}
	return len(left)
}

// HostLocks is what a command that works on locks has found on one host, or done there.
type HostLocks struct {
	Host  string
	Locks []lock.Lock
	// Err is set if the host could not be asked.
	Err error
}

// Locks returns the locks on the hosts of a target.
func (e *Engine) Locks(ctx context.Context, target string, options Options) ([]HostLocks, error) {
	return e.askLocks(ctx, target, options, lock.Read)
}

// Unlock frees every lock on the hosts of a target, and returns those.
func (e *Engine) Unlock(ctx context.Context, target string, options Options) ([]HostLocks, error) {
	return e.askLocks(ctx, target, options, lock.Break)
}

func (e *Engine) askLocks(ctx context.Context, target string, options Options, op lock.Op) ([]HostLocks, error) {
	j, picked, err := e.pickSome(ctx, target, options)
	if err != nil {
		return nil, err
	}
	defer j.Close()
	var found []HostLocks
	for _, reply := range j.Locks.Ask(ctx, picked.Sure(), op) {
		found = append(found, HostLocks{reply.Host, reply.Others, reply.Err})
	}
	return withAbsent(found, picked.Undecided), nil
}

// Lock locks the hosts of a target by hand, for options.Reason: all of them, or none.
func (e *Engine) Lock(ctx context.Context, target string, term time.Duration, options Options) ([]HostLocks, error) {
	j, picked, err := e.pickSome(ctx, target, options)
	if err != nil {
		return nil, err
	}
	defer j.Close()
	defer context.AfterFunc(ctx, func() { j.Stop(job.ErrInterrupted) })()
	j.Locks.Own.Job, j.Locks.Term = lock.HandJob(job.Owner(), e.Store.Dir), term
	taking := job.Taking{Patience: job.BriefPatience, MustReachAll: !options.SkipUnreachable}
	if taking.MustReachAll && len(picked.Undecided) > 0 {
		return nil, job.Unlockable(picked.Undecided)
	}
	// What it has locked must be freed again after an interrupt.
	absent, err := j.Locks.TakeAll(context.WithoutCancel(ctx), picked.Sure(), taking)
	if err != nil {
		return nil, fmt.Errorf("nothing was locked: %w", err)
	}
	var done []HostLocks
	for _, host := range picked.Sure() {
		if j.Locks.Holds(host) {
			done = append(done, HostLocks{Host: host, Locks: []lock.Lock{j.Locks.Request(lock.Take).Lock}})
		}
	}
	maps.Copy(absent, picked.Undecided)
	return withAbsent(done, absent), nil
}

func withAbsent(found []HostLocks, absent map[string]error) []HostLocks {
	for host, cause := range absent {
		found = append(found, HostLocks{Host: host, Err: cause})
	}
	slices.SortFunc(found, func(a, b HostLocks) int { return strings.Compare(a.Host, b.Host) })
	return found
}

func (e *Engine) pickSome(ctx context.Context, target string, options Options) (*job.Job, fanout.Selection, error) {
	j, picked, err := e.pick(ctx, target, options, project.NeedsAll)
	if err == nil && len(picked.Hosts) == 0 {
		j.Close()
		return nil, picked, ErrNoMatch
	}
	return j, picked, err
}
