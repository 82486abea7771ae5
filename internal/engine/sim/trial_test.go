package sim

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sshplan/sshplan/internal/tests/scenario"
)

// trial is all that is needed to repeat a job. Those in testdata are stored as JSON.
type trial struct {
	Scenario *scenario.Scenario
	// Seed fixes the latencies, and so the order in which hosts get on.
	Seed   uint64
	Faults []fault
}

// verdict is what came of a trial.
type verdict struct {
	trial
	history    *scenario.History
	findings   scenario.Findings
	violations []scenario.Violation
	groups     int
}

// runner runs trials, one at a time.
type runner struct {
	t       *testing.T
	project *project
	// undisturbed is the last scenario's run without faults.
	undisturbed verdict
}

func newRunner(t *testing.T) *runner { return &runner{t: t, project: newProject(t)} }

// simulate runs a job in a bubble, which also fails the test if a goroutine is left.
func (r *runner) simulate(s *scenario.Scenario, seed uint64, faults schedule) verdict {
	r.project.load(s)
	w := newWorld(seed, r.project, faults)
	var history *scenario.History
	defer func() {
		if history == nil {
			r.t.Logf("the bubble failed in\n%s", trial{s, seed, w.struck}.JSON())
		}
	}()
	var operated *scenario.History
	synctest.Test(r.t, func(*testing.T) { operated = s.Operate(w) })
	history = operated
	history.Losses, history.Edited, history.Slack = w.losses, r.project.edited, maxOpenTime
	w.checkEnd()
	findings := s.Audit(history)
	return verdict{trial{s, seed, w.struck}, history, findings, slices.Concat(findings.Violations, w.violations), w.groups}
}

// judge runs a job with faults, and also holds it against the same job without.
func (r *runner) judge(s *scenario.Scenario, seed uint64, faults schedule) verdict {
	if r.undisturbed.Scenario != s {
		r.undisturbed = r.simulate(s, 0, listed())
	}
	if len(r.undisturbed.violations) > 0 {
		return r.undisturbed
	}
	v := r.simulate(s, seed, faults)
	v.violations = append(v.violations, v.findings.Compare(r.undisturbed.findings)...)
	return v
}

func (r *runner) repeat(t trial) verdict { return r.judge(t.Scenario, t.Seed, listed(t.Faults...)) }

func (t trial) JSON() []byte {
	text, err := json.Marshal(t)
	if err != nil {
		panic(err) // it is plain data
	}
	return text
}

func (v verdict) String() string {
	var text strings.Builder
	for _, violation := range v.violations {
		fmt.Fprintln(&text, "VIOLATION", violation)
	}
	for _, f := range v.Faults {
		fmt.Fprintln(&text, "fault:", f)
	}
	fmt.Fprintf(&text, "command: %+v\n", v.Scenario.Invocation(dialect))
	files := v.Scenario.Files(dialect, nil)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&text, "--- %s\n%s", name, files[name])
	}
	return text.String() + v.history.String()
}
