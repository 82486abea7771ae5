package user

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

type absentArgs struct {
	nameArgs
	Purge bool `salt:"purge,alias=remove" help:"Also remove the home directory and the mail spool."`
	Force bool `salt:"force" help:"Remove the user even while it is logged in."`
}

func absent(ctx context.Context, c *modules.Call, a absentArgs) (modules.Decision, error) {
	u, err := find(ctx, c, a.Name, platform.Probe)
	if err != nil {
		return modules.Decision{}, err
	}
	if u == nil {
		return decide.Settled("User %s is not present", a.Name)
	}
	if _, err := account.DriverOf(ctx, c); err != nil {
		return modules.Decision{}, err
	}
	remove := func(ctx context.Context) (modules.Outcome, error) { return a.remove(ctx, c, u) }
	return modules.Decision{Outcome: decide.Outcome(nil, "User %s set for removal", a.Name), Act: remove, Keeps: a.keeps(u)}, nil
}

func (a absentArgs) keeps(u *user) []modules.Thing {
	things := []modules.Thing{account.UserThing(a.Name, "")}
	if a.Purge {
		things = append(things, modules.CannotUndo("the removal of the home folder "+u.Home+" and of the mail of "+a.Name))
	}
	return things
}

func (a absentArgs) remove(ctx context.Context, c *modules.Call, u *user) (modules.Outcome, error) {
	driver, err := account.DriverOf(ctx, c)
	if err != nil {
		return modules.Outcome{}, err
	}
	probes := []modules.Probe{hostfile.Passwd.Probe(a.Name)}
	for _, group := range u.groups.All() {
		probes = append(probes, hostfile.Groups.Probe(group))
	}
	script := driver.RemoveUser(u.User, account.Removal{Purge: a.Purge, Force: a.Force})
	out, err := c.Host.Act(ctx, modules.Action{Name: "userdel", Script: script, Then: probes, Keeps: a.keeps(u)})
	if err != nil {
		return modules.Outcome{}, err
	}
	changes := value.NewMap()
	for _, name := range u.groups.All() {
		group, err := account.FindGroup(ctx, c, name)
		if err != nil {
			return modules.Outcome{}, err
		}
		if group == nil {
			changes.Set(name+" group", "removed")
		}
	}
	// userdel also fails when it removed the user but not the home directory.
	left, err := account.FindUser(ctx, c, a.Name)
	if err == nil && left == nil {
		changes.Set(a.Name, "removed")
	}
	done := decide.Outcome(changes, "Removed user %s", a.Name)
	switch {
	case err != nil:
	case out.Err() != nil:
		err = fmt.Errorf("Failed to remove user %s: %w", a.Name, out.Err())
	case left != nil:
		err = fmt.Errorf("Failed to remove user %s: the host's tools reported no error, but it still knows the user", a.Name)
	}
	return done, err
}
