package account

import (
	"context"
	"fmt"
	"strconv"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// Driver writes sh for a host's account tools. Each script exits at its first failure, so they can be joined.
// An error says what the tools cannot do; nothing has changed then.
type Driver interface {
	AddUser(NewUser) (string, error)
	ChangeUser(*User, UserChange) (string, error)
	// RemoveUser refuses a user that has processes, unless it is forced. Purge removes its home and mail too.
	RemoveUser(u *User, how Removal) string

	// SetHash reads "name:hash" from standard input, so that the hash is in no process's arguments.
	SetHash() string
	// SetMarker puts what is no secret in the place of the hash: "", or a mark such as "!!".
	SetMarker(user, marker string) string
	// Lock puts one "!" before the hash, and Unlock takes one away.
	Lock(user string) string
	Unlock(user string) string
	SetAgeing(user string, days Ageing) string
	// CheckAgeing changes nothing. It fails on a host that could not SetAgeing.
	CheckAgeing(days Ageing) string

	AddGroup(name string, id ID, system bool) (string, error)
	RenumberGroup(name string, id ID) (string, error)
	RemoveGroup(name string) string
	SetMembers(group string, users []string) string
	AddMember(group, user string) string
	RemoveMember(group, user string) string
}

// ID is a uid or a gid. Without a Number, the tools choose one or keep the old one.
type ID struct {
	Number *int
	Shared bool // another account may have the same
}

func (id ID) String() string { return strconv.Itoa(*id.Number) }

// GroupRef names a group. Some tools take only its name, and others would take a name of digits for a number.
type GroupRef struct {
	Name string
	GID  *int // nil if it is not known
}

// NewUser is a user to add. What is empty is the host's default.
type NewUser struct {
	Name               string
	UID                ID
	Primary            GroupRef
	OwnGroup           *bool // without Primary: whether a group of the user's name is made
	Groups             []GroupRef
	Home, Shell, GECOS string
	CreateHome, System bool
	NoLogInit          bool
}

// UserChange is what to change about a user. What is empty or nil stays.
type UserChange struct {
	UID         ID
	Primary     GroupRef
	Groups      *GroupsChange
	Home, Shell string
	GECOS       *string
}

// GroupsChange is the local groups that list a user now, and all that should.
type GroupsChange struct {
	Old []string
	New []GroupRef
}

// Removal says how far the removal of a user goes.
type Removal struct{ Purge, Force bool }

// Period is one of the numbers of days in an entry of the shadow database.
type Period int

// The periods, in the order of the entry's fields.
const (
	LastChange Period = iota
	MinDays
	MaxDays
	WarnDays
	InactiveDays
	Expiry
)

// Ageing holds periods to set. -1 unsets one.
type Ageing map[Period]int

// DriverOf returns the driver for a host. Ask [platform.Probe] with the probes before it, and it costs no round trip.
func DriverOf(ctx context.Context, c *modules.Call) (Driver, error) {
	host, err := platform.Of(ctx, c)
	if err != nil {
		return nil, err
	}
	switch host.Accounts {
	case platform.Shadow:
		return shadowTools{}, nil
	case platform.BusyBox:
		return busyBox{}, nil
	}
	return nil, decide.NotReady(host.Unsupported("tools for users and groups", string(host.Accounts), "the shadow utilities (useradd)", "BusyBox (adduser)"))
}

// command returns sh that runs a program, or else exits with the reason.
func command(program string, arguments ...string) string {
	missing := shell.Quote(program + " is not on this host: install the shadow utilities")
	return fmt.Sprintf("command -v %s >/dev/null || { echo %s >&2; exit 127; }\n%s || exit\n", program, missing, shell.Join(append([]string{program}, arguments...)...))
}
