// Package user manages local users and their passwords.
package user

import (
	"context"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// Register adds the user states, and the user and shadow functions.
func Register(r *modules.Registry) {
	registerFunctions(r)
	registerShadowFunctions(r)
	modules.AddState(r, modules.State[presentArgs]{
		Name: "user.present", Undo: "the account, its password and its groups, but a new home folder stays", Decide: present,
		Help: "Makes sure that a user exists, with these properties. It uses the shadow utilities (useradd) or, without them, BusyBox (adduser), " +
			"which refuses a change of uid and 'unique: false'. What you leave out is the host's default, and those differ: the shell, the mode of the home, " +
			"and whether the user gets a group of its own. Newer shadow utilities refuse a name of digits alone, " +
			"and release 4.20 also refuses mindays, and MD5 and DES hashes.",
		Ignores: []string{"loginclass", "win_homedrive", "win_profile", "win_logonscript", "win_description"},
	})
	modules.AddState(r, modules.State[absentArgs]{
		Name: "user.absent", Undo: "the account, its password and its groups, but not what purge deletes",
		Help: "Makes sure that a user does not exist. The group of its name goes too, unless others need it.", Decide: absent,
	})
}

type nameArgs struct {
	Name string `salt:"name,required" help:"The user's name."`
}

// user is an account as a host reported it.
type user struct {
	*account.User
	groups account.Membership
	shadow shadow // read only if a state needs it
}

// find returns a user or nil, and sends other probes in the same request.
func find(ctx context.Context, c *modules.Call, name string, others ...modules.Probe) (*user, error) {
	if _, err := c.Host.Look(ctx, append(account.UserProbes(name), others...)...); err != nil {
		return nil, err
	}
	entry, err := account.FindUser(ctx, c, name)
	if err != nil || entry == nil {
		return nil, err
	}
	groups, err := account.GroupsOf(ctx, c, entry)
	return &user{User: entry, groups: groups}, err
}

// mustFind is find for a user that has to exist, and is about to be changed.
func mustFind(ctx context.Context, c *modules.Call, name string) (*user, error) {
	u, err := find(ctx, c, name, platform.Probe)
	if err == nil && u == nil {
		err = account.NoSuchUser(name)
	}
	return u, err
}

// info is a user as Salt's user.info gives it.
func (u *user) info() *modules.Map {
	if u == nil {
		return value.NewMap()
	}
	info := modules.MapOf("gid", u.GID, "groups", value.Strings(u.groups.All()), "home", u.Home, "name", u.Name, "passwd", u.Passwd, "shell", u.Shell, "uid", u.UID)
	for i, field := range parseGECOS(u.GECOS) {
		info.Set(gecosKeys[i], field)
	}
	return info
}

// gecos is the parts of a user's comment field.
type gecos [5]string

var gecosKeys = gecos{"fullname", "roomnumber", "workphone", "homephone", "other"}

func parseGECOS(text string) (fields gecos) {
	copy(fields[:], strings.SplitN(text, ",", len(fields)))
	return fields
}

func (g gecos) String() string {
	fields := g[:]
	for len(fields) > 0 && fields[len(fields)-1] == "" {
		fields = fields[:len(fields)-1]
	}
	return strings.Join(fields, ",")
}
