package file

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

type ownerArgs struct {
	User  string `salt:"user,alias=owner" help:"The owner, by name or number."`
	Group string `salt:"group" help:"The group, by name or number."`
}

func (a ownerArgs) owner() hostfile.Owner { return hostfile.Owner(a) }

// sourceMode is a mode that may also be "keep": that of the source.
type sourceMode struct {
	hostfile.Mode
	keep bool
}

func (m *sourceMode) DecodeArg(v modules.Value, at modules.Origin) error {
	if m.keep = strings.EqualFold(value.Str(v), "keep"); m.keep {
		return nil
	}
	return m.Mode.DecodeArg(v, at)
}

// searchable returns the mode for the new parents of a file: whoever may use that may enter them.
func searchable(mode hostfile.Mode) hostfile.Mode {
	if mode == "" {
		return ""
	}
	bits := mode.Bits() & 0o777
	return hostfile.ModeOf(bits | (bits>>1|bits>>2)&0o111)
}

// checkOwner fails for names that the host lacks. In a test run, an earlier state may be about to add them.
func checkOwner(ctx context.Context, c *modules.Call, owner hostfile.Owner) error {
	missing, err := hostfile.MissingAccounts(ctx, c, owner)
	if err != nil || c.Test {
		return err
	}
	var faults []string
	if missing.User != "" {
		faults = append(faults, "User "+missing.User+" is not available")
	}
	if missing.Group != "" {
		faults = append(faults, "Group "+missing.Group+" is not available")
	}
	if faults == nil {
		return nil
	}
	return errors.New(strings.Join(faults, ". "))
}

// defaultOwnerProbe asks for the name and main group of a user, or of the login.
func defaultOwnerProbe(user string) modules.Probe {
	if user != "" {
		user = " -- " + shell.Quote(user)
	}
	return modules.Probe{Name: "file.default_owner", Script: "id -un" + user + " && id -gn" + user, Steady: true}
}

// withDefaults fills in the login for a missing user, and the user's main group for a missing group.
func withDefaults(ctx context.Context, c *modules.Call, owner hostfile.Owner) (hostfile.Owner, error) {
	if owner.User != "" && owner.Group != "" {
		return owner, nil
	}
	out, err := c.Look(ctx, defaultOwnerProbe(owner.User))
	if err != nil || out.Status != 0 {
		return owner, err
	}
	user, group, _ := strings.Cut(strings.TrimSpace(out.Stdout), "\n")
	if owner.User == "" {
		owner.User = user
	}
	if owner.Group == "" {
		owner.Group = group
	}
	return owner, nil
}

// perms is an owner and a mode. What is empty does not matter.
type perms struct {
	hostfile.Owner
	mode hostfile.Mode
}

// lacking returns those of p that a file does not have. A link has no mode.
func (p perms) lacking(file hostfile.Entry) perms {
	if file.OwnedBy(p.User) {
		p.User = ""
	}
	if file.InGroup(p.Group) {
		p.Group = ""
	}
	if file.Mode == p.mode || file.Kind == hostfile.Link {
		p.mode = ""
	}
	return p
}

func (p perms) none() bool { return p == perms{} }

// report adds p to changes, and returns those.
func (p perms) report(changes *modules.Map) *modules.Map {
	if p.User != "" {
		changes.Set("user", account(p.User))
	}
	if p.Group != "" {
		changes.Set("group", account(p.Group))
	}
	if p.mode != "" {
		changes.Set("mode", string(p.mode))
	}
	return changes
}

func account(nameOrNumber string) modules.Value {
	if number, err := strconv.Atoi(nameOrNumber); err == nil {
		return number
	}
	return nameOrNumber
}

// repairs collects paths by the chown or chmod command that they need.
type repairs struct{ chown, chmod map[string][]string }

func newRepairs() repairs { return repairs{map[string][]string{}, map[string][]string{}} }

// add plans to give a file what it lacks.
func (r repairs) add(file hostfile.Entry, lacks perms) repairs {
	if lacks.Owner != (hostfile.Owner{}) {
		command := "chown -- "
		if file.Kind == hostfile.Link {
			command = "chown -h -- "
		}
		command += lacks.Word()
		r.chown[command] = append(r.chown[command], file.Path)
		if lacks.mode == "" && file.Mode.Bits()&0o6000 != 0 {
			lacks.mode = file.Mode // chown clears the set-ID bits
		}
	}
	if lacks.mode != "" {
		command := "chmod " + lacks.mode.Word()
		r.chmod[command] = append(r.chmod[command], file.Path)
	}
	return r
}

func (r repairs) script() string {
	var script strings.Builder
	for _, paths := range []map[string][]string{r.chown, r.chmod} {
		for _, command := range slices.Sorted(maps.Keys(paths)) {
			for words := range hostfile.Words(paths[command]) {
				script.WriteString(command + " " + words + " || exit\n")
			}
		}
	}
	return script.String()
}

// repair returns the act that gives one file what it lacks.
func repair(c *modules.Call, file hostfile.Entry, lacks perms) func(context.Context) error {
	return func(ctx context.Context) error {
		return runWith(ctx, c, hostfile.Alters(file.Path, file), "permissions", newRepairs().add(file, lacks).script(), attributesOf(file))
	}
}

// entryOf returns what a path leads to or, if links are not followed or it leads nowhere, the path itself.
func entryOf(info hostfile.Info, follow bool) hostfile.Entry {
	if follow && info.Exists() {
		return info.Entry
	}
	return info.Self
}
