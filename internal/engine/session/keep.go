package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

// keeping is what a call has had its host keep, so that it can be undone.
type keeping struct {
	label undo.Label
	// isOwn is set while the call does its own work, as opposed to that of guards and templates.
	isOwn bool
	kept  map[string]bool
	// unsealed holds the keys of the things whose new state is yet to be noted.
	unsealed []string
}

// Undoable reports whether the host keeps what is needed to take the session's changes back.
func (s *Session) Undoable() bool { return s.Undo.Keeps() && !s.Node.IsController }

// Kept returns what the host keeps for the job.
func (s *Session) Kept() undo.Store { return undo.Store{JID: s.Job.JID} }

// Keeping runs the work of a state or function. In an undoable session, all that it changes is kept, or listed, under the label.
func (h *Live) Keeping(ctx context.Context, label func() undo.Label, work func(context.Context)) {
	if !h.session.Undoable() {
		work(ctx)
		return
	}
	h.keeping.label, h.keeping.isOwn = label(), true
	unknowns := h.session.unknowns
	work(undo.With(ctx, h))
	if h.keeping.isOwn = false; h.session.unknowns == unknowns { // or else the work may still go on
		h.seal(ctx)
	}
}

// keepFor keeps what an action says that it changes, or else notes that it cannot be taken back.
func (h *Live) keepFor(ctx context.Context, action modules.Action) error {
	switch {
	case !h.session.Undoable() || action.Harmless:
		return nil
	case len(action.Keeps) > 0:
		return h.Keep(ctx, action.Keeps)
	case !h.keeping.isOwn || undo.IsCovered(ctx):
		return nil
	}
	return h.Keep(ctx, []undo.Thing{undo.Cannot("what " + h.keeping.label.Function + " did")})
}

func (h *Live) undoCall() undo.Call {
	label, mask := h.keeping.label, h.session.Secrets.Mask
	if label.Function == "" {
		label.Function = "a guard or template"
	}
	label.ID, label.Name = mask(label.ID), mask(label.Name)
	return undo.Call{Run: h.session.JID, ID: h.scope.ID(), Label: label}
}

// Keep has the host keep things that are about to change.
func (h *Live) Keep(ctx context.Context, things []undo.Thing) error {
	s, k, call := h.session, &h.keeping, h.undoCall()
	var fresh []undo.Thing
	var keys []string
	asked := map[string]bool{}
	for _, thing := range things {
		if thing.Kind == nil {
			continue
		}
		if thing.IsNote() {
			thing.Subject = s.Secrets.Mask(thing.Subject)
		}
		if text := thing.Subject + "\n" + thing.Data; s.Secrets.Mask(text) != text {
			call.Label.HasSecret = true
		}
		if key := call.Key(thing); !k.kept[key] && !asked[key] {
			fresh, keys, asked[key] = append(fresh, thing), append(keys, key), true
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	if err := h.permit(false); err != nil {
		return err
	}
	out, err := h.onStore(ctx, "keep", keys, func() string {
		defer func() { s.hasKept = true }()
		return s.Kept().Keep(call, fresh, !s.hasKept)
	})
	if err != nil {
		return err
	}
	if err := out.Err(); err != nil {
		return fmt.Errorf("This change was not made, as the host cannot keep what is needed to undo it: %w", err)
	}
	if k.kept == nil {
		k.kept = map[string]bool{}
	}
	for i, key := range keys {
		if k.kept[key] = true; !fresh[i].IsNote() {
			k.unsealed = append(k.unsealed, key)
		}
	}
	return nil
}

// onStore runs a script that is safe to repeat and changes only the store, unless the tape has its output.
func (h *Live) onStore(ctx context.Context, verb string, keys []string, script func() string) (modules.Output, error) {
	saved, _ := h.scope.Action("undo."+verb+" "+undo.Digest(keys...), true) // an optional one cannot depart
	if saved.Output != nil {
		return *saved.Output, nil
	}
	if err := h.session.mayChange(ctx); err != nil {
		return modules.Output{}, err
	}
	out, err := h.session.Script(ctx, script())
	if err == nil {
		saved.NoteOutput(out)
	}
	return out, err
}

// Script runs one that is safe to repeat, and is no part of the record.
func (s *Session) Script(ctx context.Context, script string) (out modules.Output, err error) {
	err = s.send(ctx, func() error {
		outputs, err := s.run(ctx, sshexec.Command{Script: script})
		if err == nil {
			out = moduleOutput(outputs[0])
		}
		return err
	})
	return out, err
}

// seal notes how the call has left its things. Without that, an undo cannot tell whether they have changed since.
func (h *Live) seal(ctx context.Context) {
	s, keys := h.session, h.keeping.unsealed
	if h.keeping.unsealed = nil; len(keys) == 0 || s.fate.Lost != nil {
		return
	}
	out, err := h.onStore(ctx, "seal", keys, func() string { return s.Kept().Seal(keys) })
	if err == nil && out.Err() != nil {
		s.warn("an undo will need --force, as the host could not note what a state has made: " + out.Err().Error())
	}
}

// Reseal notes how the run leaves the things that the job has kept, since a state may change those of another.
func (s *Session) Reseal(ctx context.Context) {
	if s.hasKept && s.fate.Lost == nil && s.Node.DueReboot() == nil {
		if out, err := s.Script(ctx, s.Kept().Reseal()); err == nil && out.Err() != nil {
			s.warn("an undo may need --force, as the host could not note what the run has made: " + out.Err().Error())
		}
	}
}

// CheckKeeping is Keep for a test run. It returns what could not be taken back.
func (h *Live) CheckKeeping(ctx context.Context, things []undo.Thing) (cannot []string, err error) {
	things = slices.DeleteFunc(slices.Clone(things), func(t undo.Thing) bool {
		if t.IsNote() {
			cannot = append(cannot, t.Subject)
		}
		return t.Kind == nil || t.IsNote()
	})
	if len(things) == 0 {
		return cannot, nil
	}
	out, err := h.session.Script(ctx, h.session.Kept().Check(things))
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(out.Stdout) {
		cannot = append(cannot, strings.TrimSpace(line))
	}
	if err := out.Err(); err != nil {
		cannot = append(cannot, "it would fail, as the host cannot keep what is needed: "+err.Error())
	}
	return cannot, nil
}
