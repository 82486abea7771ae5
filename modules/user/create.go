package user

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

func (a addArgs) uid() account.ID { return account.ID{Number: a.UID, Shared: !a.Unique} }

func (s resolvedArgs) primaryRef() account.GroupRef {
	if s.primary == nil {
		return account.GroupRef{Name: s.GID}
	}
	return account.GroupRef{Name: s.primary.Name, GID: &s.primary.GID}
}

// groupRefs looks up the numbers of those groups whose names could be taken for numbers.
func groupRefs(ctx context.Context, c *modules.Call, names []string) ([]account.GroupRef, error) {
	refs := make([]account.GroupRef, len(names))
	for i, name := range names {
		if refs[i].Name = name; !hostfile.IsNumber(name) {
			continue
		}
		group, err := account.FindGroup(ctx, c, name)
		if err != nil {
			return nil, err
		}
		if group != nil {
			refs[i].GID = &group.GID
		}
	}
	return refs, nil
}

// addScript returns sh that adds the user, or why the host cannot.
func (s resolvedArgs) addScript(ctx context.Context, c *modules.Call) (string, error) {
	driver, err := account.DriverOf(ctx, c)
	if err != nil {
		return "", err
	}
	listed := s.Groups
	// Salt's user.add lists the user in its primary group only along with other groups.
	if len(account.Without(listed, []string{s.primaryRef().Name})) == 0 {
		listed = nil
	}
	groups, err := groupRefs(ctx, c, listed)
	if err != nil {
		return "", err
	}
	script, err := driver.AddUser(account.NewUser{
		Name: s.Name, UID: s.uid(), Primary: s.primaryRef(), OwnGroup: s.UserGroup, Groups: groups,
		Home: s.Home, Shell: s.Shell, GECOS: s.gecosOver(gecos{}).String(), CreateHome: s.CreateHome, System: s.System, NoLogInit: s.NoLogInit,
	})
	ageing := account.Ageing{}
	for i, p := range s.periods() {
		if p.days != nil {
			ageing[account.Period(i)] = *p.days
		}
	}
	return driver.CheckAgeing(ageing) + script, err
}

// create adds the user, and then mends what the host's tools do not set at first.
func (s resolvedArgs) create(ctx context.Context, c *modules.Call, script string) (modules.Outcome, error) {
	ctx, err := modules.Keep(ctx, s.keeps(nil)...)
	if err != nil {
		return modules.Outcome{}, err
	}
	if err := c.Do(ctx, modules.Action{Name: "useradd", Script: script, Then: s.probes()}); err != nil {
		return modules.Outcome{}, fmt.Errorf("Failed to create new user %s: %w", s.Name, err)
	}
	u, err := s.findUser(ctx, c)
	if u == nil {
		if err == nil {
			err = fmt.Errorf("Failed to create new user %s: the host's tools reported no error, but it does not know the user", s.Name)
		}
		return modules.Outcome{}, err
	}
	done := decide.Outcome(u.info(), "New user %s created", s.Name)
	if !s.CreateHome {
		done.Changes.Set("home", "")
	}
	if err != nil {
		return done, err
	}
	// The host's defaults may have added groups, and a new user's password is always set.
	s.RemoveGroups, s.EnforcePassword = false, true
	r, err := s.compare(ctx, c, u)
	if err == nil && r.wanted.Len() > 0 {
		_, err = s.applyRepair(ctx, c, r)
	}
	if err != nil {
		return done, fmt.Errorf("User %s created, but: %w", s.Name, err)
	}
	s.reportShadow(done.Changes)
	return done, nil
}

// reportShadow adds the keys that Salt reports for a new user.
func (a shadowArgs) reportShadow(changes *modules.Map) {
	if a.EmptyPassword {
		changes.Set("password", "")
	} else if a.Password != "" {
		changes.Set("password", redacted)
	}
	for _, p := range a.periods() {
		if p.days != nil && (*p.days != 0 || p.key == "date") {
			changes.Set(p.key, *p.days)
		}
	}
}
