// Package host manages /etc/hosts, or the file that the pillar key "hosts.file" names.
package host

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// Register adds the host states and the hosts functions.
func Register(r *modules.Registry) {
	registerFunctions(r)
	modules.AddState(r, modules.State[presentArgs]{Name: "host.present", Undo: "the file", Help: "Makes sure that /etc/hosts gives a name these addresses.", Decide: present})
	modules.AddState(r, modules.State[pairArgs]{Name: "host.absent", Undo: "the file", Help: "Makes sure that /etc/hosts does not give a name these addresses.", Decide: absent})
	modules.AddState(r, modules.State[onlyArgs]{Name: "host.only", Undo: "the file", Help: "Makes sure that /etc/hosts gives an address these names and no others.", Decide: only})
}

type pairArgs struct {
	Name string   `salt:"name,required" help:"The host's name."`
	IP   []string `salt:"ip,required" help:"One address, or a list."`
}

type presentArgs struct {
	pairArgs
	Comment string `salt:"comment" help:"A comment at the end of each address's line."`
	Clean   bool   `salt:"clean" help:"Take the name from all other addresses."`
}

func (a *presentArgs) Validate() error {
	a.Comment = strings.TrimSpace(a.Comment)
	return check(a.IP, words([]string{a.Name}), a.Comment)
}

// report collects what a state says in a test run, and after a real one.
type report struct {
	predicted, done []string
	changes         *modules.Map
}

func (r *report) say(predicted, done string, args ...any) {
	r.predicted, r.done = append(r.predicted, fmt.Sprintf(predicted, args...)), append(r.done, fmt.Sprintf(done, args...))
}

// note adds to changes, which are lists by kind and address.
func (r *report) note(kind, address, item string) {
	value.Merge(r.changes, modules.MapOf(kind, modules.MapOf(address, value.NewList(item))), true)
}

func (r *report) decision(c *modules.Call, t *table, predictedChanges *modules.Map, warnings []string) (modules.Decision, error) {
	done := modules.Outcome{Comment: strings.Join(r.done, "\n"), Changes: r.changes, Warnings: warnings}
	if r.changes.Len() == 0 {
		return modules.Decision{Outcome: done}, nil
	}
	predicted := modules.Outcome{Comment: strings.Join(r.predicted, "\n"), Changes: predictedChanges, Warnings: warnings}
	return decide.Pending(predicted, done, func(ctx context.Context) error { return t.save(ctx, c) })
}

func present(ctx context.Context, c *modules.Call, a presentArgs) (modules.Decision, error) {
	names := words([]string{a.Name})
	if len(names) == 0 {
		return modules.Decision{}, check(nil, []string{a.Name}, "")
	}
	t, err := open(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	r := report{changes: value.NewMap()}
	var warnings []string
	for _, name := range names {
		for _, address := range a.IP {
			if t.has(address, name) {
				r.say("Host %s (%s) already present", "Host %s (%s) already present", name, address)
				continue
			}
			t.add(address, name)
			r.say("Host %s (%s) would be added", "Added host %s (%s)", name, address)
			r.note("added", address, name)
		}
		for _, address := range t.addresses(name) {
			switch all, comment := t.entry(address); {
			case !slices.Contains(a.IP, address) && a.Clean:
				t.remove(address, name)
				r.say("Host %s (%s) would be removed", "Removed host %s (%s)", name, address)
				r.note("removed", address, name)
			case !slices.Contains(a.IP, address):
				warnings = append(warnings, fmt.Sprintf("Host %s also has the address %s. Add that to 'ip', or set 'clean' to remove it.", name, address))
			case a.Comment != "" && a.Comment != comment:
				t.set(address, all, a.Comment)
				r.say("Comment for %s (%s) would be added", "Set comment for host %s (%s)", address, a.Comment)
				r.note("comment_added", address, a.Comment)
			}
		}
	}
	return r.decision(c, t, r.changes, warnings)
}

func absent(ctx context.Context, c *modules.Call, a pairArgs) (modules.Decision, error) {
	t, err := open(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	r := report{changes: value.NewMap()}
	for _, name := range words([]string{a.Name}) {
		for _, address := range a.IP {
			if !t.has(address, name) {
				r.say("Host %s (%s) already absent", "Host %s (%s) already absent", name, address)
				continue
			}
			t.remove(address, name)
			r.say("Host %s (%s) needs to be removed", "Removed host %s (%s)", name, address)
			r.changes.Set("host", a.Name)
		}
	}
	return r.decision(c, t, nil, nil)
}

type onlyArgs struct {
	Name      string   `salt:"name,required" help:"The address."`
	Hostnames []string `salt:"hostnames,required" help:"Its names, in order. An empty list removes the address."`
}

func (a onlyArgs) Validate() error { return check([]string{a.Name}, words(a.Hostnames), "") }

func only(ctx context.Context, c *modules.Call, a onlyArgs) (modules.Decision, error) {
	t, err := open(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	names, comment := t.entry(a.Name)
	old, wanted := strings.Join(names, " "), strings.Join(words(a.Hostnames), " ")
	if old == wanted {
		return decide.Settled(`IP address %s already set to "%s"`, a.Name, wanted)
	}
	t.set(a.Name, words(a.Hostnames), comment)
	r := report{changes: modules.MapOf(a.Name, modules.MapOf("old", old, "new", wanted))}
	r.say(`Would change %s from "%s" to "%s"`, `successfully changed %s from "%s" to "%s"`, a.Name, old, wanted)
	return r.decision(c, t, nil, nil)
}
