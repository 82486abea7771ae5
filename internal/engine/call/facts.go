package call

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/grains"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/python"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory"
	"github.com/sshplan/sshplan/modules"
)

// Facts is the modules.Facts of a frame.
type Facts struct{ frame *Frame }

// Facts returns what is known of the frame's host.
func (f *Frame) Facts() Facts { return Facts{f} }

func (f Facts) node() *job.Node { return f.frame.Session.Node }

var grainsProbe = modules.Probe{Name: "grains", Script: grains.Script}

// Grains asks the host once a boot. Each call that uses them still has them on its own record, as its action may change them.
func (f Facts) Grains(ctx context.Context) (*value.Map, error) {
	frame := f.frame
	frame.Trace.ReadGrains = true
	known, kept := f.node().GrainsAndAnswer()
	if known != nil && known == frame.grains {
		return known, nil
	}
	answer, recorded := frame.Host.Recall(grainsProbe, kept)
	if !recorded && known != nil {
		frame.grains = known
		return known, nil
	}
	if !recorded && jinja.UnknownsOf(ctx) != nil {
		f.node().GrainsWanted.Store(true)
		return nil, diag.ErrNeedsHost
	}
	if !recorded {
		var err error
		if answer, err = f.askGrains(ctx); err != nil {
			return nil, err
		}
	}
	all, err := parseGrains(answer.Stdout)
	if err != nil {
		return nil, fmt.Errorf("reading the grains of %s: %w", f.node().ID(), err)
	}
	f.node().SetGrains(all, &answer)
	frame.grains = all
	return all, nil
}

func (f Facts) Grain(ctx context.Context, name string) (value.Value, bool, error) {
	if name == "id" {
		return f.node().ID(), true, nil
	}
	if grain, found := f.node().Grains.Get(name); found && f.node().KnownGrains() == nil {
		return value.Clone(grain), true, nil
	}
	all, err := f.Grains(ctx)
	grain, found := all.Get(name)
	if err == nil && !found && grains.OnlyInSalt(name) {
		f.frame.Job().Warn("the grain '" + name + "' was asked for, which Salt has and plan does not; set it in the inventory if it is needed")
	}
	return grain, found, err
}

func (f Facts) RefreshGrains() {
	if f.frame.Host.Begin() == nil {
		f.node().MayHaveChanged()
		f.node().ForgetGrains()
	}
}

func (f Facts) Matches(ctx context.Context, expression value.Value, targetType string) (bool, error) {
	target, err := f.frame.Job().Inventory.ParseTarget(expression, targetType)
	if err != nil {
		return false, err
	}
	return f.MatchesTarget(ctx, target)
}

// MatchesTarget reports whether a parsed target matches the host.
func (f Facts) MatchesTarget(ctx context.Context, target *inventory.Target) (bool, error) {
	return target.Match(ctx, f.node().Host, inventory.Facts{Grains: f.Grains, Pillar: f.Pillar})
}

func (f Facts) Pillar(ctx context.Context) (*value.Map, error) {
	view, secrets := f.frame.View, f.frame.Session.Secrets
	if view.pillar != nil {
		return view.pillar, nil
	}
	defer f.frame.Job().HoldWarnings()()
	// Pillar files see what comes from elsewhere, and what they ask does not render them again.
	given, err := f.givenPillar(ctx)
	if err != nil {
		return nil, &PillarError{err}
	}
	view.pillar = given
	secrets.HidePillar(given)
	pillar, err := f.renderPillar(ctx)
	if err != nil {
		view.pillar = nil
		return nil, &PillarError{err}
	}
	f.frame.Job().Tree.MergePillar(pillar, given)
	secrets.HidePillar(pillar)
	view.pillar = pillar
	return pillar, nil
}

// MergesPillarLists gives pillar.get the default of its merge_nested_lists.
func (f Facts) MergesPillarLists() bool { return f.frame.Job().Tree.MergesPillarLists() }

// givenPillar is what does not come from pillar files: from the inventory, from commands, and from the command line or a step.
func (f Facts) givenPillar(ctx context.Context) (*value.Map, error) {
	j, given := f.frame.Job(), value.NewMap()
	value.Merge(given, f.node().Pillar, false)
	if !f.node().IsController {
		printed, err := j.CommandPillar(ctx, f.node().ID(), f.HideDecrypted)
		if err != nil {
			return nil, err
		}
		value.Merge(given, printed, false)
	}
	value.Merge(given, f.frame.View.Overrides, false)
	const source = "pillar from the inventory, a command or an argument"
	decrypt.WarnOfPGP(given, source, j.Warn)
	return given, decrypt.RefuseSOPS(given, source)
}

// HideDecrypted makes secrets of values.
func (f Facts) HideDecrypted(values ...value.Value) { f.frame.Session.Secrets.HideDecrypted(values...) }

// renderPillar lets pillar files call functions on the controller, as on a Salt master, with the host's facts.
func (f Facts) renderPillar(ctx context.Context) (*value.Map, error) {
	controller := f.frame.controller()
	defer controller.close()
	scope := f.frame.RenderScope()
	scope.Call, scope.Python = controller.call, controller
	pillar, err := f.frame.Job().Tree.Pillar(ctx, scope)
	if err != nil {
		return nil, err
	}
	err = controller.addExternalPillar(ctx, pillar)
	if u := jinja.UnknownsOf(ctx); u != nil && errors.Is(err, diag.ErrNeedsHost) {
		u.NeededAt(value.Origin{File: string(python.Pillar)})
		u.Opaque, err = true, nil
	}
	return pillar, err
}

// PillarError says that a host's pillar did not render.
type PillarError struct{ cause error }

func (e *PillarError) Unwrap() error { return e.cause }

func (e *PillarError) Error() string { return strings.Join(e.messages(), "\n") }

// messages leaves out the text around each fault: it is pillar, and nothing is known yet to mask it with.
func (e *PillarError) messages() []string {
	lines := []string{"Pillar failed to render with the following messages:"}
	for _, message := range messagesOf(e.cause) {
		first, _, _ := strings.Cut(message, "\n")
		lines = append(lines, first)
	}
	return lines
}
