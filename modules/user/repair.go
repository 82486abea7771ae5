package user

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// missingHome is Salt's key for a home directory that must be made.
const missingHome = "homeDoesNotExist"

// repair is what an existing user lacks, and how to mend it.
type repair struct {
	wanted       *modules.Map // under the keys of Salt's prediction
	script       string
	setsPassword bool
}

// compare finds the repair for a user.
func (s resolvedArgs) compare(ctx context.Context, c *modules.Call, u *user) (repair, error) {
	r := repair{wanted: value.NewMap()}
	var options []string
	set := func(key string, v modules.Value, option ...string) {
		r.wanted.Set(key, v)
		options = append(options, option...)
	}
	uid, gid := u.UID, strconv.Itoa(u.GID)
	if s.UID != nil && *s.UID != u.UID {
		uid = *s.UID
		set("uid", uid, s.uidOptions()...)
	}
	primary := u.groups.Primary
	if s.GID != "" && s.GID != gid && (s.primary == nil || s.primary.GID != u.GID) {
		gid, primary = s.GID, s.GID
		if s.primary != nil {
			primary = s.primary.Name
		}
		set("gid", s.GID, "-g", s.GID)
	}
	if local, differs := s.localGroups(u, primary); differs {
		shown := account.Membership{Local: account.Without(local, []string{primary})}.All()
		set("groups", value.Strings(shown), "-G", strings.Join(local, ","))
	}
	home := u.Home
	if s.Home != "" && s.Home != home {
		home = s.Home
		set("home", home, "-d", home)
	}
	if s.Shell != "" && s.Shell != u.Shell {
		set("shell", s.Shell, "-s", s.Shell)
	}
	old := parseGECOS(u.GECOS)
	if fields := s.gecosOver(old); fields != old {
		options = append(options, "-c", fields.String())
		for i, field := range fields {
			if field != old[i] {
				set(gecosKeys[i], field)
			}
		}
	}
	if s.needsShadow() {
		s.addShadowRepairs(&r, u.Name, u.shadow)
	}
	if options != nil {
		r.script = account.Command("usermod", u.Name, options...) + r.script
	}
	if s.CreateHome && home != "" {
		info, err := hostfile.Lookup(ctx, c, home)
		if err != nil {
			return r, err
		}
		if !info.Exists() {
			r.wanted.Set(missingHome, home)
			r.script += "umask 022\n" + hostfile.MakeDirs(hostfile.Parent(home), hostfile.Owner{}, "") +
				hostfile.MakeDirs(home, hostfile.Owner{User: strconv.Itoa(uid), Group: gid}, "0755")
		}
	}
	return r, nil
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
	action := modules.Action{Name: "usermod", Script: r.script, Then: s.probes()}
	if r.setsPassword {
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
