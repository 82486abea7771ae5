package check

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// rehearsal is one state's decision on an empty host.
type rehearsal struct {
	host     *session.Offline
	frame    *call.Frame
	unknowns *jinja.Unknowns
	err      error
}

func (c *checker) decide(ctx context.Context, run *staterun.Run, state int, view *call.View) rehearsal {
	r := rehearsal{host: run.Session.Offline()}
	r.frame = run.Frame(state, r.host)
	if r.frame.View = view; c.thorough {
		r.unknowns = &jinja.Unknowns{}
		ctx = jinja.WithUnknowns(ctx, r.unknowns)
	}
	d := &run.Declarations[state]
	decide := d.Bound.Decide
	if c.thorough && d.Traits.CallsFunctions && d.Bound.OnWatch != nil { // module.wait reads its call only when it is fired
		decide = d.Bound.OnWatch
	}
	r.err = call.Protect(func() error {
		_, err := decide(ctx, r.frame.Module())
		return err
	})
	return r
}

// rehearse lets a state decide as if on an empty host, and returns a failure
// that no host could mend: a missing source, a broken template, a relative path.
func (c *checker) rehearse(ctx context.Context, run *staterun.Run, state int) error {
	if c.thorough {
		c.assumeGrains(run.Session.Node)
	}
	declared := &run.States[state]
	if err := missingSource(run.Frame(state, run.Session.Offline()), declared.Args); err != nil {
		return err
	}
	r := c.decide(ctx, run, state, run.View)
	run.Declarations[state].WarnOfUnreadVariables(r.frame)
	trace := r.frame.Trace
	if c.thorough {
		c.noteLateParts(run, state)
		if c.noteTemplates(run, state, r); trace.TemplateFault != nil {
			return c.judgeTemplate(ctx, run, state, r)
		}
	}
	_, isVerdict := errors.AsType[*modules.FailedError](r.err) // as of test.fail_without_changes: no fault of the file
	if r.err == nil || isVerdict || r.host.Blocked || len(r.host.Wanted) > 0 {
		return nil
	}
	switch fault := diag.Locate(r.err, declared.Origin); {
	case trace.ReadGrains && jinja.IsMissingAttribute(trace.TemplateFault): // the real host may have that grain
	case trace.TemplateFault != nil:
		return r.err
	case c.excuses(fault, c.mayLackArguments(run, state)) || r.host.Requests() > 0 || !c.thorough:
	case isOfUnknownArgument(fault, run, state) || len(r.unknowns.Origins) > 0 || c.mayLackPillar(declared.Args):
		c.doubt(fault)
	default:
		return r.err
	}
	return nil
}

// mayLackPillar reports whether a state names a key of pillar, as contents_pillar does, while that may not be whole.
func (c *checker) mayLackPillar(args *value.Map) bool {
	if c.rendering.blind == nil && len(c.rendering.unknowns.Origins) == 0 {
		return false
	}
	for key := range args.All() {
		if strings.HasSuffix(value.Str(key), "_pillar") {
			return true
		}
	}
	return false
}

// noteLateParts says what a state reads only when it runs.
func (c *checker) noteLateParts(run *staterun.Run, state int) {
	d, declared := &run.Declarations[state], &run.States[state]
	if d.HasSlots {
		c.leave(declared.Origin, "The arguments of '%s' were not checked in full, as its slots are filled only when it runs.", declared.ID)
	}
	runsStates := func(function string) bool { return strings.HasPrefix(function, "state.") }
	if d.Traits.CallsFunctions && (runsStates(declared.Name) || slices.ContainsFunc(signature.FunctionKeys(d.Own), runsStates)) {
		c.leave(declared.Origin, "The states that '%s' runs were not checked.", declared.ID)
	}
}

// noteTemplates says what is left unchecked of a state's templates.
func (c *checker) noteTemplates(run *staterun.Run, state int, r rehearsal) {
	declared, trace := &run.States[state], r.frame.Trace
	engine, _ := declared.Args.Get("template")
	switch rendered := r.frame.State.Templates.Rendered() || trace.TemplateFault != nil; {
	case rendered && trace.ReadGrains:
		c.noteAssumedGrains()
	case !rendered && value.Truth(engine) && (r.err == nil || r.host.Requests() > 0):
		c.leave(declared.Origin, "The template of '%s' was not checked, as the state first asks its host.", declared.ID)
	}
	c.noteUnknowns(r.unknowns)
}

// judgeTemplate returns a template's fault if it is one whatever the host says.
func (c *checker) judgeTemplate(ctx context.Context, run *staterun.Run, state int, r rehearsal) error {
	at, outer, cause := run.States[state].Origin, c.rendering, r.frame.Trace.TemplateFault
	if (r.frame.Trace.ReadGrains || outer.blind != nil) && jinja.DependsOnData(cause) {
		assumed, view := r.err, run.View
		if outer.blind != nil && outer.blind.run != nil {
			outer, view = *outer.blind, outer.blind.run.View // its pillar does not rest on the stand-ins
		}
		run.Session.Node.ForgetGrains()
		r = c.decide(ctx, run, state, view)
		if cause = r.frame.Trace.TemplateFault; cause == nil {
			c.doubt(diag.Locate(cmp.Or(assumed, diag.ErrNeedsHost), at))
			return nil
		}
	}
	if r.err == nil {
		return nil
	}
	fault := &diag.Diagnostic{At: at, Message: cause.Error(), Err: cause}
	if isDoubtful(fault, r.unknowns) || isDoubtful(fault, outer.unknowns) {
		c.doubt(diag.Locate(r.err, at))
		return nil
	}
	return r.err
}
