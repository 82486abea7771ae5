// Package aggregate lets one pkg state install or remove the packages of later ones, as Salt's
// "aggregate" does. The engine picks the states, and the pkg module joins their packages. They
// travel in the context, as they are no part of the contract with other modules.
package aggregate

import (
	"context"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

var functions = []string{"pkg.installed", "pkg.latest", "pkg.removed", "pkg.purged"}

// Family returns a text that is the same for states which one transaction can serve: those of one function
// whose arguments differ only in the packages. It is "" for a state that must stay on its own.
func Family(function string, args *value.Map) string {
	if !slices.Contains(functions, function) {
		return ""
	}
	var options []string
	for key, arg := range args.All() {
		switch name := value.Str(key); {
		case arg == nil || name == "name" || name == "version" || name == "pkgs":
		case name == "hold" || (name == "reinstall" && value.Truth(arg)):
			return "" // the first would spread to the others' packages, and the second be done twice
		case name == "sources":
			options = append(options, name)
		default:
			options = append(options, name+"="+value.Repr(arg))
		}
	}
	slices.Sort(options)
	return function + " " + strings.Join(options, " ")
}

// Member is a later state whose packages may come early.
type Member struct {
	// Args holds the arguments of its state function.
	Args *value.Map
	// Joined is set by the module once it has added the state's packages to its own.
	Joined bool
	// Early is set by the module once it has changed one of the state's packages.
	Early bool
}

// key keeps the members from other states, which the engine looks ahead at in the same context.
type key struct{ call *modules.Call }

// With returns a context in which one call of a state has members.
func With(ctx context.Context, c *modules.Call, members []*Member) context.Context {
	return context.WithValue(ctx, key{c}, members)
}

// Members returns the states whose packages a call is to take with its own.
func Members(ctx context.Context, c *modules.Call) []*Member {
	members, _ := ctx.Value(key{c}).([]*Member)
	return members
}
