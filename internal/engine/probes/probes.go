// Package probes merges read-only questions into few scripts, and remembers the answers.
package probes

import (
	"fmt"
	"slices"

	"github.com/sshplan/sshplan/modules"
)

// Cache holds answers that no action has outdated.
type Cache map[modules.Probe]modules.Output

// Answer returns a probe's answer, if there is one.
func (c Cache) Answer(probe modules.Probe) (modules.Output, bool) {
	answer, known := c[probe]
	return answer, known
}

// Missing returns the probes that have no answer.
func (c Cache) Missing(asked []modules.Probe) []modules.Probe {
	var missing []modules.Probe
	for _, probe := range asked {
		if _, known := c[probe]; !known {
			missing = append(missing, probe)
		}
	}
	return missing
}

// Request is a set of probes as scripts: one for each kind, and one for each probe without a kind.
type Request struct {
	groups []group
}

type group struct {
	script   string
	probe    modules.Probe // the first
	kind     *modules.ProbeKind
	subjects []string
}

// Merge makes a request of probes, without repeats.
func Merge(asked []modules.Probe) Request {
	var r Request
	seen := make(map[modules.Probe]bool, len(asked))
	byKind := map[*modules.ProbeKind]int{}
	for _, probe := range asked {
		if seen[probe] {
			continue
		}
		seen[probe] = true
		if i, merged := byKind[probe.Kind]; merged {
			r.groups[i].subjects = append(r.groups[i].subjects, probe.Subject)
			continue
		}
		if probe.Kind != nil {
			byKind[probe.Kind] = len(r.groups)
		}
		r.groups = append(r.groups, group{probe: probe, script: probe.Script, kind: probe.Kind, subjects: []string{probe.Subject}})
	}
	return r
}

// Scripts returns what to run.
func (r Request) Scripts() []string {
	scripts := make([]string, len(r.groups))
	for i, g := range r.groups {
		scripts[i] = g.script
		if g.kind != nil {
			scripts[i] = g.kind.Script(g.subjects)
		}
	}
	return scripts
}

// Store keeps the answers in the scripts' outputs. If those of a kind cannot be
// told apart it keeps none of them, and returns why.
func (c Cache) Store(r Request, outputs []modules.Output) error {
	var failure error
	for i, g := range r.groups[:min(len(r.groups), len(outputs))] {
		if g.kind == nil {
			c[g.probe] = outputs[i]
			continue
		}
		answers, err := g.split(outputs[i])
		if err != nil {
			failure = err
			continue
		}
		for j, subject := range g.subjects {
			c[modules.Probe{Kind: g.kind, Subject: subject}] = answers[j]
		}
	}
	return failure
}

// OfEmptyHost answers the probes that have a kind as if their scripts had printed nothing.
func OfEmptyHost(asked []modules.Probe) Cache {
	answers := Cache{}
	request := Merge(slices.DeleteFunc(slices.Clone(asked), func(p modules.Probe) bool { return p.Kind == nil }))
	_ = answers.Store(request, make([]modules.Output, len(request.groups))) // a kind that needs some output gets no answer
	return answers
}

func (g group) split(merged modules.Output) ([]modules.Output, error) {
	if merged.Truncated && len(g.subjects) > 1 {
		return nil, fmt.Errorf("the answer to %d %s probes is too long", len(g.subjects), g.kind.Name)
	}
	answers, err := g.kind.Split(g.subjects, merged)
	if err == nil && len(answers) != len(g.subjects) {
		err = fmt.Errorf("%d %s probes got %d answers", len(g.subjects), g.kind.Name, len(answers))
	}
	return answers, err
}
