package output

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// newFileText is a file's path, and below it its lines as those of a diff.
func newFileText(f result.NewFile) string {
	switch {
	case f.Omitted != "":
		return f.Path + " (not shown, as " + f.Omitted + ")"
	case f.Contents == "":
		return f.Path + " (empty)"
	}
	return f.Path + "\n+" + strings.ReplaceAll(strings.TrimSuffix(f.Contents, "\n"), "\n", "\n+")
}

// withOwnKeys adds "why" and "new_files" to the states' results. Salt has neither, so only -v asks for them.
func withOwnKeys(returns []result.Return) []result.Return {
	returns = slices.Clone(returns)
	for i := range returns {
		states := slices.Clone(returns[i].States)
		for j := range states {
			s := &states[j]
			if s.Highstate = withOwnKeys(s.Highstate); s.Why != "" || len(s.NewFiles) > 0 {
				s.Extra = ownKeys(s)
			}
		}
		returns[i].States = states
	}
	return returns
}

func ownKeys(s *result.State) *value.Map {
	keys, files := cmp.Or(s.Extra, value.NewMap()).Copy(), value.NewMap()
	if s.Why != "" {
		keys.Set("why", s.Why)
	}
	for _, f := range s.NewFiles {
		if files.Set(f.Path, f.Contents); f.Omitted != "" {
			files.Set(f.Path, nil)
		}
	}
	if files.Len() > 0 {
		keys.Set("new_files", files)
	}
	return keys
}

// originals finds again what the results of an inner plan lose, as its step holds them in Salt's shape.
type originals struct {
	report *result.Report
	// states is keyed by host, state and start, and refusals by message. Both are built on first use.
	states   map[[3]string]*result.State
	refusals map[string]bool
}

func (o *originals) index() {
	o.states, o.refusals = map[[3]string]*result.State{}, map[string]bool{}
	add := func(host string, s *result.State) {
		if s.Why != "" || len(s.NewFiles) > 0 {
			o.states[[3]string{host, s.Key(), s.StartTime()}] = s
		}
	}
	for _, step := range o.report.Steps() {
		add(result.Controller, &step.State)
	}
	for _, outcome := range o.report.Outcomes() {
		for _, ret := range outcome.Returns {
			o.refusals[ret.Cause] = ret.Cause != ""
			for i := range ret.States {
				add(ret.Host, &ret.States[i])
			}
		}
	}
}

// restore completes, in place, a return that [result.State.InnerPlan] has made.
func (o *originals) restore(ret result.Return) result.Return {
	if o.states == nil {
		o.index()
	}
	if len(ret.Errors) == 1 && o.refusals[ret.Errors[0]] {
		ret.Cause = ret.Errors[0]
	}
	for i := range ret.States {
		s := &ret.States[i]
		if original := o.states[[3]string{ret.Host, s.Key(), s.StartTime()}]; original != nil {
			s.Why, s.NewFiles = original.Why, original.NewFiles
		}
		for j := range s.Highstate {
			s.Highstate[j] = o.restore(s.Highstate[j])
		}
	}
	return ret
}
