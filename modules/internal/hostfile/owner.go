package hostfile

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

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

// OwnerByID returns an owner for chown, which prefers an account whose name is those digits to the number.
// The leading zeros make it no such name; GNU's "+" would do too, but BusyBox refuses that.
func OwnerByID(uid, gid int) Owner {
	return Owner{User: fmt.Sprintf("%012d", uid), Group: fmt.Sprintf("%012d", gid)}
}

// Accounts returns the probes that [MissingAccounts] asks.
func Accounts(owner Owner) []modules.Probe {
	var probes []modules.Probe
	for _, probe := range []modules.Probe{Passwd.Probe(owner.User), Groups.Probe(owner.Group)} {
		if needsLookup(probe.Subject) {
			probes = append(probes, probe)
		}
	}
	return probes
}

func needsLookup(name string) bool { return name != "" && name != "root" && !IsNumber(name) }

// MissingAccounts returns those of an owner's names that the host does not know.
func MissingAccounts(ctx context.Context, c *modules.Call, owner Owner) (missing Owner, err error) {
	if missing.User, err = Passwd.missing(ctx, c, owner.User); err != nil {
		return Owner{}, err
	}
	missing.Group, err = Groups.missing(ctx, c, owner.Group)
	return missing, err
}

// missing returns a name if the host does not know it. A number needs no account.
func (d Database) missing(ctx context.Context, c *modules.Call, name string) (string, error) {
	if !needsLookup(name) {
		return "", nil
	}
	if line, err := d.Named(ctx, c, name); err != nil || line != "" {
		return "", err
	}
	return name, nil
}
