package engine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
)

// checkHostStates reports the faults of a host's states, and whether one is sure to fail.
func (c *checker) checkHostStates(ctx context.Context, run *stateRun, depth int) (fails bool) {
	_, cyclic := run.Order()
	for i := range run.States {
		d := &run.declarations[i]
		faults := run.declarationFaults(i, cyclic)
		fails = fails || len(faults) > 0 || d.invalid != nil
		c.report(faults...)
		switch {
		case d.invalid != nil:
			c.report(faultsOf(d.invalid, run.States[i].Origin)...)
		case run.States[i].Module != "salt":
			if err := c.rehearse(ctx, run, i); err != nil {
				c.report(faultsOf(err, run.States[i].Origin)...)
				fails = fails || !run.mayBeSkipped(i)
			}
		case depth == 0:
			c.checkStep(ctx, run, i, 1)
		}
	}
	return fails
}

// mayBeSkipped reports whether a guard or a requisite can keep a state from running.
func (r *stateRun) mayBeSkipped(state int) bool {
	d := &r.declarations[state]
	return r.Conditional(state) || len(d.onlyif)+len(d.unless)+len(d.creates) > 0
}

// rehearse lets a state decide as if on an empty host, and returns a failure
// that no host could mend: a missing source, a broken template, a relative path.
func (c *checker) rehearse(ctx context.Context, run *stateRun, state int) error {
	if c.thorough && run.node.knownGrains() == nil {
		run.node.setGrains(standInGrains(run.node))
	}
	t := run.newTurn(run.view, "")
	t.run, t.state, t.scout = run, state, &scout{emptyHost: true}
	if err := t.missingSource(); err != nil {
		return err
	}
	err := protect(func() error {
		_, err := run.declarations[state].Decide(ctx, t.call())
		return err
	})
	switch s := t.scout; {
	case err == nil || s.blocked || len(s.wanted) > 0:
	case s.readGrains && strings.Contains(err.Error(), "has no attribute"): // the real host may have that grain
	case s.brokenTemplate || t.uses == 0 && c.thorough:
		return err
	}
	return nil
}

// missingSource returns an error if a state's sources are all in the roots, and none is there.
func (t *turn) missingSource() error {
	args := t.run.States[t.state].Args
	sources, _ := signature.Strings(get(args, "source"), value.Origin{}) // one with a hash is the module's to judge
	for _, source := range sources {
		if !strings.HasPrefix(source, "salt://") {
			return nil
		}
		if _, err := (files{t}).OpenUnhashed(source); !errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if _, err := (files{t}).List(source); !errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	if len(sources) == 0 {
		return nil
	}
	return located(args.Origin("source"), errors.New("the roots have no "+strings.Join(sources, " and no ")))
}

// declarationFaults returns a state's unknown arguments and broken requisites.
func (r *stateRun) declarationFaults(state int, cyclic []int) []Fault {
	var faults []Fault
	at := r.States[state].Origin
	for _, unknown := range r.declarations[state].unknown {
		fault := faultsOf(unknown, at)[0]
		fault.dropsArgument = true
		faults = append(faults, fault)
	}
	for _, missing := range r.Missing(state) {
		faults = append(faults, Fault{At: cmp.Or(missing.Origin, at), Message: r.Explain(missing)})
	}
	if slices.Contains(cyclic, state) {
		faults = append(faults, Fault{At: at, Message: "the requisites of '" + r.States[state].ID + "' lead back to it"})
	}
	return faults
}
