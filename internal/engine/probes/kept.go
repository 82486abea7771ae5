package probes

import (
	"slices"

	"github.com/sshplan/sshplan/modules"
)

// BasisOf returns what can outdate an answer, or nil if any action can.
func BasisOf(probe modules.Probe, answer modules.Output, others modules.Answers) *modules.Basis {
	if probe.Steady {
		return &modules.Basis{}
	}
	if probe.Kind == nil || probe.Kind.Basis == nil {
		return nil
	}
	return probe.Kind.Basis(probe.Subject, answer, others)
}

// Written is a set of the things that actions have changed.
type Written map[string]bool

// Add takes in what an action writes.
func (w Written) Add(effect *modules.Effect) {
	for _, thing := range effect.Writes {
		w[thing] = true
	}
}

// Outdates reports whether one of the things that an answer reads is in the set.
func (w Written) Outdates(reads []string) bool {
	return slices.ContainsFunc(reads, func(thing string) bool { return w[thing] })
}

// Kept holds answers from before actions whose effects are known. Each is judged
// when it is asked for, so that an action costs nothing for the answers that outlast it.
// The zero value is empty.
type Kept struct {
	answers map[modules.Probe]keptAnswer
	written Written
}

type keptAnswer struct {
	modules.Output
	reads []string
}

// Outlast takes in the answers that were fresh until now, and the effects of actions that are about to run.
func (k *Kept) Outlast(fresh Cache, effects ...*modules.Effect) {
	if slices.ContainsFunc(effects, func(e *modules.Effect) bool { return e == nil || e.Anything }) {
		*k = Kept{}
		return
	}
	if k.answers == nil {
		*k = Kept{map[modules.Probe]keptAnswer{}, Written{}}
	}
	for probe, answer := range fresh {
		if basis := BasisOf(probe, answer, fresh.Answer); basis != nil && basis.Test == "" {
			k.answers[probe] = keptAnswer{answer, basis.Reads}
		} else {
			delete(k.answers, probe)
		}
	}
	for _, effect := range effects {
		k.written.Add(effect)
	}
}

// Revive copies into a cache those answers that it lacks, and that still hold.
func (k *Kept) Revive(into Cache, asked []modules.Probe) {
	for _, probe := range into.Missing(asked) {
		if kept, found := k.answers[probe]; found && !k.written.Outdates(kept.reads) {
			into[probe] = kept.Output
		}
	}
}
