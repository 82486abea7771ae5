// Package group manages local groups and their members, with the shadow utilities.
package group

import (
	"context"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// Register adds the group functions and states.
func Register(r *modules.Registry) {
	registerFunctions(r)
	modules.AddState(r, modules.State[presentArgs]{Name: "group.present", Help: "Makes sure that a group exists, with these members.", Decide: present})
	modules.AddState(r, modules.State[nameArgs]{Name: "group.absent", Help: "Makes sure that a group does not exist.", Decide: absent})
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

func (a addArgs) gidOptions() []string {
	switch {
	case a.GID == nil:
		return nil
	case a.NonUnique:
		return []string{"-o", "-g", strconv.Itoa(*a.GID)}
	}
	return []string{"-g", strconv.Itoa(*a.GID)}
}

func (a addArgs) addCommand() string {
	options := a.gidOptions()
	if a.System {
		options = append(options, "-r")
	}
	return account.Command("groupadd", a.Name, options...)
}

func setMembers(name string, members []string) string {
	return account.Command("gpasswd", name, "-M", strings.Join(members, ","))
}

// eachMember returns sh that adds (-a) or removes (-d) users.
func eachMember(name, option string, users []string) string {
	var script strings.Builder
	for _, user := range users {
		script.WriteString(account.Command("gpasswd", name, option, user))
	}
	return script.String()
}

func change(name, script string) modules.Action {
	return modules.Action{Name: "group", Script: script, Then: []modules.Probe{hostfile.Groups.Probe(name)}}
}

// info is a group as Salt's group.info gives it.
func info(group *account.Group) *modules.Map {
	if group == nil {
		return value.NewMap()
	}
	return modules.MapOf("name", group.Name, "passwd", group.Passwd, "gid", group.GID, "members", value.Strings(group.Members))
}

func remove(ctx context.Context, c *modules.Call, name string) error {
	if err := account.CheckNames("group", name); err != nil {
		return err
	}
	return c.Do(ctx, change(name, account.Command("groupdel", name)))
}
