package plantest

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
)

// A State is one state's result, as plan printed it.
type State struct {
	Result  value.Value // true, false, or nil for a change that --test predicts
	Name    string
	Comment string
	Changes *value.Map
	All     *value.Map // every key
	// Function is such as "file.managed".
	Function string
}

// Changed reports whether the state has changes.
func (s State) Changed() bool { return s.Changes.Len() > 0 }

// Failed reports whether its result is false.
func (s State) Failed() bool { return s.Result == false }

// Warnings returns its list of warnings as Python prints it, or "" if it has none.
func (s State) Warnings() string {
	if warnings, found := s.All.Get("warnings"); found {
		return value.Repr(warnings)
	}
	return ""
}

func (s State) String() string {
	return fmt.Sprintf("result %s, comment %q, changes %s", value.Repr(s.Result), s.Comment, value.Repr(s.Changes))
}

// States are a host's results by ID. If an ID has several, the later ones are under Salt's whole key.
type States map[string]State

// Changed lists the states that changed something, or would.
func (s States) Changed() []string {
	return s.where(func(state State) bool { return state.Changed() || state.Result == nil })
}

// Failed lists the states that failed.
func (s States) Failed() []string { return s.where(State.Failed) }

func (s States) where(holds func(State) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(id string) bool { return !holds(s[id]) })
}

func (s States) String() string {
	var text strings.Builder
	for _, id := range slices.Sorted(maps.Keys(s)) {
		fmt.Fprintf(&text, "\n  %s: %v", id, s[id])
	}
	return text.String()
}

// Apply applies sls to Host: the text of a state file or, if it has no colon
// or line break, the name of one. States may fail, but they must compile.
func (p *Project) Apply(sls string, flags ...string) States {
	p.t.Helper()
	if strings.ContainsAny(sls, ":\n") {
		name := fmt.Sprintf("applied%.4x", sha256.Sum256([]byte(sls)))
		p.Write(name+".sls", sls)
		sls = name
	}
	result := p.Plan(append([]string{"apply", "--out", "json", p.Host.Name, sls}, flags...)...)
	states := statesIn(p.returnIn(result))
	if states == nil {
		p.t.Fatalf("no state ran: %v", result)
	}
	if (result.Status != 0) != (len(states.Failed()) > 0) {
		p.t.Errorf("the exit status disagrees with the states: %v", result)
	}
	return states
}

// A Lifecycle is a state file, and the scripts that watch it work. They run on
// Host as root, with sh -e.
type Lifecycle struct {
	Setup  string // optional: runs first
	SLS    string // as for Apply
	Verify string // succeeds only if the states hold
	Drift  string // optional: undoes some of them
	// Snapshot is optional: its output must be the same after --test, and after an undo, as before.
	Snapshot string
	Flags    []string
	// Undoes names state functions, with spaces between them, that must change something and be taken back.
	Undoes string
	// Stays lists the paths that the undo must leave, and name. They are then removed.
	Stays []string
}

// Passes are the results of a Lifecycle, for further checks.
type Passes struct{ Predicted, Applied, Again, Mended States }

// Lifecycle predicts the states, applies them, and applies them again to no
// effect. After Drift it does all that once more. With Undoes, it first
// applies them and undoes them, and wants the host as it was.
func (p *Project) Lifecycle(t testing.TB, l Lifecycle) Passes {
	t.Helper()
	if l.Verify == "" {
		t.Fatal("a Lifecycle needs a Verify script")
	}
	p = p.With(t)
	p.Sh(strict(l.Setup))
	if l.Undoes != "" {
		p.CheckUndo(l)
	}
	passes := p.converge(l, "at first")
	if l.Drift != "" {
		p.Sh(strict(l.Drift))
		passes.Mended = p.converge(l, "after Drift").Applied
	}
	return passes
}

func (p *Project) converge(l Lifecycle, when string) (passes Passes) {
	p.t.Helper()
	apply := func(pass string, changes bool, flags ...string) States {
		p.t.Helper()
		states := p.Apply(l.SLS, append(flags, l.Flags...)...)
		if len(states.Failed()) > 0 || changes != (len(states.Changed()) > 0) {
			p.t.Fatalf("%s, %s: want no failure, and changes: %v; got%v", when, pass, changes, states)
		}
		return states
	}
	before := p.Sh(l.Snapshot)
	passes.Predicted = apply("with --test", true, "--test")
	if _, err := p.Host.Sh(strict(l.Verify)); err == nil {
		p.t.Fatalf("%s, Verify succeeds before the states are applied: it checks nothing, or --test changed the host", when)
	}
	if after := p.Sh(l.Snapshot); after != before {
		p.t.Fatalf("%s, --test changed the snapshot from\n%s\nto\n%s", when, before, after)
	}
	passes.Applied = apply("applied", true)
	if out, err := p.Host.Sh(strict(l.Verify)); err != nil {
		p.t.Fatalf("%s, Verify fails: %s%v\nafter%v", when, out, err, passes.Applied)
	}
	passes.Again = apply("applied again", false)
	return passes
}

func strict(script string) string { return "set -e\n" + script }
