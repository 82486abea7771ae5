package check

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
)

// compiler compiles files in a session with a host, or with the controller.
type compiler func(context.Context, *session.Session) (*staterun.Run, error)

// rendering is what came of compiling files without their host.
type rendering struct {
	run *staterun.Run
	// The faults are certain, and the doubts are faults that a host's answers may avoid. With either, there may be no run.
	faults, doubts diag.List
	failed         bool
	unknowns       *jinja.Unknowns
	// blind, if the grains were stand-ins, is the rendering in which they were unknown.
	blind *rendering
}

// compile compiles for a host or the controller. With neither a run nor faults, only a live host could tell.
func (c *checker) compile(ctx context.Context, n *job.Node, at value.Origin, compile compiler) (*staterun.Run, diag.List) {
	n.ForgetGrains()
	if c.thorough {
		c.rendering = c.compileFully(ctx, n, at, compile)
	} else {
		c.rendering = c.compileQuickly(ctx, n, at, compile)
	}
	r := c.rendering
	for _, fault := range r.doubts {
		c.doubt(fault)
	}
	c.noteUnknowns(r.unknowns)
	return r.run, slices.DeleteFunc(slices.Clone(r.faults), func(fault *diag.Diagnostic) bool { return c.excuses(fault, false) })
}

// compileQuickly gives up at the first question for a host.
func (c *checker) compileQuickly(ctx context.Context, n *job.Node, at value.Origin, compile compiler) rendering {
	attempt := func() (*staterun.Run, bool, error) {
		before := c.pool.Asked()
		run, err := compile(ctx, session.Unrecorded(c.job, n))
		return run, err != nil && c.pool.Asked() > before, err
	}
	run, neededHost, err := attempt()
	if neededHost && n.IsController && c.useControllerGrains(ctx) {
		run, neededHost, err = attempt()
	}
	if err == nil || neededHost {
		return rendering{run: run}
	}
	return rendering{faults: diag.Split(err, at)}
}

// compileFully first takes the grains for unknown, so that a fault is one on every host. If they
// are read, it goes on with stand-ins, which lead through the branches as a real host would go.
func (c *checker) compileFully(ctx context.Context, n *job.Node, at value.Origin, compile compiler) rendering {
	n.GrainsWanted.Store(false)
	blind := c.compileWithGuesses(ctx, n, at, compile)
	switch {
	case !n.GrainsWanted.Load():
		return blind
	case n.IsController && c.useControllerGrains(ctx):
		return c.compileWithGuesses(ctx, n, at, compile)
	}
	c.assumeGrains(n)
	c.noteAssumedGrains()
	assumed := c.compileWithGuesses(ctx, n, at, compile)
	if !assumed.failed {
		assumed.blind = &blind
		return assumed
	}
	for _, fault := range assumed.faults {
		switch {
		case blind.faults.Has(fault):
		case jinja.DependsOnData(fault):
			blind.doubts = append(blind.doubts, fault)
		default:
			blind.faults = append(blind.faults, fault)
		}
	}
	blind.doubts = slices.DeleteFunc(blind.doubts, blind.faults.Has)
	return blind
}

// compileWithGuesses takes the other branches too, if the files fail with the first ones. A fault is then certain only if both have it.
func (c *checker) compileWithGuesses(ctx context.Context, n *job.Node, at value.Origin, compile compiler) rendering {
	attempt := func(u *jinja.Unknowns) rendering {
		run, err := compile(jinja.WithUnknowns(ctx, u), session.Unrecorded(c.job, n))
		r := rendering{run: run, unknowns: u, failed: err != nil}
		if err == nil {
			return r
		}
		for _, fault := range diag.Split(err, at) {
			if isDoubtful(fault, u) {
				r.doubts = append(r.doubts, fault)
			} else {
				r.faults = append(r.faults, fault)
			}
		}
		return r
	}
	first := attempt(&jinja.Unknowns{})
	if !first.failed || len(first.unknowns.Origins) == 0 {
		return first
	}
	second := attempt(&jinja.Unknowns{Otherwise: true})
	var certain diag.List
	for _, pair := range [][2]rendering{{first, second}, {second, first}} {
		for _, fault := range pair[0].faults {
			// That a guess has left out a missing key is ruled out by its name, so it is enough that the other guess fails too.
			other := pair[1]
			if other.faults.Has(fault) || other.doubts.Has(fault) || (other.failed && fault.Code == diag.MissingAttribute) {
				certain = append(certain, fault)
			}
		}
	}
	second.doubts = slices.DeleteFunc(slices.Concat(first.faults, first.doubts, second.faults, second.doubts), certain.Has)
	second.faults = certain.Distinct()
	return second
}
