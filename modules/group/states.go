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

// differences returns what a group lacks, under Salt's keys, and the script that mends it.
func (a presentArgs) differences(group *account.Group) (wanted *modules.Map, script string) {
	wanted = value.NewMap()
	if a.GID != nil && *a.GID != group.GID {
		wanted.Set("gid", *a.GID)
		script += account.Command("groupmod", a.Name, a.gidOptions()...)
	}
	if a.Members != nil && len(account.Without(a.Members, group.Members))+len(account.Without(group.Members, a.Members)) > 0 {
		wanted.Set("members", value.Strings(a.Members))
		script += setMembers(a.Name, a.Members)
	}
	if missing := account.Without(a.AddUsers, group.Members); len(missing) > 0 {
		wanted.Set("addusers", value.Strings(missing))
		script += eachMember(a.Name, "-a", missing)
	}
	if extra := account.Without(group.Members, account.Without(group.Members, a.DelUsers)); len(extra) > 0 {
		wanted.Set("delusers", value.Strings(extra))
		script += eachMember(a.Name, "-d", extra)
	}
	return wanted, script
}

func present(ctx context.Context, c *modules.Call, a presentArgs) (modules.Decision, error) {
	group, err := account.FindGroup(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	if group == nil {
		return a.create(ctx, c)
	}
	wanted, script := a.differences(group)
	if wanted.Len() == 0 {
		return decide.Settled("Group %s is present and up to date", a.Name)
	}
	comment := "The following group attributes are set to be changed:\n"
	for key, v := range wanted.All() {
		comment += fmt.Sprintf("%s: %s\n", key, value.Str(v))
	}
	return modules.Decision{Outcome: modules.Outcome{Comment: comment}, Act: func(ctx context.Context) (modules.Outcome, error) {
		if _, failed, err := a.apply(ctx, c, script); err != nil {
			return modules.Outcome{Changes: failed}, fmt.Errorf("%sSome changes could not be applied: %w", comment, err)
		}
		return modules.Outcome{Comment: comment, Changes: modules.MapOf("Final", "All changes applied successfully")}, nil
	}}, nil
}

func (a presentArgs) create(ctx context.Context, c *modules.Call) (modules.Decision, error) {
	// In a test run, an earlier state may be about to free the number.
	if a.GID != nil && !a.NonUnique && !c.Test {
		holder, err := account.ResolveGroup(ctx, c, strconv.Itoa(*a.GID))
		if err != nil {
			return modules.Decision{}, err
		}
		if holder != nil {
			return modules.Decision{}, fmt.Errorf("Group %s is not present but gid %d is already taken by group %s", a.Name, *a.GID, holder.Name)
		}
	}
	script := a.addCommand()
	if members := slices.Concat(a.Members, a.AddUsers); len(members) > 0 {
		script += setMembers(a.Name, members)
	}
	return modules.Decision{Outcome: decide.Outcome(nil, "Group %s set to be added", a.Name), Act: func(ctx context.Context) (modules.Outcome, error) {
		switch group, failed, err := a.apply(ctx, c, script); {
		case err == nil:
			return decide.Outcome(info(group), "New group %s created", a.Name), nil
		case group == nil:
			return modules.Outcome{}, fmt.Errorf("Failed to create new group %s: %w", a.Name, err)
		default:
			return modules.Outcome{Changes: failed}, fmt.Errorf("Group %s has been created but, some changes could not be applied: %w", a.Name, err)
		}
	}}, nil
}

// apply runs a script and looks at the group again. If that still differs, failed is Salt's changes for it.
func (a presentArgs) apply(ctx context.Context, c *modules.Call, script string) (group *account.Group, failed *modules.Map, err error) {
	out, err := c.Host.Act(ctx, change(a.Name, script))
	if err != nil {
		return nil, nil, err
	}
	if group, err = account.FindGroup(ctx, c, a.Name); err != nil {
		return nil, nil, err
	}
	if group != nil {
		left, _ := a.differences(group)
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
	group, err := account.FindGroup(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	if group == nil {
		return decide.Settled("Group not present")
	}
	predicted := decide.Outcome(nil, "Group %s is set for removal", a.Name)
	return decide.Pending(predicted, decide.Outcome(modules.MapOf(a.Name, ""), "Removed group %s", a.Name), func(ctx context.Context) error {
		if err := remove(ctx, c, a.Name); err != nil {
			return fmt.Errorf("Failed to remove group %s: %w", a.Name, err)
		}
		return nil
	})
}
