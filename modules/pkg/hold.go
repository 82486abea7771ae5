package pkg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

type holdArgs struct {
	Name    string     `salt:"name" help:"The package. Not used if 'pkgs' or 'sources' is given."`
	Pkgs    wantedList `salt:"pkgs" help:"Several packages: a list of names and of 'name: version'."`
	Sources wantedList `salt:"sources" help:"Several packages, as pkg.installed takes them. Only the names count."`
	Version string     `salt:"version" help:"The version that must be the installed one, for the hold to be set or lifted."`
	lockArgs
}

func (a holdArgs) installing() installing {
	return installing{selection: selection{Name: a.Name, Version: a.Version, Pkgs: a.Pkgs}, Sources: a.Sources}
}

func (a holdArgs) packages() []wanted { return a.installing().packages() }

func (a holdArgs) names() []string { return namesOf(a.packages()) }

func (a holdArgs) Validate() error { return a.installing().Validate() }

type heldArgs struct {
	holdArgs
	Replace bool `salt:"replace" help:"Release all other packages."`
}

type unheldArgs struct {
	holdArgs
	All bool `salt:"all" help:"Release every package."`
}

func registerHold(r *modules.Registry) {
	const plugin = " dnf and yum need their versionlock plugin."
	modules.AddFunction(r, modules.Function[holdArgs]{
		Name: "pkg.hold", Run: holdFunction(true), Help: "Holds installed packages at their versions." + plugin,
	})
	modules.AddFunction(r, modules.Function[holdArgs]{
		Name: "pkg.unhold", Run: holdFunction(false), Help: "Releases held packages." + plugin,
	})
	modules.AddState(r, modules.State[heldArgs]{
		Name: "pkg.held", Undo: "the holds", Help: "Makes sure that installed packages are held at their versions. To choose the version, use pkg.installed with hold." + plugin,
		Decide: func(ctx context.Context, c *modules.Call, args heldArgs) (modules.Decision, error) {
			return holdState(ctx, c, args.holdArgs, true, args.Replace)
		},
	})
	modules.AddState(r, modules.State[unheldArgs]{
		Name: "pkg.unheld", Undo: "the holds", Help: "Makes sure that packages are not held." + plugin,
		Decide: func(ctx context.Context, c *modules.Call, args unheldArgs) (modules.Decision, error) {
			return holdState(ctx, c, args.holdArgs, false, args.All)
		},
	})
}

// holdStep is the hold or release of one package.
type holdStep struct {
	name    string
	on      bool
	due     bool // it is not so yet
	missing bool // it cannot be held, as it is not installed in the version that was named
	version string
}

func (h holdStep) pending() bool { return h.due || h.missing }

func (h holdStep) comment(done bool) string {
	wording := "is already set not to be held"
	switch {
	case h.missing:
		return "Package " + wanted{name: h.name, version: h.version}.String() + " is not installed, and cannot be held."
	case h.due && h.on && done:
		wording = "is now being held"
	case h.due && h.on:
		wording = "is set to be held"
	case h.due && done:
		wording = "is no longer being held"
	case h.due:
		wording = "is set not to be held"
	case h.on:
		wording = "is already set to be held"
	}
	return "Package " + h.name + " " + wording + "."
}

func (h holdStep) changes(db *database) *value.Map {
	switch {
	case !h.due:
		return value.NewMap()
	case h.on:
		return change(db.unheld, "hold")
	}
	return change("hold", db.unheld)
}

// result is a package's entry in what pkg.hold returns.
func (h holdStep) result(db *database) *value.Map {
	return value.MapOf("name", h.name, "changes", h.changes(db), "result", !h.missing, "comment", h.comment(true))
}

// heldNames returns the held packages. For dpkg, it knows only those that were queried.
func (s *system) heldNames(ctx context.Context) ([]string, error) {
	if s.holds() == "" {
		return s.namesIf(record.held), nil
	}
	output, err := s.ask(ctx, "the held packages", s.holdsProbe())
	return s.parseHolds(output), err
}

func (s *system) holdsProbe() modules.Probe {
	return modules.Probe{Name: "pkg.holds", Script: s.holds()}
}

func (s *system) planHolds(ctx context.Context, packages []wanted, on bool) ([]holdStep, error) {
	held, err := s.heldNames(ctx)
	var steps []holdStep
	for _, w := range s.normalized(packages) {
		differs := slices.Contains(held, w.name) != on
		there := len(matching{}.satisfying(s.db, s.versionsIf(w.name, record.present), w.version)) > 0
		applies := there || (w.version == "" && (!on || !differs))
		steps = append(steps, holdStep{name: w.name, version: w.version, on: on, due: differs && applies, missing: on && !applies})
	}
	return steps, err
}

func (s *system) applyHolds(ctx context.Context, steps []holdStep, p lockArgs) error {
	var commands, changing []string
	for _, on := range []bool{false, true} {
		var names []string
		for _, step := range steps {
			if step.due && step.on == on {
				names = append(names, step.name)
			}
		}
		if len(names) > 0 {
			commands, changing = append(commands, "("+s.hold(names, on)+")"), append(changing, names...)
		}
	}
	if len(commands) == 0 {
		return nil
	}
	out, err := s.act(ctx, modules.Action{Name: "hold", Script: strings.Join(commands, " && "), Keeps: s.holdThings(changing)}, p)
	if err == nil && out.Err() != nil {
		err = fmt.Errorf("An error was encountered while holding/unholding package(s): %w", out.Err())
	}
	return err
}

// holdDecision applies the steps, if any is due. report describes them beforehand or afterwards.
func (s *system) holdDecision(steps []holdStep, p lockArgs, report func(done bool) modules.Outcome) modules.Decision {
	decision := modules.Decision{Outcome: report(false)}
	if slices.ContainsFunc(steps, holdStep.pending) {
		decision.Act = func(ctx context.Context) (modules.Outcome, error) {
			if err := s.applyHolds(ctx, steps, p); err != nil {
				return modules.Outcome{}, err
			}
			outcome := report(true)
			if slices.ContainsFunc(steps, func(h holdStep) bool { return h.missing }) {
				return outcome, modules.Failf("%s", outcome.Comment)
			}
			return outcome, nil
		}
	}
	return decision
}

func holdFunction(on bool) func(context.Context, *modules.Call, holdArgs) (modules.Return, error) {
	return func(ctx context.Context, c *modules.Call, args holdArgs) (modules.Return, error) {
		if len(args.names()) == 0 {
			return modules.Return{}, errors.New("One of name, pkgs, or sources must be specified.")
		}
		s, err := querySystem(ctx, c, args.names()...)
		if err != nil {
			return modules.Return{}, err
		}
		steps, err := s.planHolds(ctx, args.packages(), on)
		if err != nil {
			return modules.Return{}, err
		}
		results, retcode := value.NewMap(), 0
		for _, step := range steps {
			if results.Set(step.name, step.result(s.db)); step.missing {
				retcode = 1
			} else if step.due && c.Test {
				results.Set(step.name, value.MapOf("name", step.name, "changes", value.NewMap(), "result", nil, "comment", step.comment(false)))
			}
		}
		if c.Test { // unlike most of Salt's functions, this one heeds a test run
			steps = nil
		}
		return modules.Return{Value: results, Retcode: retcode}, s.applyHolds(ctx, steps, args.lockArgs)
	}
}

func holdState(ctx context.Context, c *modules.Call, args holdArgs, on, releaseOthers bool) (modules.Decision, error) {
	asked := args.names()
	if releaseOthers {
		asked = []string{everything}
	}
	s, err := querySystem(ctx, c, asked...)
	if err != nil {
		return modules.Decision{}, err
	}
	steps, err := s.planHolds(ctx, args.packages(), on)
	if err == nil && releaseOthers {
		var held []string
		held, err = s.heldNames(ctx)
		for _, name := range held {
			if !slices.ContainsFunc(steps, func(h holdStep) bool { return h.name == name }) {
				steps = append(steps, holdStep{name: name, due: true})
			}
		}
	}
	if steps = only(steps, holdStep.pending); err != nil || len(steps) == 0 {
		return settled("No changes made"), err
	}
	return s.holdDecision(steps, args.lockArgs, func(done bool) modules.Outcome {
		changes, lines := value.NewMap(), []string{}
		for _, step := range steps {
			if lines = append(lines, step.comment(done)); done && step.due {
				changes.Set(step.name, step.result(s.db))
			}
		}
		return modules.Outcome{Comment: strings.Join(lines, "\n"), Changes: changes}
	}), nil
}
