package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

// noBoot stands for the "" of a host that did not answer, in a wait. Every boot differs from it.
const noBoot sshexec.Boot = "none"

type waitStep struct {
	Name    string        `salt:"name" help:"The tag: salt/minion/*/start. Without agents there are no other events to wait for."`
	Hosts   hostList      `salt:"id_list,required" help:"The hosts to wait for."`
	EventID string        `salt:"event_id" default:"id" help:"The key of the event that names the host; only 'id'."`
	Timeout time.Duration `salt:"timeout" default:"300" help:"How long to wait."`

	// before holds the boots that the wait is measured from, once they have been read.
	before record.Baseline
}

// hostList also takes a map by host, such as mine.get returns.
type hostList struct{ staterun.Names }

func (h *hostList) DecodeArg(v value.Value, at value.Origin) error {
	if byHost, isMap := v.(*value.Map); isMap {
		v = value.NewList(byHost.Keys()...)
	}
	return h.Names.DecodeArg(v, at)
}

func (a *waitStep) Validate() error {
	if a.EventID != "id" {
		return errors.New("salt.wait_for_event supports only 'event_id: id'")
	}
	for _, host := range a.Hosts.Names {
		if !glob.Match(a.Name, "salt/minion/"+host+"/start") && a.Name != "minion_start" {
			return fmt.Errorf("the tag '%s' does not match the start of %s; without agents, salt/minion/*/start is the only event to wait for", a.Name, host)
		}
	}
	return nil
}

func (*waitStep) Kind() staterun.StepKind { return staterun.WaitsForBoots }

func (a *waitStep) checkHosts(p *project.Project) error {
	if p.NoInventory != nil {
		return p.NoInventory
	}
	if strangers := slices.DeleteFunc(slices.Clone(a.Hosts.Names), func(id string) bool { return p.Inventory.Host(id) != nil }); len(strangers) > 0 {
		return errors.New("id_list names hosts that are not in the inventory: " + strings.Join(strangers, ", "))
	}
	return nil
}

func (a *waitStep) Check(_ context.Context, c Checker, declared *sls.State) Outline {
	outline := Outline{Runs: declared.Name}
	if err := a.checkHosts(c.Project()); err != nil && c.Project().NoInventory == nil {
		c.Report(diag.Locate(err, declared.Args.Origin("id_list")))
		outline.Fails = true
	}
	return outline
}

// Measure reads the hosts' boots, the first time that it is called in a job.
func (a *waitStep) Measure(ctx context.Context, s *session.Session, index int) {
	j := s.Job
	if a.before != nil || a.checkHosts(j.Project) != nil {
		return
	}
	var recorded bool
	if a.before, recorded = s.Tape.Baseline(index); recorded {
		return
	}
	a.before = record.Baseline{}
	hosts := fanout.Selection{Hosts: a.Hosts.Names}.Narrow(ctx, j, j.Limit).Hosts
	for _, boot := range fanout.Each(j, hosts, func(host *session.Session) (sshexec.Boot, error) { return host.Boot(ctx) }) {
		if boot.Err == nil || !j.Options.SkipUnreachable {
			a.before[boot.Host] = boot.Value
		}
	}
	s.Tape.NoteBaseline(index, a.before)
	s.Tape.Save()
}

func (a *waitStep) Run(ctx context.Context, c *staterun.StepCall) (staterun.StepResult, error) {
	s := c.Session
	if !s.Node.IsController {
		return staterun.StepResult{}, errors.New("salt.wait_for_event belongs in a plan; in a state file, use system.rebooted")
	}
	if err := a.checkHosts(s.Job.Project); err != nil {
		return staterun.StepResult{}, err
	}
	if c.View.Test {
		return predicted(fmt.Sprintf("Orchestration would wait for event '%s'", a.Name)), nil
	}
	a.Measure(ctx, s, c.Index)
	s.Emit(result.Event{Kind: result.Waiting, Step: c.Path, Text: fmt.Sprintf("a new boot of %d of the hosts", len(a.before))})
	ctx, cancel := s.Interruptible(ctx)
	defer cancel()
	return a.await(ctx, s.Job), nil
}

func (a *waitStep) await(ctx context.Context, j *job.Job) staterun.StepResult {
	started := time.Now()
	answers := fanout.Each(j, slices.Sorted(maps.Keys(a.before)), func(host *session.Session) (struct{}, error) {
		// A host whose turn comes late, in a large fleet, still gets one fair try.
		timeout := max(time.Until(started.Add(a.Timeout)), min(a.Timeout, 10*time.Second))
		from := cmp.Or(a.before[host.Node.ID()], noBoot)
		// The host may not have answered when it was measured. A boot that is about to end is never the new one.
		if due := host.Node.DueReboot(); due != nil {
			from = due.From
		}
		return struct{}{}, host.AwaitBoot(ctx, sshexec.BootWait{From: from, Timeout: timeout})
	})
	var seen, missed []string
	for _, answer := range answers {
		if answer.Err != nil {
			missed = append(missed, fmt.Sprintf("%s: %v", answer.Host, answer.Err))
		} else {
			seen = append(seen, answer.Host)
		}
	}
	outcome := staterun.StepResult{Outcome: modules.Outcome{Comment: fmt.Sprintf("All events seen in %.1f seconds.", time.Since(started).Seconds())}}
	if len(seen) > 0 {
		outcome.Changes = value.MapOf("minions_seen", value.Strings(seen))
	}
	if len(missed) > 0 {
		cause := cmp.Or(context.Cause(ctx), errors.New("Timeout value reached."))
		outcome.Failed, outcome.Comment = true, cause.Error()+"\n"+strings.Join(missed, "\n")
	}
	return outcome
}
