// Package account reads a host's users and groups with merged probes, and has a driver for each set of tools that changes them.
package account

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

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
	if len(fields) == 3 {
		fields = append(fields, "") // Alpine's getent leaves out an empty list of members
	}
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
	line, err := hostfile.Passwd.Named(ctx, c, name)
	return parseUser(line), err
}

// NoSuchUser is the error for a user that must exist.
func NoSuchUser(name string) error {
	return decide.NotReady(fmt.Errorf("User '%s' does not exist", name))
}

// FindGroup returns the group of that name, or nil.
func FindGroup(ctx context.Context, c *modules.Call, name string) (*Group, error) {
	line, err := hostfile.Groups.Named(ctx, c, name)
	return parseGroup(line), err
}

// GroupWithID returns the group of that number, or nil.
func GroupWithID(ctx context.Context, c *modules.Call, gid string) (*Group, error) {
	line, err := hostfile.Groups.Numbered(ctx, c, gid)
	return parseGroup(line), err
}

// ResolveGroup returns the group of that number or else of that name, or nil.
func ResolveGroup(ctx context.Context, c *modules.Call, key string) (*Group, error) {
	if group, err := GroupWithID(ctx, c, key); group != nil || err != nil {
		return group, err
	}
	return FindGroup(ctx, c, key)
}

// Users returns all users that the host can list.
func Users(ctx context.Context, c *modules.Call) ([]*User, error) {
	return entries(ctx, c, modules.Probe{Name: "account.users", Script: listing("passwd")}, parseUser)
}

// Groups returns all groups that the host can list.
func Groups(ctx context.Context, c *modules.Call) ([]*Group, error) {
	return entries(ctx, c, modules.Probe{Name: "account.groups", Script: listing("group")}, parseGroup)
}

func listing(database string) string {
	return fmt.Sprintf("if command -v getent >/dev/null; then getent %[1]s; else cat /etc/%[1]s; fi", database)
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

// CheckNames refuses names that a program would take for an option, a path or several names, and "0",
// which chown would prefer to root's number. What else is allowed differs between distributions, so that is left to the host.
func CheckNames(what string, names ...string) error {
	for _, name := range names {
		if strings.HasPrefix(name, "-") || strings.Trim(name, "0") == "" || name == "." || name == ".." || name != strings.TrimSpace(name) {
			return fmt.Errorf("%.80q is not a valid %s name", name, what)
		}
		if err := decide.OneLine("the "+what+" name", name, ":,/\t"); err != nil {
			return err
		}
	}
	return nil
}
