package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/modules"
)

// isInGroup reports whether the group on the host has a part of the call.
func (h *Live) isInGroup() bool {
	g := h.session.group
	return g != nil && slices.ContainsFunc(g.Parts, func(p record.Part) bool { return p.Call == h.scope.Name() })
}

// runningPart returns the part that the host is at, if that is the call's.
func (h *Live) runningPart() *record.Part {
	if g := h.session.group; g != nil && g.running >= 0 && g.running < len(g.Parts) && g.Parts[g.running].Call == h.scope.Name() {
		return &g.Parts[g.running]
	}
	return nil
}

// nextPart waits until the host has come to the call's next part, and returns that. It returns nil if the call is on its own.
func (h *Live) nextPart(ctx context.Context) (*record.Part, error) {
	for {
		if queued := h.session.playbacks[h.scope.Name()]; len(queued) > 0 {
			return queued[0].Part, nil
		}
		if part := h.runningPart(); part != nil || !h.isInGroup() {
			return part, nil
		}
		if err := h.session.advance(ctx); err != nil {
			return nil, err
		}
	}
}

// groupedAnswer returns the answer on which the call's part was sent, if it has one.
func (h *Live) groupedAnswer(ctx context.Context, probe modules.Probe) (answer modules.Output, found bool, err error) {
	part, err := h.nextPart(ctx)
	if part == nil {
		return answer, false, err
	}
	if answer, found = part.Answer(probe); !found && part.Action != "" && !record.MayAlwaysAsk(probe) {
		err = h.depart("it asks the host something new", part)
	}
	return answer, found, err
}

func (h *Live) depart(instead string, part *record.Part) error {
	return h.session.Lose(&record.DepartureError{What: fmt.Sprintf("%s, where it had begun the action '%s'", instead, part.Action)})
}

// groupedFate waits for the end of the call's next part, which must have the action. It returns nil if no group has that.
// No action of any call goes out while a group is on the host.
func (h *Live) groupedFate(ctx context.Context, action modules.Action) (*record.PartFate, error) {
	s, call := h.session, h.scope.Name()
	isShown := !action.Quiet && !action.Repeatable
	for len(s.playbacks[call]) == 0 {
		if s.group == nil {
			return nil, nil
		}
		if h.runningPart() != nil && isShown {
			s.group.streams.announce()
		}
		if err := s.advance(ctx); err != nil {
			return nil, err
		}
	}
	played := s.playbacks[call][0]
	if s.playbacks[call] = s.playbacks[call][1:]; len(s.playbacks[call]) == 0 {
		delete(s.playbacks, call)
	}
	if played.Action == "" {
		return h.groupedFate(ctx, action)
	}
	if played.Action != action.Name {
		return nil, h.depart("it begins the action '"+action.Name+"'", played.Part)
	}
	if played.fate.Output != nil && isShown {
		played.streams.finish(*played.fate.Output)
	}
	return &played.fate, nil
}

// performGrouped gives the result of an action that a group has run. It reports false if the action is yet to be sent.
func (h *Live) performGrouped(ctx context.Context, saved *record.Action, action modules.Action) (out modules.Output, done bool, err error) {
	if err := h.startGroup(ctx, action); err != nil {
		return out, true, err
	}
	fate, err := h.groupedFate(ctx, action)
	switch {
	case fate == nil || saved.Ended():
		return out, err != nil, err
	case fate.Unknown != "":
		saved.NoteUnknown(fate.Unknown)
		err = UnknownFrom(fate.Unknown)
	case fate.Output != nil && (!action.Repeatable || !mayLackRoom(*fate.Output)):
		out = *fate.Output
		saved.NoteOutput(out)
	default:
		return out, false, nil
	}
	h.session.fate.Acted = true
	return out, true, err
}

// mayLackRoom reports whether a part may have failed only for being one. A group keeps its scripts and
// output on the host's disk, which a repeatable action does not need alone. Higher statuses are a script's own signals.
func mayLackRoom(out modules.Output) bool { return out.Truncated || out.Status == 1 || out.Status == 2 }

// finishParts returns an error if the call has ended without coming to an action that a group ran for it.
func (h *Live) finishParts() error {
	queued := h.session.playbacks[h.scope.Name()]
	delete(h.session.playbacks, h.scope.Name())
	if i := slices.IndexFunc(queued, playback.hasActed); i >= 0 {
		return h.depart("it ends", queued[i].Part)
	}
	return nil
}

// FinishGroups must be called when a state run has ended. The session is lost if a group ran an action that no state came to.
func (s *Session) FinishGroups(ctx context.Context, run *record.Scope) {
	for s.group != nil && s.fate.Lost == nil && strings.HasPrefix(s.group.Parts[0].Call, run.Name()) {
		_ = s.advance(ctx) // a failure is the session's fate
	}
	for call, queued := range s.playbacks {
		if strings.HasPrefix(call, run.Name()) && slices.ContainsFunc(queued, playback.hasActed) {
			_ = s.Lose(&record.DepartureError{What: "it leaves out a state whose action it had sent"})
		}
	}
}
