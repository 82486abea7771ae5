package hostfile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

// Database is one of the host's account databases, as getent(1) names it.
type Database string

// The databases.
const (
	Passwd Database = "passwd"
	Groups Database = "group"
	Shadow Database = "shadow"
)

var accountKinds = map[Database]*modules.ProbeKind{Passwd: accountKind(Passwd), Groups: accountKind(Groups), Shadow: accountKind(Shadow)}

// accountKind answers a name or a number with its line, or with nothing.
func accountKind(database Database) *modules.ProbeKind {
	// The file stands in for a getent that is missing, or stops at an unknown name. Others' hashes stay on the host.
	fallback := "cat /etc/" + string(database)
	if database == Shadow {
		fallback = ":"
	}
	script := func(keys []string) string { return Getent(string(database), keys, fallback) }
	return newKind("account."+string(database), script, func(keys []string, merged modules.Output) []modules.Output {
		lines := map[string]string{}
		for line := range strings.SplitSeq(merged.Stdout, "\n") {
			fields := strings.Split(line, ":")
			if len(fields) < 4 {
				continue
			}
			lines[fields[0]] = cmp.Or(lines[fields[0]], line)
			if database != Shadow {
				lines[fields[2]] = cmp.Or(lines[fields[2]], line)
			}
		}
		answers := make([]modules.Output, len(keys))
		for i, key := range keys {
			answers[i].Stdout = lines[key]
		}
		return answers
	})
}

// Getent returns sh that looks keys up in a database, and runs fallback if that fails for any.
func Getent(database string, keys []string, fallback string) string {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		return strings.HasPrefix(key, "-") || strings.ContainsAny(key, "\x00\n")
	})
	var script strings.Builder
	for batch := range batches(keys) {
		fmt.Fprintf(&script, "getent %s %s 2>/dev/null || %s\n", database, shell.Join(batch...), fallback)
	}
	return script.String() + ":"
}

// Probe asks for the entry of a name or a number.
func (d Database) Probe(key string) modules.Probe {
	return modules.Probe{Kind: accountKinds[d], Subject: key}
}

// Line returns the entry of a name or a number, or "" if there is none.
func (d Database) Line(ctx context.Context, c *modules.Call, key string) (string, error) {
	out, err := ask(ctx, c, d.Probe(key))
	return out.Stdout, err
}

// Owner is a user and a group, each a name, a number, or "" if not set.
type Owner struct{ User, Group string }

// Spec returns the owner as chown takes it. It is "" if neither part is set.
func (o Owner) Spec() string {
	if o.Group == "" {
		return o.User
	}
	return o.User + ":" + o.Group
}

// Word returns [Owner.Spec] as one sh word.
func (o Owner) Word() string { return shell.Quote(o.Spec()) }

// Accounts returns the probes that [MissingAccounts] asks.
func Accounts(owner Owner) []modules.Probe {
	var probes []modules.Probe
	for _, probe := range []modules.Probe{Passwd.Probe(owner.User), Groups.Probe(owner.Group)} {
		if _, err := strconv.ParseUint(probe.Subject, 10, 32); err != nil && probe.Subject != "" && probe.Subject != "root" {
			probes = append(probes, probe)
		}
	}
	return probes
}

// MissingAccounts returns those of an owner's names that the host does not know.
func MissingAccounts(ctx context.Context, c *modules.Call, owner Owner) (Owner, error) {
	var missing Owner
	for _, probe := range Accounts(owner) {
		out, err := ask(ctx, c, probe)
		switch {
		case err != nil:
			return missing, err
		case out.Stdout != "":
		case probe.Kind == accountKinds[Passwd]:
			missing.User = owner.User
		default:
			missing.Group = owner.Group
		}
	}
	return missing, nil
}
