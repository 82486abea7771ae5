package fanout

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/project"
)

// prepare works out the rollout's policy, before anything is announced.
func (r *run) prepare(ctx context.Context, fixed record.Hosts) (w rollout.Window, err error) {
	j := r.job
	r.policy, _ = r.Pace.Under(j.Project)
	w = r.Pace.Window(j.Project, len(fixed.IDs))
	w.Sizes, w.Holds = fixed.Sizes, fixed.Holds
	for _, warning := range r.Pace.Warnings(j.Project, r.Name, len(fixed.IDs)) {
		j.Warn(warning)
	}
	if j.Resume.NoGate && r.Pace.Gate != nil {
		j.Warn(fmt.Sprintf("the step '%s' has a gate of its own, which --gate '' does not take away", r.Name))
	}
	if r.onlyLooks() {
		r.policy.AtMost = nil // it takes no host down
	}
	if w.Groups, err = Groups(ctx, j, r.policy.AtMost, fixed.IDs); err != nil {
		return w, err
	}
	if source := r.policy.VersionsOf; source != "" && source != rollout.Canary {
		if r.pins, err = j.VersionsOf(source); err != nil {
			return w, err
		}
	}
	if r.isTest() { // it takes no host down, so there is nothing to wait for
		w.Wait, w.Holds, w.Groups, r.policy.Gate = 0, nil, nil, nil
	} else {
		r.deadline = r.findDeadline()
		w.Deadline = r.deadline
	}
	return w, nil
}

// findDeadline returns the step's own, unless that is spent, and else the command line's.
func (r *run) findDeadline() time.Time {
	var own time.Time
	if r.Pace.Until != nil {
		var recorded bool
		if own, recorded = r.Record.Deadline().Load(); !recorded {
			own = r.Pace.Until.End(r.job.Began, time.Now())
			r.Record.Deadline().Save(own)
		}
	}
	if r.Pace.Nested || r.Pace.Handler {
		return own
	}
	return cmp.Or(own, r.job.Deadline)
}

// Warnings returns what the operator may not expect of a step's policy.
func (p Pace) Warnings(of *project.Project, step string, hosts int) (warnings []string) {
	if _, overridden := p.Under(of); len(overridden) > 0 {
		warnings = append(warnings, fmt.Sprintf("the step '%s' overrides --%s", step, strings.Join(overridden, " and --")))
	}
	if policy, _ := p.Under(of); !p.Nested && !p.Handler && policy.VersionsOf == "" && of.Command.Policy.VersionsOf == rollout.Canary {
		warnings = append(warnings, fmt.Sprintf("the step '%s' has no batch, so --versions-of canary does not apply to it", step))
	}
	w := p.Window(of, hosts)
	if p.Batch != nil && !p.Nested && !p.Handler && w.MaxFail == rollout.NoLimit && hosts > w.Sizes[0] {
		warnings = append(warnings, fmt.Sprintf("the step '%s' has a batch, and goes on however many of its hosts fail, as in Salt; 'max_fail: 0' stops it at the first", step))
	}
	return warnings
}
