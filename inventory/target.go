package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory/internal/target"
)

// A Target is a parsed target expression. It is safe for concurrent use.
type Target struct {
	expression *target.Expression
	inv        *Inventory
	isGlob     bool
}

// Facts fetch what the inventory does not know about a host. Match calls each
// at most once, and only if it could change the answer. With a nil function,
// the inventory's own data is all there is.
type Facts struct {
	Grains func(context.Context) (*value.Map, error)
	Pillar func(context.Context) (*value.Map, error)
}

// ParseTarget reads a string or a list as a target of one of Salt's tgt_types;
// "" is compound. A nil Inventory has no groups.
func (inv *Inventory) ParseTarget(expression value.Value, tgtType string) (*Target, error) {
	var groups target.Groups
	if inv != nil {
		groups = inv.groups
	}
	parsed, err := parseExpression(expression, cmp.Or(tgtType, "compound"), groups)
	if err != nil {
		return nil, fmt.Errorf("target %.200s: %w", value.Repr(expression), err)
	}
	return &Target{parsed, inv, tgtType == "glob"}, nil
}

func parseExpression(expression value.Value, tgtType string, groups target.Groups) (*target.Expression, error) {
	switch expression := expression.(type) {
	case string:
		return target.Parse(expression, tgtType, groups)
	case *value.List:
		items, err := setting{name: "a list of targets", value: expression}.texts()
		if err != nil {
			return nil, errors.New("a list of targets must hold only names and patterns")
		}
		return target.ParseList(items, tgtType, groups)
	}
	return nil, errors.New("it must be text or a list; put quotes around a name that YAML reads as a number or a boolean")
}

// Match reports whether the host is targeted. An error means that it cannot be told.
func (t *Target) Match(ctx context.Context, h *Host, live Facts) (bool, error) {
	return t.expression.Match(ctx, target.Subject{
		ID: h.ID(), Groups: h.Groups, Grains: h.Grains, Pillar: h.Pillar,
		LiveGrains: live.Grains, LivePillar: live.Pillar,
	})
}

// Missing returns, sorted, the names in the target's lists that the inventory lacks.
func (t *Target) Missing() []string {
	var missing []string
	for _, name := range t.expression.Listed {
		if t.inv == nil || t.inv.byID[name] == nil {
			missing = append(missing, name)
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}

// checkNodegroups finds a malformed definition while its file and line are known.
func (l *loader) checkNodegroups() error {
	for _, name := range slices.Sorted(maps.Keys(l.nodegroupAt)) {
		if _, err := target.Parse(name, "nodegroup", l.inv.groups); err != nil {
			return errorAt(l.nodegroupAt[name], "nodegroup '%s': %w", name, err)
		}
	}
	return nil
}
