package fanout

import (
	"time"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/project"
)

// Pace is a step's own say in how it rolls out.
type Pace struct {
	Batch     rollout.Batch
	Wait      *time.Duration
	MaxFail   *rollout.Amount
	Failhard  bool
	AllowFail int
	// Excused names hosts whose failure does not count.
	Excused []string
}

// Sizes returns those of the window, for so many hosts. The command line does not reach a nested step.
func (p Pace) Sizes(of *project.Project, nested bool, hosts int) []int {
	if p.Batch != nil || nested {
		return p.Batch.Sizes(hosts)
	}
	return of.Command.Batch.Sizes(hosts)
}

// window lays the command line under what a step says itself.
func (q *Request) window(p *project.Project, fixed record.Hosts) rollout.Window {
	topLevel := q.from() == nil
	w := rollout.Window{Sizes: fixed.Sizes, Parallel: project.DefaultParallel, MaxFail: rollout.NoLimit}
	if topLevel {
		w.Parallel, w.Wait = p.Parallel(), p.Options.BatchWait
	}
	if q.Pace.Wait != nil {
		w.Wait = *q.Pace.Wait
	}
	if len(w.Sizes) == 0 || q.Test {
		w.Wait = 0
	}
	switch {
	case q.Pace.MaxFail != nil:
		w.MaxFail = q.Pace.MaxFail.Of(len(fixed.IDs))
	case q.Pace.Failhard && len(w.Sizes) > 0:
		w.MaxFail = q.Pace.AllowFail
	case topLevel && p.Command.MaxFail != nil:
		w.MaxFail = p.Command.MaxFail.Of(len(fixed.IDs))
	case topLevel && p.Command.Batch != nil:
		w.MaxFail = q.Pace.AllowFail
	}
	return w
}
