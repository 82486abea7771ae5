package user

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

func registerFunctions(r *modules.Registry) {
	registerQueries(r)
	registerSetters(r)
	lookup.Add(r, modules.Function[addArgs]{Name: "user.add", Help: "Adds a user.", Ignores: []string{"loginclass"}},
		func(ctx context.Context, c *modules.Call, a addArgs) (modules.Value, error) {
			s, _, err := presentArgs{addArgs: a}.resolve(ctx, c)
			if err != nil {
				return nil, err
			}
			script, err := s.addScript(ctx, c)
			if err == nil {
				_, err = s.create(ctx, c, script)
			}
			return true, err
		})
	lookup.Add(r, modules.Function[absentArgs]{Name: "user.delete", Help: "Removes a user."},
		func(ctx context.Context, c *modules.Call, a absentArgs) (modules.Value, error) {
			u, err := mustFind(ctx, c, a.Name)
			if err == nil {
				_, err = a.remove(ctx, c, u)
			}
			return true, err
		})
}

func registerQueries(r *modules.Registry) {
	lookup.Add(r, modules.Function[nameArgs]{Name: "user.info", Help: "Returns a user's uid, gid, groups, home, shell and comment fields, or {} if there is no such user."},
		func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
			u, err := find(ctx, c, a.Name)
			return u.info(), err
		})
	lookup.Add(r, modules.Function[nameArgs]{Name: "user.list_groups", Help: "Returns the names of a user's groups, sorted."},
		func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
			u, err := find(ctx, c, a.Name)
			if u == nil {
				return value.NewList(), err
			}
			return value.Strings(u.groups.All()), err
		})
	lookup.Add(r, modules.Function[nameArgs]{Name: "user.primary_group", Help: "Returns the name of a user's primary group, or \"\" if there is no such user."},
		func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
			u, err := find(ctx, c, a.Name)
			if u == nil {
				return "", err
			}
			return u.groups.Primary, err
		})
	lookup.Add(r, modules.Function[struct{}]{Name: "user.list_users", Help: "Returns the names of all users, sorted."},
		func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
			users, err := account.Users(ctx, c)
			var names []string
			for _, u := range users {
				names = append(names, u.Name)
			}
			slices.Sort(names)
			return value.Strings(names), err
		})
	lookup.Add(r, modules.Function[struct{}]{Name: "user.getent", Help: "Returns user.info of every user.", Ignores: []string{"refresh"}}, everyInfo)
}

func everyInfo(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
	entries, err := account.Users(ctx, c)
	if err != nil {
		return nil, err
	}
	var probes []modules.Probe
	for _, entry := range entries {
		probes = append(probes, account.UserProbes(entry.Name)...)
	}
	if _, err := c.Host.Look(ctx, probes...); err != nil {
		return nil, err
	}
	list := value.NewList()
	for _, entry := range entries {
		groups, err := account.GroupsOf(ctx, c, entry)
		if err != nil {
			return nil, err
		}
		list.Append((&user{User: entry, groups: groups}).info())
	}
	return list, nil
}

// adjust changes some properties of an existing user, as user.present would.
func adjust(ctx context.Context, c *modules.Call, name string, set func(*presentArgs)) (modules.Value, error) {
	a := presentArgs{addArgs: addArgs{nameArgs: nameArgs{name}, Unique: true}}
	set(&a)
	if err := a.Validate(); err != nil {
		return nil, err
	}
	s, u, err := a.resolve(ctx, c)
	if err != nil {
		return nil, err
	}
	if u == nil {
		return nil, account.NoSuchUser(name)
	}
	r, err := s.compare(ctx, c, u)
	if err != nil || r.wanted.Len() == 0 {
		return true, err
	}
	if ctx, err = modules.Keep(ctx, s.keeps(u.User)...); err == nil {
		_, err = s.applyRepair(ctx, c, r)
	}
	return true, err
}

// setter adds a function that changes one property.
func setter[A interface{ userName() string }](r *modules.Registry, name, help string, set func(A, *presentArgs)) {
	lookup.Add(r, modules.Function[A]{Name: name, Help: help}, func(ctx context.Context, c *modules.Call, a A) (modules.Value, error) {
		return adjust(ctx, c, a.userName(), func(wanted *presentArgs) { set(a, wanted) })
	})
}

func (a nameArgs) userName() string { return a.Name }

type (
	uidArgs struct {
		nameArgs
		UID int `salt:"uid,required" help:"The new number."`
	}
	gidArgs struct {
		nameArgs
		GID string `salt:"gid,required" help:"The group, by name or number."`
	}
	shellArgs struct {
		nameArgs
		Shell string `salt:"shell,required" help:"The new login shell."`
	}
	homeArgs struct {
		nameArgs
		Home string `salt:"home,required" help:"The new home directory."`
	}
	fullNameArgs struct {
		nameArgs
		FullName string `salt:"fullname,required" help:"The new full name."`
	}
	groupsArgs struct {
		nameArgs
		Groups []string `salt:"groups,required" help:"The groups, as a list or with commas."`
		Append bool     `salt:"append" help:"Keep the user's other groups."`
	}
)

func registerSetters(r *modules.Registry) {
	setter(r, "user.chuid", "Changes a user's number.", func(a uidArgs, wanted *presentArgs) { wanted.UID = &a.UID })
	setter(r, "user.chgid", "Changes a user's primary group.", func(a gidArgs, wanted *presentArgs) { wanted.GID = a.GID })
	setter(r, "user.chshell", "Changes a user's login shell.", func(a shellArgs, wanted *presentArgs) { wanted.Shell = a.Shell })
	setter(r, "user.chhome", "Changes a user's home directory, without moving any file.", func(a homeArgs, wanted *presentArgs) { wanted.Home = a.Home })
	setter(r, "user.chfullname", "Changes a user's full name.", func(a fullNameArgs, wanted *presentArgs) { wanted.FullName = &a.FullName })
	setter(r, "user.chgroups", "Changes a user's groups.", func(a groupsArgs, wanted *presentArgs) {
		wanted.Groups, wanted.RemoveGroups = a.Groups, !a.Append
	})
}
