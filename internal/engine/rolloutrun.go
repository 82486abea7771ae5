package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/engine/replay"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/result"
)

const (
	hiddenKey = "hidden"
	// settledKey marks a visit that ended with an unknown outcome, with nothing left to collect.
	settledKey = "settled"
)

// rolloutRun is a fanout at work.
type rolloutRun struct {
	fanout
	job       *job
	inherited *privacy
	fanned    fanned

	mu      sync.Mutex
	returns map[string]result.Return
}

// booking is a host that has yet to run.
type booking struct {
	host string
	// earlier is its return before a resume, if it was started then.
	earlier *result.Return
	// interrupted is set if it was left in mid-work, and startsOver if it ended and is to be run afresh.
	interrupted, startsOver bool
}

func (r *rolloutRun) run(ctx context.Context, window rollout.Window, picked selection, earlier []result.Return) {
	bookings := r.book(picked.hosts, earlier, &window)
	absent := r.checkReach(ctx, window, bookings, picked.undecided)
	for _, b := range bookings {
		if b.startsOver && absent[b.host] != nil {
			r.tapeOf(b) // a new tape, or the next resume would take the host for interrupted and replay its failure
		}
	}
	bookings = slices.DeleteFunc(bookings, func(b booking) bool { return absent[b.host] != nil })
	for _, id := range slices.Sorted(maps.Keys(absent)) {
		ret := r.absence(id, absent[id])
		r.finish(r.inherited, ret)
		if r.job.options.SkipUnreachable && r.from == nil && ret.Status == result.Unreachable {
			r.fanned.skipped[id] = absent[id]
		} else if !slices.Contains(r.pace.excused, id) {
			window.Failed++
		}
	}
	admitting := r.job.admitting
	if r.from != nil {
		admitting = ctx // a host that has begun must be able to finish, and put itself back in service
	}
	work := func(i int) rollout.Outcome {
		outcome := r.visitHost(ctx, bookings[i])
		r.mu.Lock()
		defer r.mu.Unlock()
		r.fanned.down[bookings[i].host] = outcome.Down
		return outcome
	}
	window.Run(admitting, len(bookings), work, func(stop rollout.Stop) {
		if stop.Started == 0 && window.Failed > window.MaxFail {
			stop.Reason = fmt.Sprintf("%d of the hosts cannot be reached; --skip-unreachable goes on without them", window.Failed)
		}
		r.leaveOut(bookings[stop.Started:], stop.Reason)
	})
}

// book returns the hosts to run, those that were interrupted first, and keeps the returns of the rest.
func (r *rolloutRun) book(hosts []string, earlier []result.Return, window *rollout.Window) []booking {
	started := map[string]*result.Return{}
	for i := range earlier {
		if earlier[i].Status != result.NotStarted {
			started[earlier[i].Host] = &earlier[i]
		}
	}
	var interrupted, rest []booking
	for _, id := range hosts {
		b := booking{host: id, earlier: started[id]}
		if b.earlier == nil {
			rest = append(rest, b)
			continue
		}
		tape := r.tapeOf(b)
		_, settled := replay.Last[bool](tape, settledKey)
		switch {
		case b.earlier.Status == result.Succeeded:
			window.Succeeded++
			r.keep(*b.earlier)
		case settled && !r.job.rerunsUnknown():
			r.keep(*b.earlier)
		case settled || b.earlier.Status == result.Failed:
			b.startsOver = true
			rest = append(rest, b)
		case tape.Resumed():
			b.interrupted = true
			interrupted = append(interrupted, b)
		default:
			rest = append(rest, b)
		}
	}
	window.InFlight = len(interrupted)
	return append(interrupted, rest...)
}

// tapeOf returns the tape of a host's visit. Starting over begins a new one, so that its actions are new ones.
func (r *rolloutRun) tapeOf(b booking) *replay.Tape {
	key := "attempt/" + r.key + "/" + b.host
	attempt, _ := replay.Last[int](r.job.tape, key)
	if b.startsOver {
		attempt++
		r.job.tape.Note(key, attempt)
		_ = r.job.flush(r.job.tape) // a failure stops every action
	}
	return r.job.log.Tape(digest(r.key, b.host, fmt.Sprint(attempt)))
}

// checkReach returns the hosts that are known to be out of reach. It asks them all if one would stop the rollout.
func (r *rolloutRun) checkReach(ctx context.Context, window rollout.Window, bookings []booking, undecided map[string]error) map[string]error {
	r.fanned.skipped = map[string]error{}
	if (window.MaxFail > 0 || len(bookings) < 2) && !r.job.options.SkipUnreachable || r.job.admitting.Err() != nil {
		return undecided
	}
	var hosts []string
	for _, b := range bookings {
		if !b.interrupted && undecided[b.host] == nil {
			hosts = append(hosts, b.host)
		}
	}
	absent := r.job.unreachable(ctx, hosts)
	maps.Copy(absent, undecided)
	return absent
}

func (r *rolloutRun) absence(host string, cause error) result.Return {
	if broken, is := errors.AsType[pillarError](cause); is && !isAway(cause) {
		return result.FromErrors(host, r.function, broken.messages(), result.RetcodePillarError)
	}
	return result.Absent(host, r.function, result.Unreachable, cause.Error())
}

func (r *rolloutRun) leaveOut(bookings []booking, reason string) {
	r.fanned.stopped = reason
	r.job.emit(r.privacy, result.Event{Kind: result.RolloutStopped, JID: r.jid, Text: reason})
	for _, b := range bookings {
		switch {
		case b.interrupted && b.earlier.Status == result.Running:
			r.finish(r.inherited, result.Absent(b.host, r.function, result.Unknown, "It was left at work, and "+reason+"."))
		case b.interrupted || b.startsOver:
			r.keep(*b.earlier)
		default:
			r.finish(r.inherited, result.Absent(b.host, r.function, result.NotStarted, reason))
		}
	}
}

// keep carries over a return that the journal has already.
func (r *rolloutRun) keep(ret result.Return) {
	r.store(ret)
	if r.job.Observe != nil {
		// Only the status is shown again: the host's pillar, which would mask the rest, is not loaded.
		brief := result.Return{Host: ret.Host, Function: ret.Function, Status: ret.Status, Retcode: ret.Retcode, Shape: result.OfValue, Cause: "as before"}
		r.job.Observe(result.Event{Kind: result.HostFinished, Time: time.Now(), JID: r.jid, Host: ret.Host, Return: &brief})
	}
}

func (r *rolloutRun) store(ret result.Return) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.returns[ret.Host] = ret
}

// finish announces a host's return.
func (r *rolloutRun) finish(p *privacy, ret result.Return) {
	r.store(ret)
	// Should the process die right after, a resumed step must still know what to hide in this return.
	finished := result.Event{Kind: result.HostFinished, JID: r.jid, Host: ret.Host, Return: &ret}
	if r.name != "" && p.hidesIn(finished) {
		if added := r.privacy.absorb(p); len(added) > 0 {
			r.tape.Note(hiddenKey, added)
			_ = r.job.flush(r.tape) // a failure stops the job
		}
	}
	r.job.emit(p, finished)
}
