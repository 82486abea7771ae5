package staterun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/secret/mask"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

const cannotPrefix = "Cannot be taken back: "

// refusals say why a thing is left alone.
var refusals = map[undo.Outcome]string{
	undo.Changed:    "it has changed since the job; --force puts it back all the same",
	undo.Foreign:    "it has changed since its state ran; --force puts it back all the same",
	undo.Unsealed:   "the job stopped in this state, so it is not known what that did; --force goes ahead all the same",
	undo.Unreadable: "the host cannot tell how it stands; --force tries all the same",
	undo.Begun:      "an earlier undo was cut short in it, and may or may not have done it; --force does it again",
	undo.Busy:       "another undo is at work on it",
	undo.Missing:    "what the host had kept of it is gone",
}

// restoring is the state that takes one state back.
type restoring struct {
	store undo.Store
	step  undo.Step
	by    string
}

func (r restoring) decide(_ context.Context, c *modules.Call) (modules.Decision, error) {
	expected := make([]undo.Report, len(r.step))
	for i, item := range r.step {
		expected[i].Outcome = item.Expected
	}
	outcome, refused := r.outcomeOf(expected, c.Test)
	isOpen := slices.ContainsFunc(r.step, func(item undo.Item) bool { return item.IsOpen() })
	if !isOpen || (c.Test && (refused != nil || outcome.Changes.Len() == 0)) {
		return modules.Decision{Outcome: outcome}, refused
	}
	return modules.Decision{Outcome: outcome, Act: func(ctx context.Context) (modules.Outcome, error) {
		out, err := c.Host.Act(ctx, modules.Action{
			Name: "restore", Script: r.store.Restore(r.step, r.by), Quiet: true, Keeps: []modules.Thing{{}},
			Recovery: "A new 'plan undo " + r.store.JID + "' asks the host how far it has got, and does nothing twice.",
		})
		var reports []undo.Report
		if err = cmp.Or(err, out.Err()); err == nil {
			reports, err = undo.ParseReports(r.step, out.Stdout)
		}
		if err != nil {
			return modules.Outcome{}, err
		}
		return r.outcomeOf(reports, false)
	}}, nil
}

// outcomeOf words what has come of the step's entries, or would. Its error names those that were refused, or have failed.
func (r restoring) outcomeOf(reports []undo.Report, test bool) (outcome modules.Outcome, err error) {
	var faults []string
	restored, wasBack := value.NewMap(), false
	warn := func(prefix, lines string) {
		for line := range strings.Lines(lines) {
			if line = prefix + strings.TrimSpace(line); !slices.Contains(outcome.Warnings, line) {
				outcome.Warnings = append(outcome.Warnings, line)
			}
		}
	}
	for i, item := range r.step {
		name, why, cannot := shown(item.Entry, reports[i].Why)
		switch warn(cannotPrefix, cannot); reports[i].Outcome {
		case undo.Restored:
			restored.Set(name, restoredWord(item.Entry, test))
			warn(cannotPrefix, why)
		case undo.AsBefore, undo.Done:
			wasBack = true
		case undo.Idle:
		case undo.Note:
			warn(cannotPrefix, item.Subject)
		case undo.Left:
			warn(cannotPrefix, why)
		case undo.Held:
			warn("Not put back: ", name+", as a later change there was not")
		case undo.Failed:
			faults = append(faults, fmt.Sprintf("Could not put back %s: %s", name, cmp.Or(why, "it failed, and said nothing")))
		default:
			faults = append(faults, fmt.Sprintf("Refused %s: %s.", name, cmp.Or(refusals[reports[i].Outcome], "the host's answer is not understood")))
		}
	}
	outcome.Changes = restored
	switch function := r.step[0].Label.Function; {
	case len(faults) > 0:
		return outcome, errors.New(strings.Join(faults, "\n"))
	case len(outcome.Warnings) > 0:
		outcome.Comment = strings.Join(outcome.Warnings, "\n")
	case wasBack && restored.Len() == 0:
		outcome.Comment = "It is already as it was."
	case r.step[0].IsLast() && restored.Len() == 0:
		outcome.Comment = "Nothing that it watched was put back."
	case r.step[0].IsLast():
		outcome.Comment = "It had acted on what it watched, and so " + either(test, "would do", "has done") + " that again."
	case restored.Len() > 0:
		outcome.Comment = "What " + function + " did " + either(test, "would be", "was") + " taken back."
	}
	return outcome, nil
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

func restoredWord(e *undo.Entry, test bool) string {
	return either(test, "would be ", "") + either(e.IsLast(), "done again", either(e.IsOnce(), "run", "put back"))
}

// shown returns the texts of an entry. This job does not know the other's secrets, so it shows nothing that may hold one.
func shown(e *undo.Entry, why string) (name, reason, cannot string) {
	name = e.Subject
	if e.Label.HasSecret {
		name = cmp.Or(e.Label.Name, mask.Hidden)
	}
	if !e.IsPath() {
		name = strings.TrimSpace(e.Kind + " " + name)
	}
	if !e.Label.HasSecret {
		return name, why, e.Cannot
	}
	const withheld = "the host's words are withheld, as they may hold a secret"
	return name, either(why != "", withheld, ""), either(e.Cannot != "", withheld, "")
}

func (u *Undo) conclusion(verdict result.Verdict, comment string) result.State {
	return result.State{Module: "undo", Function: "summary", ID: "host", Name: u.JID, Verdict: verdict, Comment: comment, Started: time.Now()}
}

// conclude returns the last state, which says how the host stands as a whole.
func (u *Undo) conclude(c call.Compiler, entries []*undo.Entry, states []result.State) result.State {
	test, what := c.View.Test, either(u.Run != "", "this run", "job "+u.JID)
	var open []string
	for i := range states {
		if states[i].Failed() || len(states[i].Warnings) > 0 {
			open = append(open, states[i].ID)
		}
	}
	gaps, isLost := u.gaps(c.Host.ID(), entries)
	var says string
	switch {
	case len(open) > 0:
		says = fmt.Sprintf("Not all of %s %s taken back. These states say what %s: %s.", what, either(test, "would be", "was"), either(test, "would stay", "stays"), strings.Join(open, ", "))
	case len(gaps) > 0:
		says = "Not all of " + what + " can be taken back."
	case len(entries) == 0:
		says = "The host keeps nothing for " + what + ", so there is nothing to put back."
	default:
		says = "All that " + what + " changed " + either(test, "would be", "is") + " as it was before."
	}
	last := u.conclusion(result.True, strings.Join(slices.Concat([]string{says}, gaps, closers(entries)), "\n"))
	if last.Warnings = gaps; isLost {
		last.Verdict, last.Warnings = result.False, nil
	} else if u.Run != "" {
		last.Warnings = []string{"The run failed, and so was undone. " + says}
	}
	return last
}

// gaps names what the job has changed, by its own report, though the host has nothing of it.
func (u *Undo) gaps(host string, entries []*undo.Entry) (gaps []string, isLost bool) {
	if u.Known == nil {
		return nil, false
	}
	kept := map[string]bool{}
	for _, e := range entries {
		kept[e.Run] = true
	}
	for _, change := range u.Known(host) {
		whose := either(change.Name != "", "the step '"+change.Name+"'", "the job")
		switch {
		case change.Unkept != "":
			gaps = append(gaps, fmt.Sprintf("%swhat %s did, as %s", cannotPrefix, whose, change.Unkept))
		case change.IsSure && !kept[change.Run]:
			isLost = true
			gaps = append(gaps, fmt.Sprintf("The host has nothing of what %s changed: it was removed, has grown too old, or was kept for another login.", whose))
		}
	}
	return slices.Compact(gaps), isLost
}

// closers says who has put things back before.
func closers(entries []*undo.Entry) (lines []string) {
	by := map[string]bool{}
	for _, e := range entries {
		if e.ClosedBy != "" {
			by[e.ClosedBy] = true
		}
	}
	if len(by) > 0 {
		lines = append(lines, "What "+strings.Join(slices.Sorted(maps.Keys(by)), " and ")+" had put back was left alone.")
	}
	return lines
}
