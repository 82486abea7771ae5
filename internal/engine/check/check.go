// Package check finds the faults of plans and state files without reaching a host.
package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/engine/steps"
	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/value"
)

// Result is what can be told of a file without connecting.
type Result struct {
	Kind Kind
	// Steps holds a plan's steps, in the order that they run, and States counts a state file's.
	Steps  []steps.Outline
	States int
	Faults diag.List
	// Hosts counts those whose highstate a top file was checked for.
	Hosts int
	// Notes are all that is said beside the faults. Unchecked holds those that say what could not be checked.
	Notes     []string
	Unchecked []Gap
	// Compiled is set if the file itself could be read as steps or states.
	Compiled bool
}

// Gap is something that could not be checked. Its place may be empty.
type Gap struct {
	At   value.Origin
	Text string
}

// Complete reports whether everything was checked that can be before a run.
func (r *Result) Complete() bool { return len(r.Unchecked) == 0 && r.Compiled }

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
	ctx = decrypt.WithGaps(ctx, &c.gaps)
	found, exists := p.Tree.Lookup(args.Saltenv, strings.Join(args.Mods, ","))
	switch {
	case kind == AsTop && !exists:
		c.Kind = AsTop
		c.report(diag.Errorf(value.Origin{}, "there is no such top file"))
	case kind == AsTop || (kind == AsItIs && exists && found.IsTop()):
		if err := c.checkTopFile(ctx, found, args); err != nil {
			return nil, err
		}
	default:
		c.file(ctx, args, kind)
	}
	for _, note := range c.gapNotes() {
		c.skip(value.Origin{}, note)
	}
	return &c.Result, context.Cause(ctx)
}

func (c *checker) file(ctx context.Context, args steps.PlanArgs, kind Kind) {
	plan, faults := c.compilePlan(ctx, args, value.Origin{})
	if kind == AsItIs && plan != nil {
		kind = c.kindOf(plan, args)
	} else if kind == AsItIs { // it may well render for a host
		c.reset()
		c.checkAlone(ctx, args, faults)
		return
	}
	if kind == AsStates {
		c.reset()
		c.checkAlone(ctx, args, nil)
		return
	}
	c.Kind, c.Compiled = AsPlan, plan != nil
	if c.report(faults...); plan != nil {
		c.Steps = c.checkSteps(ctx, plan, 0)
	}
}

// checker collects faults through a job whose hosts never answer.
type checker struct {
	Result
	job  *job.Job
	pool *transport.Offline
	// thorough is off before a run, which checks a sample of each step's hosts, and only what is certain.
	thorough bool
	// failing counts the steps that are sure to fail on every host, and sound those that would reach one, or act on the controller.
	failing, sound int
	// refuses is set by a fault with which nothing may run.
	refuses  bool
	reported map[string]bool // faults and notes
	// rendering is that of the states at hand.
	rendering rendering
	// namers are the texts of the files that may name a state file, once they have been read.
	namers []sls.Surveyed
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

func (c *checker) reset() { c.Result, c.unsure, c.reported = Result{}, nil, map[string]bool{} }

// isNew reports whether something has not been said yet.
func (c *checker) isNew(text string) bool {
	isNew := !c.reported[text]
	c.reported[text] = true
	return isNew
}

func (c *checker) report(faults ...*diag.Diagnostic) {
	for _, fault := range faults {
		if jinja.IsUnknown(fault.Message) {
			c.doubt(fault)
		} else if !c.excuses(fault, false) && c.isNew(fault.At.String()+fault.Message) {
			c.Faults = append(c.Faults, fault)
		}
	}
}

func (c *checker) note(text string) {
	if c.thorough && c.isNew(text) {
		c.Notes = append(c.Notes, text)
	}
}

// skip notes something that could not be checked.
func (c *checker) skip(at value.Origin, text string) {
	if text = jinja.ShowUnknowns(text); c.thorough && c.isNew(text) {
		c.Notes, c.Unchecked = append(c.Notes, text), append(c.Unchecked, Gap{at, text})
	}
}

func (c *checker) compilePlan(ctx context.Context, args steps.PlanArgs, at value.Origin) (*staterun.Run, diag.List) {
	return c.compile(ctx, c.job.Controller, at, func(ctx context.Context, s *session.Session) (*staterun.Run, error) {
		return steps.CompilePlan(ctx, s, args)
	})
}

func (c *checker) compileStates(ctx context.Context, host string, o call.RenderOptions, request sls.Request, at value.Origin) (*staterun.Run, diag.List) {
	return c.compile(ctx, c.job.Node(host), at, func(ctx context.Context, s *session.Session) (*staterun.Run, error) {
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
		sure, undecided := fanout.MatchOffline(ctx, c.job, hosts, c.job.Limit)
		if hosts = sure; len(undecided) > 0 || len(sure) == 0 {
			c.skip(value.Origin{}, fmt.Sprintf("By the inventory, --limit matches %d of the hosts, and %d more must be asked. No other host was checked.", len(sure), len(undecided)))
		}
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
// asPlan are the faults that it has as a plan, if it may be one.
func (c *checker) checkAlone(ctx context.Context, args steps.PlanArgs, asPlan diag.List) {
	var failures diag.List
	mayCompile := false
	c.Kind = AsStates
	for _, host := range c.hosts(ctx) {
		run, faults := c.compileStates(ctx, host, args.RenderOptions, sls.Request{SLS: args.Mods, Exclude: args.Exclude}, value.Origin{})
		failures = append(failures, faults...)
		if run == nil {
			lacksSecrets, _ := c.gaps.Missing()
			mayCompile = mayCompile || (lacksSecrets && len(faults) == 0) // with them, it may well
			continue
		}
		if len(asPlan) > 0 && !c.Compiled && c.kindOf(run, args) == AsPlan {
			c.Kind = AsPlan
			c.report(asPlan...)
			return
		}
		mayCompile, c.Compiled, c.States = true, true, max(c.States, len(run.States))
		c.checkHostStates(ctx, run, true)
	}
	// Damaged ciphertext is a fault whichever hosts it is meant for.
	if i := slices.IndexFunc(failures, func(fault *diag.Diagnostic) bool { return decrypt.IsDamaged(fault) }); mayCompile && i >= 0 {
		c.report(failures[i])
	} else if !mayCompile {
		c.report(failures...)
	} else if len(failures) > 0 {
		c.skip(failures[0].At, "It does not compile for every host: "+failures[0].Summary())
	}
}
