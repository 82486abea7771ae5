package host

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

type (
	nameArgs struct {
		Host string `salt:"host,required" help:"The name."`
	}
	addressArgs struct {
		IP string `salt:"ip,required" help:"The address."`
	}
	aliasArgs struct {
		addressArgs
		Alias []string `salt:"alias,required" help:"One name, or several."`
	}
	setArgs struct {
		aliasArgs
		Comment string `salt:"comment" help:"A comment at the end of the line."`
	}
	commentArgs struct {
		addressArgs
		Comment string `salt:"comment,required" help:"The comment."`
	}
)

func (a aliasArgs) check(comment string) error { return check([]string{a.IP}, words(a.Alias), comment) }

// add adds a function that reads the file, and may edit it.
func add[A any](r *modules.Registry, name, help string, use func(*table, A) (modules.Value, error)) {
	lookup.Add(r, modules.Function[A]{Name: "hosts." + name, Help: help}, func(ctx context.Context, c *modules.Call, a A) (modules.Value, error) {
		t, err := open(ctx, c)
		if err != nil {
			return nil, err
		}
		answer, err := use(t, a)
		if err != nil {
			return nil, err
		}
		return answer, t.save(ctx, c)
	})
}

func registerFunctions(r *modules.Registry) {
	add(r, "list_hosts", "Returns each address with its aliases and comment.", func(t *table, _ struct{}) (modules.Value, error) { return t.listing(), nil })
	add(r, "get_ip", "Returns a name's first address, or \"\".", func(t *table, a nameArgs) (modules.Value, error) {
		return append(t.addresses(a.Host), "")[0], nil
	})
	add(r, "get_alias", "Returns an address's names.", func(t *table, a addressArgs) (modules.Value, error) {
		names, _ := t.entry(a.IP)
		return value.Strings(names), nil
	})
	add(r, "has_pair", "Tells whether an address has these names.", func(t *table, a aliasArgs) (modules.Value, error) {
		return !slices.ContainsFunc(a.Alias, func(name string) bool { return !t.has(a.IP, name) }), nil
	})
	add(r, "add_host", "Gives an address further names.", func(t *table, a aliasArgs) (modules.Value, error) {
		for _, name := range words(a.Alias) {
			t.add(a.IP, name)
		}
		return true, a.check("")
	})
	add(r, "rm_host", "Takes names from an address.", func(t *table, a aliasArgs) (modules.Value, error) {
		for _, name := range words(a.Alias) {
			t.remove(a.IP, name)
		}
		return true, nil
	})
	add(r, "set_host", "Replaces an address's names.", func(t *table, a setArgs) (modules.Value, error) {
		t.set(a.IP, words(a.Alias), a.Comment)
		return true, a.check(a.Comment)
	})
	add(r, "set_comment", "Sets the comment of an address. Returns false if it has no line.", func(t *table, a commentArgs) (modules.Value, error) {
		names, _ := t.entry(a.IP)
		t.set(a.IP, names, a.Comment)
		return len(names) > 0, check([]string{a.IP}, nil, a.Comment)
	})
}

// listing is the file as Salt's hosts.list_hosts gives it, which numbers the lines that are comments.
func (t *table) listing() *modules.Map {
	listing, comments := value.NewMap(), 0
	for _, l := range t.lines {
		switch text := strings.TrimSpace(l.text); {
		case l.address != "" && !listing.Has(l.address):
			names, comment := t.entry(l.address)
			entry := modules.MapOf("aliases", value.Strings(names))
			if comment != "" {
				entry.Set("comment", comment)
			}
			listing.Set(l.address, entry)
		case l.address == "" && text != "":
			listing.Set(fmt.Sprintf("comment-%d", comments), value.NewList(text))
			comments++
		}
	}
	return listing
}
