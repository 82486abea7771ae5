package group

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

type presentArgs struct {
	addArgs
	AddUsers []string `salt:"addusers" help:"Users that must be members."`
	DelUsers []string `salt:"delusers" help:"Users that must not be members."`
	Members  []string `salt:"members" help:"All the members: others are removed. Not with addusers or delusers."`
}

func (a *presentArgs) Validate() error {
	a.AddUsers, a.DelUsers, a.Members = account.Names(a.AddUsers...), account.Names(a.DelUsers...), account.Names(a.Members...)
	switch {
	case a.Members != nil && (a.AddUsers != nil || a.DelUsers != nil):
		return errors.New("give members, or addusers and delusers, but not both")
	case len(account.Without(a.AddUsers, a.DelUsers)) < len(a.AddUsers):
		return errors.New("a user cannot be in both addusers and delusers")
	}
	return errors.Join(a.addArgs.Validate(), account.CheckNames("user", slices.Concat(a.AddUsers, a.DelUsers, a.Members)...))
}

// differences is what a group lacks.
type differences struct {
	gid, members   bool
	missing, extra []string
}

func (a presentArgs) compare(group *account.Group) differences {
	return differences{
		gid:     a.GID != nil && *a.GID != group.GID,
		members: a.Members != nil && len(account.Without(a.Members, group.Members))+len(account.Without(group.Members, a.Members)) > 0,
		missing: account.Without(a.AddUsers, group.Members),
		extra:   account.Without(group.Members, account.Without(group.Members, a.DelUsers)),
	}
}

// describe returns differences under Salt's keys.
func (a presentArgs) describe(lacks differences) *modules.Map {
	wanted := value.NewMap()
	if lacks.gid {
		wanted.Set("gid", *a.GID)
	}
	if lacks.members {
		wanted.Set("members", value.Strings(a.Members))
	}
	if len(lacks.missing) > 0 {
		wanted.Set("addusers", value.Strings(lacks.missing))
	}
	if len(lacks.extra) > 0 {
		wanted.Set("delusers", value.Strings(lacks.extra))
	}
	return wanted
}

func (a presentArgs) mend(lacks differences) edit {
	return func(d account.Driver) (script string, err error) {
		if lacks.gid {
			if script, err = d.RenumberGroup(a.Name, a.id()); err != nil {
				return "", err
			}
		}
		if lacks.members {
			script += d.SetMembers(a.Name, a.Members)
		}
		for _, user := range lacks.missing {
			script += d.AddMember(a.Name, user)
		}
		for _, user := range lacks.extra {
			script += d.RemoveMember(a.Name, user)
		}
		return script, nil
	}
}

func (a presentArgs) add(d account.Driver) (string, error) {
	script, err := d.AddGroup(a.Name, a.id(), a.System)
	if members := slices.Concat(a.Members, a.AddUsers); len(members) > 0 {
		script += d.SetMembers(a.Name, members)
	}
	return script, err
}

func present(ctx context.Context, c *modules.Call, a presentArgs) (modules.Decision, error) {
	group, err := find(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	if group == nil {
		return a.create(ctx, c)
	}
	lacks := a.compare(group)
	wanted := a.describe(lacks)
	if wanted.Len() == 0 {
		return decide.Settled("Group %s is present and up to date", a.Name)
	}
	action, err := a.mend(lacks).prepare(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	comment := "The following group attributes are set to be changed:\n"
	for key, v := range wanted.All() {
		comment += fmt.Sprintf("%s: %s\n", key, value.Str(v))
	}
	return modules.Decision{Outcome: modules.Outcome{Comment: comment}, Act: func(ctx context.Context) (modules.Outcome, error) {
		if _, failed, err := a.apply(ctx, c, action); err != nil {
			return modules.Outcome{Changes: failed}, fmt.Errorf("Some changes could not be applied to group %s: %w", a.Name, err)
		}
		return modules.Outcome{Comment: comment, Changes: modules.MapOf("Final", "All changes applied successfully")}, nil
	}}, nil
}

func (a presentArgs) create(ctx context.Context, c *modules.Call) (modules.Decision, error) {
	// In a test run, an earlier state may be about to free the number.
	if a.GID != nil && !a.NonUnique && !c.Test {
		holder, err := account.GroupWithID(ctx, c, strconv.Itoa(*a.GID))
		if err != nil {
			return modules.Decision{}, err
		}
		if holder != nil {
			return modules.Decision{}, fmt.Errorf("Group %s is not present but gid %d is already taken by group %s", a.Name, *a.GID, holder.Name)
		}
	}
	action, err := edit(a.add).prepare(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	return modules.Decision{Outcome: decide.Outcome(nil, "Group %s set to be added", a.Name), Act: func(ctx context.Context) (modules.Outcome, error) {
		switch group, failed, err := a.apply(ctx, c, action); {
		case err == nil:
			return decide.Outcome(info(group), "New group %s created", a.Name), nil
		case group == nil:
			return modules.Outcome{}, fmt.Errorf("Failed to create new group %s: %w", a.Name, err)
		default:
			return modules.Outcome{Changes: failed}, fmt.Errorf("Group %s has been created but, some changes could not be applied: %w", a.Name, err)
		}
	}}, nil
}

// apply runs an action and looks at the group again. If that still differs, failed is Salt's changes for it.
func (a presentArgs) apply(ctx context.Context, c *modules.Call, action modules.Action) (group *account.Group, failed *modules.Map, err error) {
	out, err := c.Host.Act(ctx, action)
	if err != nil {
		return nil, nil, err
	}
	if group, err = account.FindGroup(ctx, c, a.Name); err != nil {
		return nil, nil, err
	}
	if group != nil {
		left := a.describe(a.compare(group))
		if left.Len() == 0 {
			return group, nil, nil
		}
		failed = modules.MapOf("Failed", left)
	}
	if err = out.Err(); err == nil {
		err = errors.New("the host does not show the change")
	}
	return group, failed, err
}

func absent(ctx context.Context, c *modules.Call, a nameArgs) (modules.Decision, error) {
	group, err := find(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	if group == nil {
		return decide.Settled("Group not present")
	}
	action, err := removal(a.Name).prepare(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	predicted := decide.Outcome(nil, "Group %s is set for removal", a.Name)
	return decide.Pending(predicted, decide.Outcome(modules.MapOf(a.Name, ""), "Removed group %s", a.Name), func(ctx context.Context) error {
		if err := c.Do(ctx, action); err != nil {
			return fmt.Errorf("Failed to remove group %s: %w", a.Name, err)
		}
		return nil
	})
}
