// Package result is the one model of what happened: states' results, hosts'
// returns, the events of a job, and the retcodes that derive from them.
package result

import (
	"slices"
	"time"

	"github.com/sshplan/sshplan/internal/value"
)

// Verdict is Salt's "result": true, false or, in a test run, null.
type Verdict string

// The verdicts.
const (
	True        Verdict = "true"
	False       Verdict = "false"
	WouldChange Verdict = "null"
)

// Value returns the verdict as Salt's data has it.
func (v Verdict) Value() value.Value {
	if v == WouldChange {
		return nil
	}
	return v == True
}

// State is the result of one state, or of one step of a plan.
type State struct {
	Module, ID, Name, Function string
	SLS                        string
	Verdict                    Verdict
	Comment                    string
	Changes                    *value.Map
	// Highstate holds, for salt.state, the hosts that changed or failed. It stands in for Changes.
	Highstate []Return
	// HighstateOf names the rollout that Highstate comes from, which is then not stored a second time.
	HighstateOf string
	Warnings    []string
	RunNum      int
	Started     time.Time
	Duration    time.Duration
	// NotRun is set if onchanges or onfail skipped the state.
	NotRun bool
	// SkipWatch is set if a guard skipped the state.
	SkipWatch bool
	// Invalid is set if the state could not be called. Salt then leaves out its times, ID and SLS.
	Invalid bool
	// JID names the one job that a step ran.
	JID string
	// Extra holds further keys of Salt's result.
	Extra *value.Map
	// Early names the later states whose changes this one has made for them, as "aggregate" asks.
	Early []string
	// Why says what fired a handler, or what skipped the state. Salt's shape has none of the fields from here on.
	Why string
	// Skipped is set if a requisite or a guard skipped the state, and Acted if it did its work, with or without changes.
	Skipped, Acted bool
	// NewFiles holds the files that a test run would create, if the job was asked for them.
	NewFiles []NewFile
}

// NewFile is a file that a state would create.
type NewFile struct {
	Path, Contents string
	// Omitted, if set, says why there are no Contents.
	Omitted string
}

// Highstate picks the returns that a salt.state step reports: those of hosts that changed or failed.
func Highstate(returns []Return) []Return {
	return slices.DeleteFunc(slices.Clone(returns), func(ret Return) bool {
		return ret.Status == NotStarted || (ret.Status == Succeeded && !ret.Changed())
	})
}

// Key is the state's key in a host's return.
func (s *State) Key() string {
	return s.Module + "_|-" + s.ID + "_|-" + s.Name + "_|-" + s.Function
}

// Failed reports whether the state failed.
func (s *State) Failed() bool { return s.Verdict == False }

// Changed reports whether the state has changes.
func (s *State) Changed() bool {
	return s.Changes.Len() > 0 || len(s.Highstate) > 0 || s.HighstateOf != ""
}

// ChangesValue returns Salt's "changes".
func (s *State) ChangesValue() *value.Map {
	switch {
	case len(s.Highstate) > 0:
		return value.MapOf("out", "highstate", "ret", ByHost(s.Highstate))
	case s.Changes == nil:
		return value.NewMap()
	}
	return s.Changes
}

// Value returns the result in Salt's shape.
func (s *State) Value() *value.Map {
	m := value.MapOf("name", s.Name, "changes", s.ChangesValue(), "result", s.Verdict.Value(), "comment", s.Comment, "__run_num__", s.RunNum)
	if !s.Invalid {
		m.Set("__sls__", s.SLS)
		if s.SLS == "" { // as for state.single
			m.Set("__sls__", nil)
		}
		m.Set("__id__", s.ID)
		m.Set("start_time", s.StartTime())
		m.Set("duration", s.Milliseconds())
	}
	if len(s.Warnings) > 0 {
		m.Set("warnings", value.Strings(s.Warnings))
	}
	if s.NotRun {
		m.Set("__state_ran__", false)
	}
	if s.SkipWatch {
		m.Set("skip_watch", true)
	}
	if s.JID != "" {
		m.Set("__jid__", s.JID)
	}
	for key, extra := range s.Extra.All() {
		m.Set(key, extra)
	}
	return m
}

// Label names the state for a person, such as "upgrade (pkg.uptodate)".
func (s *State) Label() string { return s.ID + " (" + s.Module + "." + s.Function + ")" }

const startTimeLayout = "15:04:05.000000"

// StartTime returns Salt's "start_time".
func (s *State) StartTime() string { return s.Started.Format(startTimeLayout) }

// Milliseconds returns Salt's "duration".
func (s *State) Milliseconds() float64 { return float64(s.Duration.Microseconds()) / 1000 }
