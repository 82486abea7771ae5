package user

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// resolvedArgs is a state's arguments, checked against the groups that the host has:
// Groups includes the optional ones that exist, and GID is what usergroup implies.
type resolvedArgs struct {
	presentArgs
	primary *account.Group // nil if GID is empty or unknown
}

func (a presentArgs) probes() []modules.Probe {
	probes := append(account.UserProbes(a.Name), platform.Probe)
	for _, group := range slices.Concat([]string{a.Name, a.GID}, a.Groups, a.OptionalGroups) {
		if group != "" {
			probes = append(probes, hostfile.Groups.Probe(group))
		}
	}
	if a.needsShadow() {
		probes = append(probes, hostfile.Shadow.Probe(a.Name))
	}
	if a.CreateHome && a.Home != "" {
		probes = append(probes, hostfile.Stat(a.Home))
	} else if a.CreateHome {
		probes = append(probes, hostfile.Stat("/home/"+a.Name)) // a guess, which saves a round trip
	}
	return probes
}

func (a presentArgs) findUser(ctx context.Context, c *modules.Call) (*user, error) {
	u, err := find(ctx, c, a.Name, a.probes()...)
	if err != nil || u == nil || !a.needsShadow() {
		return u, err
	}
	if u.shadow, err = readShadow(ctx, c, a.Name); err == nil && u.shadow.name == "" {
		err = fmt.Errorf("User %s has no entry in /etc/shadow: only a local user has a password that can be managed", a.Name)
	}
	return u, err
}

// resolve returns the user, or nil, and what is wanted of it.
func (a presentArgs) resolve(ctx context.Context, c *modules.Call) (resolvedArgs, *user, error) {
	s := resolvedArgs{presentArgs: a}
	u, err := a.findUser(ctx, c)
	if err != nil {
		return s, nil, err
	}
	exists := map[string]bool{}
	for _, name := range slices.Concat([]string{a.Name}, a.Groups, a.OptionalGroups) {
		group, err := account.FindGroup(ctx, c, name)
		if err != nil {
			return s, nil, err
		}
		exists[name] = group != nil || decide.Promised(c, "group.present", "name", name)
	}
	if missing := slices.DeleteFunc(slices.Clone(a.Groups), func(name string) bool { return exists[name] }); len(missing) > 0 {
		return s, nil, decide.NotReady(fmt.Errorf("The following group(s) are not present: %s", strings.Join(missing, ",")))
	}
	for _, name := range a.OptionalGroups {
		if exists[name] && !slices.Contains(s.Groups, name) {
			s.Groups = append(slices.Clip(s.Groups), name)
		}
	}
	ownGroup := u == nil && slices.Contains(s.Groups, a.Name)
	if a.UserGroup != nil {
		ownGroup = *a.UserGroup
	}
	if s.GID == "" && ownGroup && exists[a.Name] {
		s.GID = a.Name
		s.primary, err = account.FindGroup(ctx, c, a.Name)
	} else if s.GID != "" {
		s.primary, err = account.ResolveGroup(ctx, c, s.GID)
	}
	return s, u, err
}

func present(ctx context.Context, c *modules.Call, a presentArgs) (modules.Decision, error) {
	s, u, err := a.resolve(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	if u == nil {
		script, err := s.addScript(ctx, c)
		if err != nil {
			return modules.Decision{}, err
		}
		create := func(ctx context.Context) (modules.Outcome, error) { return s.create(ctx, c, script) }
		return modules.Decision{Outcome: decide.Outcome(nil, "User %s set to be added", a.Name), Act: create, Keeps: s.keeps(nil)}, nil
	}
	r, err := s.compare(ctx, c, u)
	if err != nil {
		return modules.Decision{}, err
	}
	if r.wanted.Len() == 0 {
		return decide.Settled("User %s is present and up to date", a.Name)
	}
	if err := s.checkIDChanges(u, r); err != nil {
		return modules.Decision{}, err
	}
	if _, err := r.script(ctx, c); err != nil {
		return modules.Decision{}, err
	}
	predicted := "The following user attributes are set to be changed:\n"
	for key, v := range r.wanted.All() {
		predicted += fmt.Sprintf("%s: %s\n", key, value.Str(v))
	}
	return modules.Decision{Outcome: modules.Outcome{Comment: predicted}, Keeps: s.keeps(u.User), Act: func(ctx context.Context) (modules.Outcome, error) {
		after, err := s.applyRepair(ctx, c, r)
		if after == nil {
			return modules.Outcome{}, err
		}
		done := decide.Outcome(changesBetween(u, after), "Updated user %s", a.Name)
		if home, made := r.wanted.Get(missingHome); made && err == nil {
			done.Comment += fmt.Sprintf(", and made %s", home)
			// Salt has no key for this, but a state that did something must have changes.
			if done.Changes.Len() == 0 {
				done.Changes.Set("home", home)
			}
		}
		return done, err
	}}, nil
}

// keeps takes the user as it is, or nil.
func (s resolvedArgs) keeps(u *account.User) []modules.Thing {
	home := s.Home
	switch {
	case !s.CreateHome:
		home = ""
	case home == "" && u != nil:
		home = u.Home
	case home == "":
		home = "~" + s.Name
	}
	return []modules.Thing{account.UserThing(s.Name, home)}
}

func changesBetween(before, after *user) *modules.Map {
	changes := value.NewMap()
	for _, pair := range [][2]*modules.Map{{before.info(), after.info()}, {before.shadow.info(), after.shadow.info()}} {
		for key, v := range pair[1].All() {
			if old, _ := pair[0].Get(key); !value.Equal(old, v) {
				changes.Set(key, v)
			}
		}
	}
	if changes.Has("passwd") {
		changes.Set("passwd", redacted)
	}
	return changes
}
