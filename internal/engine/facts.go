package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/grains"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory"
	"github.com/sshplan/sshplan/modules"
)

// view is how one function call or state run sees its host.
type view struct {
	saltenv, pillarenv string
	test               bool
	overrides          *value.Map
	// pillar is nil until it is first used.
	pillar *value.Map
}

func newView(overrides *value.Map, test bool) *view {
	return &view{overrides: overrides, test: test}
}

// facts is the modules.Facts of a turn.
type facts struct{ *turn }

func (f facts) Grains(ctx context.Context) (*value.Map, error) {
	if f.scout != nil {
		f.scout.readGrains = true
	}
	if known := f.node.knownGrains(); known != nil {
		return known, nil
	}
	out, err := f.Look(ctx, modules.Probe{Script: grains.Script})
	if err != nil {
		return nil, err
	}
	all, err := grains.Parse(out[0].Stdout)
	if err != nil {
		return nil, fmt.Errorf("reading the grains of %s: %w", f.ID(), err)
	}
	f.node.setGrains(f.node.withOwnGrains(all))
	return all, nil
}

func (f facts) Grain(ctx context.Context, name string) (value.Value, bool, error) {
	if name == "id" {
		return f.ID(), true, nil
	}
	if grain, found := f.node.Grains.Get(name); found && f.node.knownGrains() == nil {
		return value.Clone(grain), true, nil
	}
	all, err := f.Grains(ctx)
	grain, found := all.Get(name)
	return grain, found, err
}

func (f facts) RefreshGrains() {
	if f.interfere() == nil {
		f.node.setGrains(nil)
	}
}

func (f facts) Matches(ctx context.Context, expression value.Value, targetType string) (bool, error) {
	target, err := f.job.inventory.ParseTarget(expression, targetType)
	if err != nil {
		return false, err
	}
	return f.matches(ctx, target)
}

func (f facts) matches(ctx context.Context, target *inventory.Target) (bool, error) {
	return target.Match(ctx, f.node.Host, inventory.Facts{Grains: f.Grains, Pillar: f.Pillar})
}

func (f facts) Pillar(ctx context.Context) (*value.Map, error) {
	if f.view.pillar != nil {
		return f.view.pillar, nil
	}
	// Pillar files see what comes from elsewhere, and what they ask does not render them again.
	given := value.NewMap()
	value.Merge(given, f.node.Pillar, false)
	value.Merge(given, f.view.overrides, false)
	f.view.pillar = given
	f.privacy.hidePillar(given)
	pillar, err := f.renderPillar(ctx)
	if err != nil {
		f.view.pillar = nil
		return nil, pillarError{err}
	}
	value.Merge(pillar, given, false)
	f.privacy.hidePillar(pillar)
	f.view.pillar = pillar
	return pillar, nil
}

// renderPillar lets pillar files call functions on the controller, as on a Salt master, with the host's facts.
func (f facts) renderPillar(ctx context.Context) (*value.Map, error) {
	scope := f.renderScope()
	scope.Call = func(ctx context.Context, function string, args modules.Args) (value.Value, error) {
		local := f.job.errand(f.job.controller)
		local.privacy = f.privacy
		defer local.close()
		t := local.newTurn(f.view, "pillar")
		c := t.call()
		c.Facts = f
		ret, err := t.callForUser(ctx, c, function, args)
		return ret.Value, err
	}
	return f.job.tree.Pillar(ctx, scope)
}

// pillarError says that a host's pillar did not render.
type pillarError struct{ cause error }

func (e pillarError) Unwrap() error { return e.cause }

func (e pillarError) Error() string { return strings.Join(e.messages(), "\n") }

// messages leaves out the text around each fault: it is pillar, and nothing is known yet to mask it with.
func (e pillarError) messages() []string {
	lines := []string{"Pillar failed to render with the following messages:"}
	for _, message := range messagesOf(e.cause) {
		first, _, _ := strings.Cut(message, "\n")
		lines = append(lines, first)
	}
	return lines
}

func messagesOf(err error) []string {
	if faults, isFaults := errors.AsType[sls.Errors](err); isFaults {
		return faults.Messages()
	}
	return []string{err.Error()}
}
