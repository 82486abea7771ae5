package user

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

type absentArgs struct {
	nameArgs
	Purge bool `salt:"purge,alias=remove" help:"Also remove the home directory and the mail spool."`
	Force bool `salt:"force" help:"Remove the user even while it is logged in."`
}

func absent(ctx context.Context, c *modules.Call, a absentArgs) (modules.Decision, error) {
	u, err := find(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	if u == nil {
		return decide.Settled("User %s is not present", a.Name)
	}
	remove := func(ctx context.Context) (modules.Outcome, error) { return a.remove(ctx, c, u) }
	return modules.Decision{Outcome: decide.Outcome(nil, "User %s set for removal", a.Name), Act: remove}, nil
}

func (a absentArgs) remove(ctx context.Context, c *modules.Call, u *user) (modules.Outcome, error) {
	var options []string
	if a.Purge {
		options = append(options, "-r")
	}
	if a.Force {
		options = append(options, "-f")
	}
	probes := []modules.Probe{hostfile.Passwd.Probe(a.Name)}
	for _, group := range u.groups.All() {
		probes = append(probes, hostfile.Groups.Probe(group))
	}
	out, err := c.Host.Act(ctx, modules.Action{Name: "userdel", Script: account.Command("userdel", a.Name, options...), Then: probes})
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
		err = fmt.Errorf("userdel succeeded, but the host still knows user %s", a.Name)
	}
	return done, err
}
