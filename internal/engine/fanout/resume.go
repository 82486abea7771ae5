package fanout

import (
	"github.com/sshplan/sshplan/internal/engine/carry"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/secret"
)

// next is what a rollout does with one of its hosts.
type next int

const (
	// start runs a host of which nothing is on record.
	start next = iota
	// takeUp plays a host's tape back, and goes on where that ends.
	takeUp
	// startOver gives a host a new tape, so that its commands run again.
	startOver
	// keep leaves a host alone, and reports its earlier return.
	keep
)

// decide says what becomes of a host, from its record and from its status in the events.
// A power cut can take the end of either, so a return is only kept where both agree.
func decide(h record.History, announced result.Status, redo record.Redo, rerunUnknown bool) next {
	keepIf := func(status result.Status) next {
		if announced == status {
			return keep
		}
		return takeUp
	}
	// The first process notes no ending for a success, and version 1 none for a failure either.
	if h.Ending == record.NotEnded && announced == result.Succeeded && !h.StartedOver {
		h.Ending = record.EndedSucceeded
	} else if h.Ending == record.NotEnded && announced == result.Failed && h.Unmarked {
		return startOver
	}
	switch h.Ending {
	case record.EndedSucceeded:
		if redo.SuccessStands(h.EndedAt) {
			return keepIf(result.Succeeded)
		}
	case record.EndedFailed:
		if redo.FailureStands(h.EndedAt) {
			return keepIf(result.Failed)
		}
	case record.EndedUnknown:
		if !rerunUnknown {
			return keepIf(result.Unknown)
		}
	case record.EndedDeparted:
		if !rerunUnknown {
			return takeUp
		}
	case record.NotEnded:
		if h.Begun {
			return takeUp
		}
		return start
	}
	return startOver
}

// member is a host of a rollout.
type member struct {
	id   string
	try  *record.Try
	next next
	// earlier is its return as an earlier process left it.
	earlier result.Return
}

// sortHosts decides about each host, and puts those that were interrupted first.
func (r *run) sortHosts(hosts []string, earlier []result.Return) []member {
	returns := make(map[string]result.Return, len(earlier))
	for _, ret := range earlier {
		returns[ret.Host] = ret
	}
	var interrupted, rest []member
	for _, id := range hosts {
		m := member{id: id, try: r.Record.Try(id), earlier: returns[id]}
		if m.next = decide(m.try.History, m.earlier.Status, r.Redo, r.job.Resume.RerunUnknown); m.next == takeUp {
			interrupted = append(interrupted, m)
		} else {
			rest = append(rest, m)
		}
	}
	return append(interrupted, rest...)
}

// beginTry gives a host that starts over its new tape, and returns what the host's earlier tries have changed.
func (r *run) beginTry(m member) *carry.Set {
	if m.next == startOver {
		recorded := m.try.Ending == record.EndedUnreached ||
			((m.try.Ending == record.EndedFailed || m.try.Ending == record.EndedUnknown) && !m.try.Tape.IsVersion1())
		if !recorded && len(m.earlier.States) > 0 && !r.isTest() {
			// Only the events have what that try changed.
			hidden := secret.MaskedIn(result.Event{Return: &m.earlier}, result.Event{Return: r.masked()[m.id]})
			m.try.SaveChanges(m.try.Earlier().With(carry.Try{States: m.earlier.States, Hidden: hidden}), false)
		}
		m.try.StartOver()
		r.job.Record.Sync() // before an event replaces the earlier try's return
	}
	return m.try.Earlier()
}

// maskedReturns returns those of earlier processes as the public events have them, by host.
func (r *run) maskedReturns() map[string]*result.Return {
	byHost := map[string]*result.Return{}
	for _, ret := range r.job.MaskedReport().Returns(r.JID) {
		byHost[ret.Host] = &ret
	}
	return byHost
}
