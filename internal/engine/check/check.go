// Package check finds the faults of plans and state files without reaching a host.
package check

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/engine/steps"
	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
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

// Result is what can be told of a file without connecting.
type Result struct {
	Kind Kind
	// Steps holds a plan's steps, in the order that they run, and States counts a state file's.
	Steps  []steps.Outline
	States int
	Faults diag.List
	// Notes say what could not be checked.
	Notes []string
}

// File finds the faults of a project's plan and of the state files that it names, or of a state file alone.
func File(ctx context.Context, p *project.Project, kind Kind) (*Result, error) {
	args, err := steps.PlanOf(p)
	if err != nil {
		return nil, err
	}
	c := newChecker(p, true)
	defer c.job.Close()
	c.job.MaskWarnings()
	defer c.mask()
	c.file(decrypt.WithGaps(ctx, &c.gaps), args, kind)
	c.Notes = append(c.gapNotes(), c.Notes...)
	return &c.Result, context.Cause(ctx)
}

func (c *checker) file(ctx context.Context, args steps.PlanArgs, kind Kind) {
	plan, faults := c.compilePlan(ctx, args, value.Origin{})
	if kind == AsGuessed {
		kind = guessKind(plan)
	}
	c.Kind = kind
	if kind == AsStates {
		c.Notes, c.unsure = nil, nil
		c.checkAlone(ctx, args, faults)
	} else if c.report(faults...); plan != nil {
		c.Steps = c.checkSteps(ctx, plan, 0)
	}
}

// guessKind tells a plan from a state file, which may have steps too.
func guessKind(run *staterun.Run) Kind {
	if run == nil {
		return AsStates
	}
	var rollouts, stateSteps, forHosts int
	for i := range run.States {
		switch d := &run.Declarations[i]; {
		case d.Step == nil:
			if steps.NeedsHost(run, i) && !d.Local {
				forHosts++
			}
		case d.Step.Kind() == staterun.CallsFunction:
			rollouts++
		case d.Step.Kind() == staterun.AppliesStates:
			rollouts, stateSteps = rollouts+1, stateSteps+1
		default:
			return AsPlan
		}
	}
	if (rollouts > 0 && forHosts == 0) || (stateSteps > 0 && forHosts <= rollouts) {
		return AsPlan
	}
	return AsStates
}

// checker collects faults through a job whose hosts never answer.
type checker struct {
	Result
	job  *job.Job
	pool *transport.Offline
	// thorough is off before a run, which checks a sample of each step's hosts, and only what is certain.
	thorough bool
	// failing counts the steps that are sure to fail on every host, and sound those that would reach one.
	failing, sound int
	// refuses is set by a fault with which nothing may run.
	refuses  bool
	reported map[string]bool
	// ownGrains are the controller's, once they have been read.
	ownGrains *value.Map
	// sample, if set, is for how many hosts a file is compiled.
	sample int
	// only, if set, holds the hosts for which a file that no step names is compiled.
	only []string
	// unsure holds the faults that a live host, or a secret, may well mend.
	unsure diag.List
	// gaps holds the secrets that could not be had.
	gaps decrypt.Gaps
}

func newChecker(p *project.Project, thorough bool) *checker {
	pool := &transport.Offline{}
	return &checker{job: job.Offline(p, pool), pool: pool, thorough: thorough, reported: map[string]bool{}}
}

func (c *checker) report(faults ...*diag.Diagnostic) {
	for _, fault := range faults {
		if text := fault.At.String() + fault.Message; !c.reported[text] && !c.excuses(fault, false) {
			c.reported[text], c.Faults = true, append(c.Faults, fault)
		}
	}
}

func (c *checker) note(text string) {
	if c.thorough && !slices.Contains(c.Notes, text) {
		c.Notes = append(c.Notes, text)
	}
}

// compile compiles for a host or the controller. With neither a run nor faults, only a live host could tell.
func (c *checker) compile(ctx context.Context, n *job.Node, at value.Origin, compile func(*session.Session) (*staterun.Run, error)) (*staterun.Run, diag.List) {
	attempt := func() (*staterun.Run, bool, error) {
		before := c.pool.Asked()
		run, err := compile(session.Unrecorded(c.job, n))
		return run, err != nil && c.pool.Asked() > before, err
	}
	n.ForgetGrains()
	run, neededHost, err := attempt()
	if neededHost && n.IsController {
		if grains := c.controllerGrains(ctx); grains != nil {
			n.SetGrains(grains.Clone(), nil)
			run, neededHost, err = attempt()
		}
	}
	assumed := neededHost && c.thorough && n.KnownGrains() == nil
	if assumed {
		c.note("Templates that read grains were checked with those of a Debian 12 host, under the inventory's.")
		n.SetGrains(standInGrains(n.ID()), nil)
		run, neededHost, err = attempt()
	}
	if err == nil {
		return run, nil
	}
	var certain diag.List
	for _, fault := range diag.Split(err, at) {
		if neededHost || (assumed && fault.Code == diag.MissingAttribute) {
			c.note("Not checked, as it depends on a live host: " + fault.Summary())
			c.unsure = append(c.unsure, fault)
		} else if !c.excuses(fault, false) {
			certain = append(certain, fault)
		}
	}
	return nil, certain
}

func (c *checker) compilePlan(ctx context.Context, args steps.PlanArgs, at value.Origin) (*staterun.Run, diag.List) {
	return c.compile(ctx, c.job.Controller, at, func(s *session.Session) (*staterun.Run, error) { return steps.CompilePlan(ctx, s, args) })
}

func (c *checker) compileStates(ctx context.Context, host string, o call.RenderOptions, request sls.Request, at value.Origin) (*staterun.Run, diag.List) {
	return c.compile(ctx, c.job.Node(host), at, func(s *session.Session) (*staterun.Run, error) {
		return staterun.Compile(ctx, call.Unrecorded(s), o, request)
	})
}

// hosts returns those for which a file that no step names is compiled.
func (c *checker) hosts(ctx context.Context) []string {
	if c.only != nil {
		return c.only
	}
	hosts := c.job.HostIDs()
	if c.job.Limit != nil {
		hosts, _ = fanout.MatchOffline(ctx, c.job, hosts, c.job.Limit)
	}
	if len(hosts) == 0 {
		hosts = []string{"host"}
	}
	return c.sampled(hosts)
}

func (c *checker) sampled(hosts []string) []string {
	if c.sample > 0 {
		return hosts[:min(len(hosts), c.sample)]
	}
	return hosts
}

// checkAlone checks a state file that no step names. It need not be meant for every host, so it must compile for one.
func (c *checker) checkAlone(ctx context.Context, args steps.PlanArgs, asPlan diag.List) {
	var failures diag.List
	compiled := false
	for _, host := range c.hosts(ctx) {
		run, faults := c.compileStates(ctx, host, args.RenderOptions, sls.Request{SLS: args.Mods, Exclude: args.Exclude}, value.Origin{})
		failures = append(failures, faults...)
		if run == nil {
			lacksSecrets, _ := c.gaps.Missing()
			compiled = compiled || (lacksSecrets && len(faults) == 0) // with them, it may well
			continue
		}
		if len(asPlan) > 0 && guessKind(run) == AsPlan {
			c.Kind = AsPlan
			c.report(asPlan...)
			return
		}
		compiled, c.States = true, max(c.States, len(run.States))
		c.checkHostStates(ctx, run, true)
	}
	// Damaged ciphertext is a fault whichever hosts it is meant for.
	if i := slices.IndexFunc(failures, func(fault *diag.Diagnostic) bool { return decrypt.IsDamaged(fault) }); compiled && i >= 0 {
		c.report(failures[i])
	} else if !compiled {
		c.report(failures...)
	} else if len(failures) > 0 {
		c.note("It does not compile for every host: " + failures[0].Summary())
	}
}
