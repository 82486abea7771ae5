package session

import (
	"context"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/modules"
)

// Bulk is the Host of work that is safe to do again from its start, and too large for the record. It heeds locks as any does.
type Bulk struct {
	*Live
	recorded *Live
}

// Bulk returns a Host that may change the machine if act is set.
func (s *Session) Bulk(act bool) *Bulk {
	h := &Bulk{Live: s.Live(record.Unrecorded(s.Job.JID).Function(), nil), recorded: s.Live(s.Tape.Function(), nil)}
	h.Allow(Rights{Act: act})
	return h
}

// LookOnce answers probes on the record, which is committed before the next action.
func (h *Bulk) LookOnce(ctx context.Context, probes ...modules.Probe) ([]modules.Output, error) {
	return h.recorded.Look(ctx, probes...)
}

// DropAnswers frees all that the host has answered so far.
func (h *Bulk) DropAnswers() {
	h.scope, h.session.answers = record.Unrecorded(h.session.Job.JID).Function(), nil
}

// Progress shows a line as a running command's output is shown.
func (h *Bulk) Progress(line string) {
	h.session.Emit(result.Event{Kind: result.Printed, Text: line + "\n"})
}

// Stage asks for locks first, so that nothing large is sent to a host that would refuse it.
func (h *Bulk) Stage(ctx context.Context, content modules.Content, dir string) (string, error) {
	if err := h.permit(false); err != nil {
		return "", err
	}
	if err := h.session.mayChange(ctx); err != nil {
		return "", err
	}
	return h.Live.Stage(ctx, content, dir)
}
