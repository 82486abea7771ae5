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

// directions says of each function that can be aggregated whether its packages come or go.
var directions = map[string]int{"pkg.installed": +1, "pkg.latest": +1, "pkg.removed": -1, "pkg.purged": -1}

// SameDirection reports whether two functions both install packages, or both remove them.
func SameDirection(a, b string) bool { return directions[a] != 0 && directions[a] == directions[b] }

// Family returns a text that is the same for states which one transaction can serve: those of one function
// whose arguments differ only in the packages. It is "" for a state that must stay on its own.
func Family(function string, args *value.Map) string {
	if directions[function] == 0 {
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

// Company is the later states that one transaction concerns.
type Company struct {
	// Members are those whose packages it is to take with its own.
	Members []*Member
	// LeftOut lists the others, whose packages may still come or go as dependencies.
	LeftOut func() []*Member
}

// key keeps the members from other states, which the engine looks ahead at in the same context.
type key struct{ call *modules.Call }

// With returns a context in which one call of a state has company.
func With(ctx context.Context, c *modules.Call, company Company) context.Context {
	return context.WithValue(ctx, key{c}, company)
}

// CompanyOf returns that of a call. It is empty if the call is on its own.
func CompanyOf(ctx context.Context, c *modules.Call) Company {
	company, _ := ctx.Value(key{c}).(Company)
	return company
}
