package fanout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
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

	mu      sync.Mutex
	returns map[string]result.Return
	result  Result
}

func (r *run) isTest() bool { return r.Test || (r.states != nil && r.states.IsTest()) }

func (r *run) counts(host string) bool { return !slices.Contains(r.Pace.Excused, host) }

func (r *run) roll(ctx context.Context, window rollout.Window, members []member, undecided map[string]error) {
	members = slices.DeleteFunc(members, func(m member) bool {
		if m.next == keep {
			r.keep(m.earlier)
			r.countKept(m, &window)
		}
		return m.next == keep
	})
	absent := r.checkReach(ctx, window, members, undecided)
	members = slices.DeleteFunc(members, func(m member) bool {
		if cause := absent[m.id]; cause != nil {
			r.reportAbsent(m, cause, &window)
		}
		return absent[m.id] != nil
	})
	for window.InFlight < len(members) && members[window.InFlight].next == takeUp {
		window.InFlight++
	}
	admitting := r.job.Admitting()
	if r.from() != nil {
		admitting = ctx // a host that has begun must be able to finish, and put itself back in service
	}
	window.Run(admitting, len(members), func(i int) rollout.Outcome { return r.runHost(ctx, members[i]) }, func(stop rollout.Stop) {
		if stop.Started == 0 && window.Failed > window.MaxFail {
			stop.Reason = fmt.Sprintf("%d of the hosts cannot be reached; --skip-unreachable goes on without them", window.Failed)
		}
		r.leaveOut(members[stop.Started:], stop.Reason)
	})
}

// countKept tells the window of a host that is left alone. An unknown outcome no longer counts, so that a resume gets past it.
func (r *run) countKept(m member, window *rollout.Window) {
	switch status := m.earlier.Status; {
	case status == result.Failed && r.counts(m.id):
		window.FailedEarlier++
	case status != result.Unknown:
		window.Succeeded++
	}
}

// checkReach returns the hosts that are known to be out of reach. It asks them all if one would stop the rollout.
func (r *run) checkReach(ctx context.Context, window rollout.Window, members []member, undecided map[string]error) map[string]error {
	oneWouldStop := window.MaxFail == 0 && len(members) > 1
	if r.job.Stopping() || (!oneWouldStop && !r.job.Options.SkipUnreachable) {
		return undecided
	}
	var hosts []string
	for _, m := range members {
		if m.next != takeUp && undecided[m.id] == nil {
			hosts = append(hosts, m.id)
		}
	}
	absent := Unreachable(ctx, r.job, hosts)
	maps.Copy(absent, undecided)
	return absent
}

func (r *run) reportAbsent(m member, cause error, window *rollout.Window) {
	ret := result.Absent(m.id, r.Function, result.Unreachable, cause.Error())
	if _, brokenPillar := errors.AsType[*call.PillarError](cause); brokenPillar && !session.IsAway(cause) {
		ret = call.Failure(m.id, r.Function, cause)
	}
	r.finishUntried(m, ret)
	if r.job.Options.SkipUnreachable && r.from() == nil && ret.Status == result.Unreachable {
		r.result.Skipped[m.id] = true
	} else if r.counts(m.id) {
		window.Failed++
	}
}

// leaveOut reports the hosts that the window did not start.
func (r *run) leaveOut(members []member, reason string) {
	r.mu.Lock()
	r.result.Stopped = reason
	r.mu.Unlock()
	r.job.Emit(r.secrets, result.Event{Kind: result.RolloutStopped, JID: r.JID, Text: reason})
	for _, m := range members {
		status := m.earlier.Status
		saysWhatIsLeft := status == result.Failed || status == result.Unreachable || status == result.Unknown || status == result.Paused
		switch {
		case m.next != start && saysWhatIsLeft:
			r.keep(m.earlier)
		case m.next == takeUp:
			r.finish(r.inherited, result.Absent(m.id, r.Function, result.Unknown, "It was left at work, and "+reason+"."))
		default:
			r.finishUntried(m, result.Absent(m.id, r.Function, result.NotStarted, reason))
		}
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
