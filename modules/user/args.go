package user

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules/internal/account"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// addArgs are in the order of Salt's user.add.
type addArgs struct {
	nameArgs
	UID        *int     `salt:"uid" help:"The user's number. The default is the next free one."`
	GID        string   `salt:"gid" help:"The primary group, by name or number."`
	Groups     []string `salt:"groups" help:"The other groups, which must exist. If it is not given, they stay as they are."`
	Home       string   `salt:"home" help:"The home directory. Changing it moves no files."`
	Shell      string   `salt:"shell" help:"The login shell."`
	Unique     bool     `salt:"unique" default:"true" help:"Refuse a uid that another user has."`
	System     bool     `salt:"system" help:"Take a new user's number from the range for system users."`
	FullName   *string  `salt:"fullname" help:"The full name."`
	RoomNumber *string  `salt:"roomnumber" help:"The room number."`
	WorkPhone  *string  `salt:"workphone" help:"The phone number at work."`
	HomePhone  *string  `salt:"homephone" help:"The phone number at home."`
	Other      *string  `salt:"other" help:"The rest of the comment field. Only this part may hold a comma."`
	CreateHome bool     `salt:"createhome" default:"true" help:"Make the home directory if it is missing."`
	NoLogInit  bool     `salt:"nologinit" help:"Leave a new user out of the lastlog and faillog files."`
	UserGroup  *bool    `salt:"usergroup" help:"Without gid: whether the primary group has the user's name. The default is the host's."`
}

func (a addArgs) gecosParts() [len(gecosKeys)]*string {
	return [...]*string{a.FullName, a.RoomNumber, a.WorkPhone, a.HomePhone, a.Other}
}

// gecosOver lays the given parts over a comment field.
func (a addArgs) gecosOver(fields gecos) gecos {
	for i, part := range a.gecosParts() {
		if part != nil {
			fields[i] = *part
		}
	}
	return fields
}

func (a *addArgs) Validate() error {
	a.Groups = account.Names(a.Groups...)
	faults := []error{
		account.CheckNames("user", a.Name), account.CheckNames("group", a.Groups...),
		decide.OneLine("gid", a.GID, ":,"), decide.OneLine("home", a.Home, ":"), decide.OneLine("shell", a.Shell, ":"),
	}
	if a.Home != "" && !path.IsAbs(a.Home) {
		faults = append(faults, fmt.Errorf("home must be an absolute path, not %.80q", a.Home))
	}
	for i, part := range a.gecosOver(gecos{}) {
		forbidden := ":,\t"
		if gecosKeys[i] == "other" {
			forbidden = ":\t"
		}
		faults = append(faults, decide.OneLine(gecosKeys[i], part, forbidden))
	}
	return errors.Join(faults...)
}

type presentArgs struct {
	addArgs
	OptionalGroups []string `salt:"optional_groups" help:"Further groups, as far as they exist."`
	RemoveGroups   bool     `salt:"remove_groups" default:"true" help:"With groups or optional_groups: take the user out of all others."`
	AllowUIDChange bool     `salt:"allow_uid_change" help:"Allow a change of an existing user's uid. Files outside the home directory keep the old one."`
	AllowGIDChange bool     `salt:"allow_gid_change" help:"Allow a change of an existing user's primary group."`
	shadowArgs
}

func (a *presentArgs) Validate() error {
	a.OptionalGroups = account.Names(a.OptionalGroups...)
	return errors.Join(a.addArgs.Validate(), a.checkPassword())
}

type shadowArgs struct {
	Password        string `salt:"password,secret" help:"The password's hash, as in /etc/shadow."`
	HashPassword    bool   `salt:"hash_password" help:"The password is plain text. It is hashed with SHA-512 before it leaves this machine."`
	EnforcePassword bool   `salt:"enforce_password" default:"true" help:"If false, set the password only while the user has none."`
	EmptyPassword   bool   `salt:"empty_password" help:"Allow logins without a password. It wins over password."`
	PasswordLock    *bool  `salt:"password_lock" help:"Lock or unlock the password."`
	Date            *int   `salt:"date" help:"The day of the last change of password, in days since 1970. 0 forces a change."`
	MinDays         *int   `salt:"mindays" help:"The least number of days between changes of password."`
	MaxDays         *int   `salt:"maxdays" help:"The greatest number of days between changes of password."`
	InactDays       *int   `salt:"inactdays" help:"The days after the password's expiry until the account is locked."`
	WarnDays        *int   `salt:"warndays" help:"The days of warning before the password expires."`
	Expire          *int   `salt:"expire" help:"The day on which the account expires, in days since 1970; -1 is never."`
}

// checkPassword does not quote the password, as other checks would.
func (a shadowArgs) checkPassword() error {
	switch {
	case a.HashPassword && strings.ContainsRune(a.Password, 0):
		return errors.New("a password cannot hold a NUL byte")
	case !a.HashPassword && decide.OneLine("", a.Password, ":") != nil:
		return errors.New("a password's hash cannot hold ':' or a line break; for plain text, set hash_password")
	}
	return nil
}

func (a shadowArgs) needsShadow() bool {
	return a.Password != "" || a.EmptyPassword || a.PasswordLock != nil || slices.ContainsFunc(a.periods(), func(p period) bool { return p.days != nil })
}
