package group

import (
	"context"
	"errors"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

type gidArgs struct {
	nameArgs
	GID       int  `salt:"gid,required" help:"The new number."`
	NonUnique bool `salt:"non_unique" help:"Allow a gid that another group has."`
}

type memberArgs struct {
	nameArgs
	User string `salt:"username,required" help:"The user."`
}

func (a memberArgs) Validate() error {
	return errors.Join(account.CheckNames("group", a.Name), account.CheckNames("user", a.User))
}

type membersArgs struct {
	nameArgs
	Members []string `salt:"members_list,required" help:"The users, as a list or with commas."`
}

func registerFunctions(r *modules.Registry) {
	lookup.Add(r, modules.Function[nameArgs]{Name: "group.info", Help: "Returns a group's name, passwd, gid and members, or {} if there is no such group."},
		func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
			group, err := account.FindGroup(ctx, c, a.Name)
			return info(group), err
		})
	lookup.Add(r, modules.Function[struct{}]{Name: "group.getent", Help: "Returns group.info of every group.", Ignores: []string{"refresh"}},
		func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
			groups, err := account.Groups(ctx, c)
			list := value.NewList()
			for _, group := range groups {
				list.Append(info(group))
			}
			return list, err
		})
	lookup.Add(r, modules.Function[addArgs]{Name: "group.add", Help: "Adds a group."},
		func(ctx context.Context, c *modules.Call, a addArgs) (modules.Value, error) {
			return run(ctx, c, a.Name, func(d account.Driver) (string, error) { return d.AddGroup(a.Name, a.id(), a.System) })
		})
	lookup.Add(r, modules.Function[nameArgs]{Name: "group.delete", Help: "Removes a group."},
		func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
			return run(ctx, c, a.Name, removal(a.Name))
		})
	lookup.Add(r, modules.Function[gidArgs]{Name: "group.chgid", Help: "Changes a group's number. Files keep the old one."},
		func(ctx context.Context, c *modules.Call, a gidArgs) (modules.Value, error) {
			id := account.ID{Number: &a.GID, Shared: a.NonUnique}
			return run(ctx, c, a.Name, func(d account.Driver) (string, error) { return d.RenumberGroup(a.Name, id) })
		})
	lookup.Add(r, modules.Function[memberArgs]{Name: "group.adduser", Help: "Adds a user to a group."},
		func(ctx context.Context, c *modules.Call, a memberArgs) (modules.Value, error) {
			return run(ctx, c, a.Name, func(d account.Driver) (string, error) { return d.AddMember(a.Name, a.User), nil })
		})
	lookup.Add(r, modules.Function[memberArgs]{Name: "group.deluser", Help: "Removes a user from a group, if it is a member."},
		func(ctx context.Context, c *modules.Call, a memberArgs) (modules.Value, error) {
			group, err := find(ctx, c, a.Name)
			if err != nil || group == nil || !slices.Contains(group.Members, a.User) {
				return true, err
			}
			return run(ctx, c, a.Name, func(d account.Driver) (string, error) { return d.RemoveMember(a.Name, a.User), nil })
		})
	lookup.Add(r, modules.Function[membersArgs]{Name: "group.members", Help: "Replaces a group's members."},
		func(ctx context.Context, c *modules.Call, a membersArgs) (modules.Value, error) {
			members := account.Names(a.Members...)
			if err := account.CheckNames("user", members...); err != nil {
				return nil, err
			}
			return run(ctx, c, a.Name, func(d account.Driver) (string, error) { return d.SetMembers(a.Name, members), nil })
		})
}

// run makes an edit for a function.
func run(ctx context.Context, c *modules.Call, name string, e edit) (modules.Value, error) {
	action, err := e.prepare(ctx, c, name)
	if err != nil {
		return nil, err
	}
	return true, c.Do(ctx, action)
}
