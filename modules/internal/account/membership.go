package account

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// Membership is the groups of a user, by name.
type Membership struct {
	Primary string // "" if the user's gid has no name
	// Local groups list the user in /etc/group. Remote ones come from a directory such as LDAP, and cannot be changed here.
	Local, Remote []string
}

// All returns every group, sorted.
func (m Membership) All() []string {
	all := Without(slices.Concat(m.Local, m.Remote, []string{m.Primary}), []string{""})
	slices.Sort(all)
	return slices.Compact(all)
}

// localGroups reads the file, because listing all groups of a directory such as LDAP can take minutes, or be turned off.
var localGroups = modules.Probe{Name: "account.local_groups", Script: "cat /etc/group"}

var initgroupsLine = regexp.MustCompile(`(?m)^(\S.*?)((?: +\d+)*) *$`)

// gidsKind answers a user's name with the numbers of its supplementary groups.
var gidsKind = &modules.ProbeKind{
	Name:   "account.initgroups",
	Script: func(names []string) string { return hostfile.Getent("initgroups", names, ":") },
	Split: func(names []string, merged modules.Output) ([]modules.Output, error) {
		gids := map[string]string{}
		for _, match := range initgroupsLine.FindAllStringSubmatch(merged.Stdout, -1) {
			gids[match[1]] = match[2]
		}
		answers := make([]modules.Output, len(names))
		for i, name := range names {
			answers[i].Stdout = gids[name]
			if merged.Status != 0 {
				answers[i] = modules.Output{Status: merged.Status, Stderr: merged.Stderr}
			}
		}
		return answers, nil
	},
}

// UserProbes returns what [FindUser] and [GroupsOf] ask.
func UserProbes(name string) []modules.Probe {
	return []modules.Probe{hostfile.Passwd.Probe(name), localGroups, {Kind: gidsKind, Subject: name}}
}

// GroupsOf finds a user's groups. Only remote ones cost a further request.
func GroupsOf(ctx context.Context, c *modules.Call, user *User) (Membership, error) {
	var m Membership
	local, err := entries(ctx, c, localGroups, parseGroup)
	if err != nil {
		return m, err
	}
	gids, err := c.Look(ctx, modules.Probe{Kind: gidsKind, Subject: user.Name})
	if err != nil {
		return m, err
	}
	if err := gids.Err(); err != nil {
		return m, fmt.Errorf("Cannot look up the groups of user %s: %w", user.Name, err)
	}
	var known []string
	for _, group := range local {
		if group.GID == user.GID && m.Primary == "" {
			m.Primary, known = group.Name, append(known, strconv.Itoa(group.GID))
		}
		if slices.Contains(group.Members, user.Name) {
			m.Local, known = append(m.Local, group.Name), append(known, strconv.Itoa(group.GID))
		}
	}
	var probes []modules.Probe
	for _, gid := range Without(append(strings.Fields(gids.Stdout), strconv.Itoa(user.GID)), known) {
		probes = append(probes, hostfile.Groups.Probe(gid))
	}
	if _, err := c.Host.Look(ctx, probes...); err != nil {
		return m, err
	}
	for _, probe := range probes {
		switch group, err := GroupWithID(ctx, c, probe.Subject); {
		case err != nil:
			return m, err
		case group == nil:
		case group.GID == user.GID:
			m.Primary = group.Name
		default:
			m.Remote = append(m.Remote, group.Name)
		}
	}
	return m, nil
}
