// Package user manages local users and their passwords, with the shadow utilities.
package user

import (
	"context"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
)

// Register adds the user states, and the user and shadow functions.
func Register(r *modules.Registry) {
	registerFunctions(r)
	registerShadowFunctions(r)
	modules.AddState(r, modules.State[presentArgs]{
		Name: "user.present", Help: "Makes sure that a user exists, with these properties. It needs the shadow utilities (useradd).", Decide: present,
		Ignores: []string{"loginclass", "win_homedrive", "win_profile", "win_logonscript", "win_description"},
	})
	modules.AddState(r, modules.State[absentArgs]{Name: "user.absent", Help: "Makes sure that a user does not exist.", Decide: absent})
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

// mustFind is find for a user that has to exist.
func mustFind(ctx context.Context, c *modules.Call, name string) (*user, error) {
	u, err := find(ctx, c, name)
	if err == nil && u == nil {
		err = fmt.Errorf("User '%s' does not exist", name)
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
