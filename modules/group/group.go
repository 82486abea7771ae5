// Package group manages local groups and their members.
package group

import (
	"context"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// Register adds the group functions and states.
func Register(r *modules.Registry) {
	registerFunctions(r)
	modules.AddState(r, modules.State[presentArgs]{
		Name: "group.present", Undo: "the group and its members", Decide: present,
		Help: "Makes sure that a group exists, with these members. It uses the shadow utilities (groupadd) or, without them, BusyBox (addgroup), " +
			"which refuses non_unique and a change of gid.",
	})
	modules.AddState(r, modules.State[nameArgs]{Name: "group.absent", Undo: "the group and its members", Help: "Makes sure that a group does not exist.", Decide: absent})
}

type nameArgs struct {
	Name string `salt:"name,required" help:"The group's name."`
}

type addArgs struct {
	nameArgs
	GID       *int `salt:"gid" help:"The group's number. The default is the next free one."`
	System    bool `salt:"system" help:"Take a new group's number from the range for system groups."`
	NonUnique bool `salt:"non_unique" help:"Allow a gid that another group has."`
}

func (a addArgs) Validate() error { return account.CheckNames("group", a.Name) }

func (a addArgs) id() account.ID { return account.ID{Number: a.GID, Shared: a.NonUnique} }

// find returns a group or nil. It asks in the same request what the host's tools are.
func find(ctx context.Context, c *modules.Call, name string) (*account.Group, error) {
	if _, err := c.Host.Look(ctx, hostfile.Groups.Probe(name), platform.Probe); err != nil {
		return nil, err
	}
	return account.FindGroup(ctx, c, name)
}

// info is a group as Salt's group.info gives it.
func info(group *account.Group) *modules.Map {
	if group == nil {
		return value.NewMap()
	}
	return modules.MapOf("name", group.Name, "passwd", group.Passwd, "gid", group.GID, "members", value.Strings(group.Members))
}

// edit writes the script of a change.
type edit func(account.Driver) (string, error)

// prepare returns the action for an edit, or why the host cannot make it.
func (e edit) prepare(ctx context.Context, c *modules.Call, name string) (modules.Action, error) {
	if err := account.CheckNames("group", name); err != nil {
		return modules.Action{}, err
	}
	driver, err := account.DriverOf(ctx, c)
	if err != nil {
		return modules.Action{}, err
	}
	script, err := e(driver)
	return modules.Action{Name: "group", Script: script, Then: []modules.Probe{hostfile.Groups.Probe(name)}, Keeps: []modules.Thing{account.GroupThing(name)}}, err
}

func removal(name string) edit {
	return func(d account.Driver) (string, error) { return d.RemoveGroup(name), nil }
}
