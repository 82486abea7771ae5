package check

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/engine/steps"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
)

// checkHostStates reports the faults of a host's states, and whether one is sure to fail.
// The files of a nested step are checked too, but such files cannot have steps of their own.
func (c *checker) checkHostStates(ctx context.Context, run *staterun.Run, mayHaveSteps bool) (fails bool) {
	_, cyclic := run.Order()
	for i := range run.States {
		d := &run.Declarations[i]
		fails = c.checkDeclaration(run, i, cyclic) || fails
		switch {
		case d.Invalid != nil:
			if isOfUnknownArgument(d.Invalid, run, i) {
				c.doubt(d.Invalid)
			} else if !c.excuses(d.Invalid, d.Exists && c.mayLackArguments(run, i)) {
				c.report(d.Invalid)
				fails = true
			}
		case d.Step == nil:
			if err := c.rehearse(ctx, run, i); err != nil {
				faults := slices.DeleteFunc(diag.Split(err, run.States[i].Origin), func(fault *diag.Diagnostic) bool { return c.excuses(fault, false) })
				c.report(faults...)
				fails = fails || (len(faults) > 0 && !mayBeSkipped(run, i))
			}
		case mayHaveSteps:
			c.checkStep(ctx, run, i, 1)
		default:
			c.leave(run.States[i].Origin, "The step '%s' was not checked, as it is inside another nested step.", run.States[i].ID)
		}
	}
	return fails
}

// mayBeSkipped reports whether a guard or a requisite can keep a state from running.
func mayBeSkipped(run *staterun.Run, state int) bool {
	return run.Conditional(state) || run.Declarations[state].Guarded()
}

// The codes of a missing source. One that has the host's ID in its name may well be there for another host.
const (
	noSuchSource    diag.Code = "no_such_source"
	noSourceForHost diag.Code = "no_source_for_host"
)

// missingSource returns an error if a state's sources are all in the roots, and none is there.
func missingSource(f *call.Frame, args *value.Map) error {
	given, _ := args.Get("source")
	sources, _ := signature.Strings(given, value.Origin{}) // one with a hash is the module's to judge
	tree, scope := f.Job().Tree, f.RenderScope()
	for _, source := range sources {
		if !strings.HasPrefix(source, "salt://") {
			return nil
		}
		if _, err := tree.OpenUnhashed(scope, source); !errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if _, err := tree.Files(scope).List(source); !errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	if len(sources) == 0 {
		return nil
	}
	code, names := noSuchSource, strings.Join(sources, " and no ")
	if regexp.MustCompile(`[^[:alnum:]]` + regexp.QuoteMeta(strings.ToValidUTF8(f.Host.ID(), "")) + `(?:$|[^[:alnum:]])`).MatchString(names) {
		code = noSourceForHost
	}
	return diag.Errorf(args.Origin("source"), "the roots have no %s", names).About(code, names)
}

// checkDeclaration reports a state's unknown arguments and broken requisites, and whether it has any.
func (c *checker) checkDeclaration(run *staterun.Run, state int, cyclic []int) bool {
	steps.Foresee(c.job, &run.States[state])
	if c.thorough {
		c.checkGuards(run, state)
	}
	var faults diag.List
	at := run.States[state].Origin
	for _, unknown := range run.Declarations[state].Unknown {
		faults, c.refuses = append(faults, diag.Locate(unknown, at)), true
	}
	for _, missing := range run.Missing(state) {
		_, lacksKeys := c.gaps.Missing() // the state may be in a file that stayed encrypted
		if fault := diag.Errorf(cmp.Or(missing.Origin, at), "%s", run.Explain(missing)); c.mayFind(run, missing) {
			c.doubt(fault)
		} else if !c.excuses(fault, lacksKeys) {
			fault.Code, faults = diag.NoSuchID, append(faults, fault)
		}
	}
	if slices.Contains(cyclic, state) {
		faults.Add(at, "the requisites of '%s' lead back to it", run.States[state].ID)
	}
	c.report(faults...)
	return len(faults) > 0
}
