package user

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// missingHome is Salt's key for a home directory that must be made.
const missingHome = "homeDoesNotExist"

// repair is what an existing user lacks, and how to mend it.
type repair struct {
	wanted   *modules.Map // under the keys of Salt's prediction
	user     *account.User
	change   account.UserChange
	password passwordRepair
	makeHome string // sh
}

// compare finds the repair for a user.
func (s resolvedArgs) compare(ctx context.Context, c *modules.Call, u *user) (repair, error) {
	r := repair{wanted: value.NewMap(), user: u.User}
	uid, gid := u.UID, u.GID
	if s.UID != nil && *s.UID != u.UID {
		uid, r.change.UID = *s.UID, s.uid()
		r.wanted.Set("uid", uid)
	}
	primary := u.groups.Primary
	if s.primaryDiffers(u) {
		r.change.Primary = s.primaryRef()
		if primary = r.change.Primary.Name; s.primary != nil {
			gid = s.primary.GID
		}
		r.wanted.Set("gid", s.GID)
	}
	if local, differs := s.localGroups(u, primary); differs {
		refs, err := groupRefs(ctx, c, local)
		if err != nil {
			return r, err
		}
		r.change.Groups = &account.GroupsChange{Old: u.groups.Local, New: refs}
		r.wanted.Set("groups", value.Strings(account.Membership{Local: account.Without(local, []string{primary})}.All()))
	}
	s.compareTexts(&r)
	if s.needsShadow() {
		r.password = s.comparePassword(r.wanted, u.shadow)
	}
	if home := cmp.Or(s.Home, u.Home); s.CreateHome && home != "" {
		info, err := hostfile.Lookup(ctx, c, home)
		if err != nil {
			return r, err
		}
		if !info.Exists() {
			r.wanted.Set(missingHome, home)
			r.makeHome = "umask 022\n" + hostfile.MakeDirs(hostfile.Parent(home), hostfile.Owner{}, "") +
				hostfile.MakeDirs(home, hostfile.OwnerByID(uid, gid), "0755")
		}
	}
	return r, nil
}

func (s resolvedArgs) primaryDiffers(u *user) bool {
	if s.primary != nil {
		return s.primary.GID != u.GID
	}
	return s.GID != "" && s.GID != strconv.Itoa(u.GID)
}

// compareTexts adds the home, the shell and the comment field to a repair.
func (a addArgs) compareTexts(r *repair) {
	if a.Home != "" && a.Home != r.user.Home {
		r.change.Home = a.Home
		r.wanted.Set("home", a.Home)
	}
	if a.Shell != "" && a.Shell != r.user.Shell {
		r.change.Shell = a.Shell
		r.wanted.Set("shell", a.Shell)
	}
	old := parseGECOS(r.user.GECOS)
	if fields := a.gecosOver(old); fields != old {
		r.change.GECOS = new(fields.String())
		for i, field := range fields {
			if field != old[i] {
				r.wanted.Set(gecosKeys[i], field)
			}
		}
	}
}

// script returns sh that makes the repair, or why the host cannot.
func (r repair) script(ctx context.Context, c *modules.Call) (string, error) {
	driver, err := account.DriverOf(ctx, c)
	if err != nil {
		return "", err
	}
	script, err := driver.ChangeUser(r.user, r.change)
	return driver.CheckAgeing(r.password.ageing) + script + r.password.script(driver, r.user.Name) + r.makeHome, err
}

// localGroups returns the groups of /etc/group that should list the user. Like
// Salt, it leaves alone the primary group and the one with the user's name.
func (s resolvedArgs) localGroups(u *user, primary string) (local []string, differs bool) {
	local = slices.Clone(u.groups.Local)
	if s.RemoveGroups && s.Groups != nil {
		extra := account.Without(local, append([]string{primary, u.Name}, s.Groups...))
		local, differs = account.Without(local, extra), len(extra) > 0
	}
	missing := account.Without(s.Groups, slices.Concat(local, u.groups.Remote, []string{primary}))
	return append(local, missing...), differs || len(missing) > 0
}

// checkIDChanges refuses a change of number that allow_uid_change or allow_gid_change does not allow.
func (s resolvedArgs) checkIDChanges(u *user, r repair) error {
	var faults []error
	for _, id := range []struct {
		key     string
		old     int
		allowed bool
	}{{"uid", u.UID, s.AllowUIDChange}, {"gid", u.GID, s.AllowGIDChange}} {
		if wanted, changes := r.wanted.Get(id.key); changes && !id.allowed {
			faults = append(faults, fmt.Errorf("Changing %[1]s (%[2]d -> %[3]v) not permitted: set allow_%[1]s_change to True. Files outside the home directory keep their owner.", id.key, id.old, wanted))
		}
	}
	return errors.Join(faults...)
}

// applyRepair runs a repair, and returns the user as it is afterwards, also with an error if that is known.
func (s resolvedArgs) applyRepair(ctx context.Context, c *modules.Call, r repair) (*user, error) {
	script, err := r.script(ctx, c)
	if err != nil {
		return nil, err
	}
	action := modules.Action{Name: "usermod", Script: script, Then: s.probes()}
	if r.password.setsHash {
		action.Stdin = s.passwordInput(s.Name)
	}
	out, err := c.Host.Act(ctx, action)
	if err != nil {
		return nil, err
	}
	after, err := s.findUser(ctx, c)
	if err != nil {
		return nil, err
	}
	if after == nil {
		return nil, fmt.Errorf("User '%s' does not exist", s.Name)
	}
	left, err := s.compare(ctx, c, after)
	if err == nil && left.wanted.Len() > 0 {
		err = errors.Join(fmt.Errorf("These values could not be changed: %s", left.wanted), out.Err())
	}
	return after, err
}
