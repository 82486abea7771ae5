package mount

import (
	"context"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// step is one thing that a state does, or says, or both.
type step struct {
	predicted, done string
	// change goes into the changes under key, if that is not "".
	key    string
	change modules.Value
	do     func(context.Context, *modules.Call) error
}

// plan is a state's steps. If one fails, the changes of those before it are still reported.
type plan struct {
	steps    []step
	warnings []string
}

func (p *plan) add(s step) { p.steps = append(p.steps, s) }

func (p *plan) say(text string) { p.add(step{predicted: text, done: text}) }

// persist adds the step that gives fstab an entry.
func (p *plan) persist(e edit) {
	p.warnings = e.warnings
	switch e.status {
	case present:
		p.say("Entry already exists in the fstab")
	case added:
		p.add(step{"An entry would be added to the fstab", "Added new entry to the fstab", "persist", "new", e.save})
	case changed:
		p.add(step{"The entry in the fstab would be updated", "Updated the entry in the fstab", "persist", "update", e.save})
	}
}

func (p *plan) decision(c *modules.Call) (modules.Decision, error) {
	var predicted, done []string
	for _, s := range p.steps {
		if s.done != "" {
			predicted, done = append(predicted, s.predicted+"."), append(done, s.done+".")
		}
	}
	decision := modules.Decision{Outcome: modules.Outcome{Comment: strings.Join(predicted, " "), Warnings: p.warnings}}
	if !slices.ContainsFunc(p.steps, func(s step) bool { return s.do != nil }) {
		return decision, nil
	}
	decision.Act = func(ctx context.Context) (modules.Outcome, error) {
		outcome := modules.Outcome{Comment: strings.Join(done, " "), Changes: value.NewMap(), Warnings: p.warnings}
		for _, s := range p.steps {
			if s.do == nil {
				continue
			}
			if err := s.do(ctx, c); err != nil {
				return outcome, err
			}
			if s.key != "" {
				outcome.Changes.Set(s.key, s.change)
			}
		}
		return outcome, nil
	}
	return decision, nil
}
