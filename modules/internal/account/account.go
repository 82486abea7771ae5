// Package account reads a host's users and groups with merged probes, and runs the shadow utilities that change them.
package account

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// User is an entry of the passwd database.
type User struct {
	Name, Passwd       string
	UID, GID           int
	GECOS, Home, Shell string
}

// Group is an entry of the group database.
type Group struct {
	Name, Passwd string
	GID          int
	Members      []string
}

func parseUser(line string) *User {
	fields := strings.Split(line, ":")
	if len(fields) != 7 {
		return nil
	}
	uid, uidErr := strconv.Atoi(fields[2])
	gid, gidErr := strconv.Atoi(fields[3])
	if uidErr != nil || gidErr != nil {
		return nil
	}
	return &User{fields[0], fields[1], uid, gid, fields[4], fields[5], fields[6]}
}

func parseGroup(line string) *Group {
	fields := strings.Split(line, ":")
	if len(fields) != 4 {
		return nil
	}
	gid, err := strconv.Atoi(fields[2])
	if err != nil {
		return nil
	}
	return &Group{fields[0], fields[1], gid, Names(fields[3])}
}

// Names splits lists of names at their commas. It returns nil only for no lists at all.
func Names(lists ...string) []string {
	if lists == nil {
		return nil
	}
	names := []string{}
	for _, list := range lists {
		for name := range strings.SplitSeq(list, ",") {
			if name = strings.TrimSpace(name); name != "" {
				names = append(names, name)
			}
		}
	}
	return names
}

// Without returns the names that are not among others.
func Without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

// FindUser returns the user of that name, or nil.
func FindUser(ctx context.Context, c *modules.Call, name string) (*User, error) {
	line, err := hostfile.Passwd.Line(ctx, c, name)
	if user := parseUser(line); user != nil && user.Name == name {
		return user, err
	}
	return nil, err
}

// FindGroup returns the group of that name, or nil.
func FindGroup(ctx context.Context, c *modules.Call, name string) (*Group, error) {
	group, err := ResolveGroup(ctx, c, name)
	if group != nil && group.Name == name {
		return group, err
	}
	return nil, err
}

// ResolveGroup returns the group of that name or number, or nil.
func ResolveGroup(ctx context.Context, c *modules.Call, key string) (*Group, error) {
	line, err := hostfile.Groups.Line(ctx, c, key)
	return parseGroup(line), err
}

// Users returns all users that the host can list.
func Users(ctx context.Context, c *modules.Call) ([]*User, error) {
	return entries(ctx, c, modules.Probe{Name: "account.users", Script: "getent passwd 2>/dev/null || cat /etc/passwd"}, parseUser)
}

// Groups returns all groups that the host can list.
func Groups(ctx context.Context, c *modules.Call) ([]*Group, error) {
	return entries(ctx, c, modules.Probe{Name: "account.groups", Script: "getent group 2>/dev/null || cat /etc/group"}, parseGroup)
}

func entries[E any](ctx context.Context, c *modules.Call, probe modules.Probe, parse func(string) *E) ([]*E, error) {
	out, err := c.Look(ctx, probe)
	if err != nil {
		return nil, err
	}
	if out.Truncated {
		return nil, errors.New("the host's list of accounts is too long")
	}
	var all []*E
	for line := range strings.SplitSeq(out.Stdout, "\n") {
		if entry := parse(line); entry != nil {
			all = append(all, entry)
		}
	}
	return all, modules.Output{Status: out.Status, Stderr: out.Stderr}.Err()
}

// CheckNames refuses names that a program would take for an option, a number, a path or several names.
// What else is allowed differs between distributions, so that is left to the host.
func CheckNames(what string, names ...string) error {
	for _, name := range names {
		if strings.HasPrefix(name, "-") || strings.Trim(name, "0123456789") == "" || name == "." || name == ".." || name != strings.TrimSpace(name) {
			return fmt.Errorf("%.80q is not a valid %s name", name, what)
		}
		if err := decide.OneLine("the "+what+" name", name, ":,/\t"); err != nil {
			return err
		}
	}
	return nil
}

// Command returns sh that runs one of the shadow utilities on an account, or else exits with the reason.
// Without a name, the program reads its accounts from standard input.
func Command(program, name string, options ...string) string {
	words := append([]string{program}, options...)
	if name != "" {
		words = append(words, "--", name)
	}
	missing := program + " is not on this host: install the shadow utilities. BusyBox's adduser and addgroup are not supported."
	return fmt.Sprintf("command -v %s >/dev/null || { echo %s >&2; exit 127; }\n%s || exit\n", program, shell.Quote(missing), shell.Join(words...))
}
