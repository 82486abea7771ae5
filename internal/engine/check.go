package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/value"
)

// Kind says how a file is checked.
type Kind string

// The kinds. With AsGuessed, the file's states decide.
const (
	AsGuessed Kind = ""
	AsPlan    Kind = "plan"
	AsStates  Kind = "states"
)

// Checked is what can be told of a file without connecting.
type Checked struct {
	Kind Kind
	// Steps holds a plan's steps, in the order that they run, and States counts a state file's.
	Steps  []Step
	States int
	Faults []Fault
	// Notes say what could not be checked.
	Notes []string
}

// Step outlines one step of a plan.
type Step struct {
	ID, Function string
	// Runs is what the step runs on its hosts, and Target is "" if it has none.
	Runs, Target string
	// Hosts match for sure. Whether the Undecided ones do, only they can tell.
	Hosts, Undecided []string
	Batch            []int
	// Steps are those of a plan that the step runs.
	Steps []Step
}

// Check finds the faults of a plan and of the state files that it names, or of a state file alone.
func (e *Engine) Check(ctx context.Context, subject string, kind Kind, words []string, options Options) (*Checked, error) {
	work, err := e.openWorkspace(ctx, Request{Command: CommandRun, Subject: subject, Words: words, Options: options})
	if err != nil {
		return nil, err
	}
	args, err := work.planArgs()
	if err != nil {
		return nil, err
	}
	c := newChecker(work, true)
	defer c.job.close()
	plan, faults := c.compilePlan(ctx, args, value.Origin{})
	if kind == AsGuessed {
		kind = guessKind(plan)
	}
	c.Kind = kind
	if kind == AsStates {
		c.Notes = nil
		c.checkAlone(ctx, args, faults)
	} else if c.report(faults...); plan != nil {
		c.Steps = c.checkSteps(ctx, plan, 0)
	}
	return &c.Checked, context.Cause(ctx)
}

// guessKind tells a plan from a state file, which may have steps too.
func guessKind(run *stateRun) Kind {
	if run == nil {
		return AsStates
	}
	var steps, stateSteps, forHosts int
	for i, state := range run.States {
		switch {
		case state.Module == "salt" && state.Function == "function":
			steps++
		case state.Module == "salt" && state.Function == "state":
			steps, stateSteps = steps+1, stateSteps+1
		case state.Module == "salt":
			return AsPlan
		case state.Module != "test" && state.Module != "http" && !run.declarations[i].local && !callsOnlyTests(&state, &run.declarations[i]):
			forHosts++
		}
	}
	if steps > 0 && forHosts == 0 || stateSteps > 0 && forHosts <= steps {
		return AsPlan
	}
	return AsStates
}

// checker collects faults through a job whose hosts never answer.
type checker struct {
	Checked
	job *job
	// thorough is off before a run, which checks a sample of each step's hosts, and only what is certain.
	thorough bool
	// doomed counts the steps that are sure to fail on every host, and sound those that would reach one.
	doomed, sound int
}

func newChecker(work *workspace, thorough bool) *checker {
	j := newJob(work, "", unrecorded{}, nil)
	j.offline = &offlineLink{}
	return &checker{job: j, thorough: thorough}
}

func (c *checker) report(faults ...Fault) {
	for _, fault := range faults {
		if !slices.Contains(c.Faults, fault) {
			c.Faults = append(c.Faults, fault)
		}
	}
}

func (c *checker) note(text string) {
	if c.thorough && !slices.Contains(c.Notes, text) {
		c.Notes = append(c.Notes, text)
	}
}

// compile compiles for a host or the controller. With neither a run nor faults, only a live host could tell.
func (c *checker) compile(n *node, at value.Origin, compile func(*visit) (*stateRun, error)) (*stateRun, []Fault) {
	attempt := func() (*stateRun, bool, error) {
		before := c.job.offline.asked.Load()
		run, err := compile(c.job.errand(n))
		return run, err != nil && c.job.offline.asked.Load() > before, err
	}
	n.setGrains(nil)
	run, neededHost, err := attempt()
	assumed := neededHost && c.thorough
	if assumed {
		c.note("Templates that read grains were checked with those of a Debian 12 host, under the inventory's.")
		n.setGrains(standInGrains(n))
		run, neededHost, err = attempt()
	}
	if err == nil {
		return run, nil
	}
	var certain []Fault
	for _, fault := range faultsOf(err, at) {
		if neededHost || assumed && strings.Contains(fault.Message, "has no attribute") {
			c.note("Not checked, as it depends on a live host: " + fault.String())
		} else {
			certain = append(certain, fault)
		}
	}
	return nil, certain
}

func (c *checker) compilePlan(ctx context.Context, args orchestrateArgs, at value.Origin) (*stateRun, []Fault) {
	return c.compile(c.job.controller, at, func(v *visit) (*stateRun, error) { return v.compilePlan(ctx, args) })
}

func (c *checker) compileStates(ctx context.Context, host string, o renderOptions, request sls.Request, at value.Origin) (*stateRun, []Fault) {
	return c.compile(c.job.node(host), at, func(v *visit) (*stateRun, error) {
		t := v.newTurn(newView(nil, true), "check")
		t.view = t.viewWith(o, true)
		compiled, err := t.compileWithPillar(ctx, fromFiles(request))
		if err != nil {
			return nil, err
		}
		return v.newStateRun(t.view, t.scope, compiled.States), nil
	})
}

// checkAlone checks a state file that no step names. It need not be meant for every host, so it must compile for one.
func (c *checker) checkAlone(ctx context.Context, args orchestrateArgs, asPlan []Fault) {
	hosts := c.job.allHosts()
	if c.job.limit != nil {
		hosts, _ = c.matchOffline(ctx, hosts, c.job.limit)
	}
	if len(hosts) == 0 {
		hosts = []string{"host"}
	}
	var failures []Fault
	compiled := false
	for _, host := range hosts {
		run, faults := c.compileStates(ctx, host, args.renderOptions, sls.Request{SLS: args.Mods, Exclude: args.Exclude}, value.Origin{})
		failures = append(failures, faults...)
		if run == nil {
			continue
		}
		if len(asPlan) > 0 && guessKind(run) == AsPlan {
			c.Kind = AsPlan
			c.report(asPlan...)
			return
		}
		compiled, c.States = true, max(c.States, len(run.States))
		c.checkHostStates(ctx, run, 0)
	}
	if !compiled {
		c.report(failures...)
	} else if len(failures) > 0 {
		c.note("It does not compile for every host: " + failures[0].String())
	}
}
