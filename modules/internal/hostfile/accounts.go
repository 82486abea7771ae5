package hostfile

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/shell"
	"github.com/sshplan/sshplan/modules"
)

var (
	userKind  = accountKind("passwd")
	groupKind = accountKind("group")
)

// accountKind answers a name with its number, or with nothing.
func accountKind(database string) *modules.ProbeKind {
	script := func(names []string) string {
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return strings.HasPrefix(name, "-") || strings.ContainsRune(name, 0)
		})
		var script strings.Builder
		for batch := range batches(names) {
			fmt.Fprintf(&script, "getent %[1]s %[2]s 2>/dev/null || cat /etc/%[1]s\n", database, shell.Join(batch...))
		}
		return script.String() + ":"
	}
	return newKind("file."+database, script, func(names []string, merged modules.Output) []modules.Output {
		numbers := map[string]string{}
		for line := range strings.Lines(merged.Stdout) {
			if fields := strings.Split(line, ":"); len(fields) > 3 && numbers[fields[0]] == "" {
				numbers[fields[0]] = fields[2]
			}
		}
		answers := make([]modules.Output, len(names))
		for i, name := range names {
			answers[i].Stdout = numbers[name]
		}
		return answers
	})
}

// Owner is a user and a group, each a name, a number, or "" if not set.
type Owner struct{ User, Group string }

// Word returns the owner for chown.
func (o Owner) Word() string {
	if o.Group == "" {
		return shell.Quote(o.User)
	}
	return shell.Quote(o.User + ":" + o.Group)
}

// Accounts returns the probes that [MissingAccounts] asks.
func Accounts(owner Owner) []modules.Probe {
	var probes []modules.Probe
	for _, probe := range []modules.Probe{{Kind: userKind, Subject: owner.User}, {Kind: groupKind, Subject: owner.Group}} {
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
		case probe.Kind == userKind:
			missing.User = owner.User
		default:
			missing.Group = owner.Group
		}
	}
	return missing, nil
}
