package hostfile

import (
	"context"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/platform"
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
		switch {
		case IsNumber(probe.Subject):
			probes = append(probes, platform.Probe)
		case needsLookup(probe.Subject):
			probes = append(probes, probe)
		}
	}
	return probes
}

func needsLookup(name string) bool { return name != "" && name != "root" }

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
	if IsNumber(name) {
		return "", d.checkDigits(ctx, c, name)
	}
	if !needsLookup(name) {
		return "", nil
	}
	if line, err := d.Named(ctx, c, name); err != nil || line != "" {
		return "", err
	}
	return name, nil
}

// checkDigits refuses the name of an account that BusyBox's chown would take for another's number.
func (d Database) checkDigits(ctx context.Context, c *modules.Call, digits string) error {
	host, err := platform.Of(ctx, c)
	if err != nil || (host.Accounts != platform.BusyBox && host.ID != "alpine") {
		return err
	}
	line, err := d.Named(ctx, c, digits)
	if fields := strings.Split(line, ":"); len(fields) > 2 && fields[2] != digits {
		return fmt.Errorf("BusyBox's chown would take the name '%s' for a number: give that account's number, %s", digits, fields[2])
	}
	return err
}
