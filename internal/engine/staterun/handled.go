package staterun

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/result"
)

// HandledError refuses a resume: a handler, such as a rollback, has acted on
// hosts that had succeeded in the failed step, so they cannot be taken for done.
type HandledError struct {
	Step     string
	Handlers []string
	Hosts    []string
}

func (e *HandledError) Error() string {
	return fmt.Sprintf("the step '%s' failed, and '%s' has since acted on hosts that had succeeded in it: %s. Say what is to become of them: "+
		"'plan resume --rerun-step' runs the step again on all its hosts, and 'plan resume --keep-succeeded' counts these as done",
		e.Step, strings.Join(e.Handlers, "', '"), strings.Join(e.Hosts, ", "))
}

// laterActs is what later steps have done on a failed step's hosts since it last began.
type laterActs struct {
	handled  *HandledError
	warnings []string
}

func (l laterActs) refusal(decided job.Resume) error {
	if l.handled == nil || decided.RerunStep || decided.KeepSucceeded {
		return nil
	}
	return l.handled
}

// checkHandled refuses before any step is entered, where it can already tell which will be taken up.
func (p *planProgress) checkHandled() error {
	if len(p.first) > 0 || !p.run.scope.Resumed() {
		return nil
	}
	for state := range p.run.States {
		if saved := p.applied(state); hasFailed(saved) && !p.failureStands(saved) {
			if err := p.actsSince(state).refusal(p.run.Session.Job.Resume); err != nil {
				return err
			}
		}
	}
	return nil
}

// noteHandled tells the job, at the end of a plan, if its next resume will need a decision.
func (p *planProgress) noteHandled() {
	for state := range p.run.States {
		if hasFailed(p.applied(state)) && p.actsSince(state).handled != nil {
			p.run.Session.Job.NeedsDecision.Store(true)
		}
	}
}

func (p *planProgress) actsSince(failed int) (acts laterActs) {
	r := p.run
	outcomes := r.Session.Job.Report.Outcomes()
	hostsOf := func(state int) stepHosts { return hostsOfStep(outcomes, r.stepPath(requisite.Call{State: state})) }
	own, id, isHandler := hostsOf(failed), r.States[failed].ID, r.HandlersOf(failed)
	order, _ := r.Order()
	position := slices.Index(order, failed)
	for _, later := range order[position+1:] {
		if p.triedAt(later) <= max(p.applied(failed).StartedAt, r.Session.Redo.RerunBefore) {
			continue
		}
		acted, laterID := hostsOf(later).acted, r.States[later].ID
		if !isHandler[later] {
			if hosts := common(own.all, acted); len(hosts) > 0 {
				acts.warnings = append(acts.warnings, fmt.Sprintf("the step '%s' goes on, but '%s' has acted on %s since it failed, and does not run there again",
					id, laterID, strings.Join(hosts, ", ")))
			}
			continue
		}
		if hosts := common(own.succeeded, acted); len(hosts) > 0 {
			acts.handled = cmp.Or(acts.handled, &HandledError{Step: id})
			acts.handled.Handlers = append(acts.handled.Handlers, laterID)
			acts.handled.Hosts = slices.Compact(slices.Sorted(slices.Values(append(acts.handled.Hosts, hosts...))))
		}
		if hosts := common(own.unfinished, acted); len(hosts) > 0 && p.applied(failed).Result.Unfinished {
			acts.warnings = append(acts.warnings, fmt.Sprintf("the handler '%s' has acted on %s while '%s' was unfinished there. What that step had done is not done again; if it was undone, start a new job",
				laterID, strings.Join(hosts, ", "), id))
		}
		for _, earlier := range order[:position] {
			if hosts := common(hostsOf(earlier).succeeded, acted); len(hosts) > 0 && !hasFailed(p.applied(earlier)) {
				acts.warnings = append(acts.warnings, fmt.Sprintf("the handler '%s' has acted on %s since '%s' succeeded there. That step does not run again; if it was undone, start a new job",
					laterID, strings.Join(hosts, ", "), r.States[earlier].ID))
			}
		}
	}
	return acts
}

// stepHosts holds sets of the hosts of a step, and of the plans that it runs.
type stepHosts struct{ all, succeeded, unfinished, acted map[string]bool }

func hostsOfStep(outcomes []result.Outcome, path string) stepHosts {
	hosts := stepHosts{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}}
	latest := map[string]result.Outcome{} // of each step's attempts and firings
	for _, o := range outcomes {
		if o.Step != path && !strings.HasPrefix(o.Step, path+"/") {
			continue
		}
		if o.From == "" {
			latest[o.Step] = o
		}
		for _, ret := range o.Returns {
			untouched := ret.Status == result.NotStarted || (ret.Status == result.Unreachable && len(ret.States) == 0)
			hosts.acted[ret.Host] = hosts.acted[ret.Host] || !untouched
		}
	}
	for _, o := range latest {
		for _, ret := range o.Returns {
			hosts.all[ret.Host], hosts.succeeded[ret.Host] = true, hosts.succeeded[ret.Host] || ret.Status == result.Succeeded
			isOpen := ret.Status == result.Unknown || ret.Status == result.Paused || (ret.Status == result.Unreachable && len(ret.States) > 0)
			hosts.unfinished[ret.Host] = hosts.unfinished[ret.Host] || isOpen
		}
	}
	return hosts
}

// common returns the hosts that are in both sets, sorted.
func common(a, b map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(host string) bool { return !a[host] || !b[host] })
}
