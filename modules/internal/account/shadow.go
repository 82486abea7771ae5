package account

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// shadowTools drives useradd and its kin.
type shadowTools struct{}

// onAccount runs one of them.
func onAccount(program, name string, options ...string) string {
	return command(program, slices.Concat(options, []string{"--", name})...)
}

// options collects a program's options.
type options []string

func (o *options) flag(option string, on bool) {
	if on {
		*o = append(*o, option)
	}
}

func (o *options) value(option, text string) {
	if text != "" {
		*o = append(*o, option, text)
	}
}

func idOptions(option string, id ID) options {
	var o options
	if id.Number != nil {
		o.flag("-o", id.Shared)
		o.value(option, id.String())
	}
	return o
}

// groupList spells groups for useradd and usermod, which take digits for a number.
func groupList(groups ...GroupRef) string {
	words := make([]string, len(groups))
	for i, group := range groups {
		if words[i] = group.Name; group.GID != nil && hostfile.IsNumber(group.Name) {
			words[i] = strconv.Itoa(*group.GID)
		}
	}
	return strings.Join(words, ",")
}

// AddUser always says whether to make the home, since CREATE_HOME is on for Red Hat and off for Debian.
func (shadowTools) AddUser(u NewUser) (string, error) {
	o := idOptions("-u", u.UID)
	o.value("-g", groupList(u.Primary))
	o.value("-G", groupList(u.Groups...))
	o.value("-d", u.Home)
	o.value("-s", u.Shell)
	o.value("-c", u.GECOS)
	o.flag("-m", u.CreateHome)
	o.flag("-M", !u.CreateHome)
	o.flag("-r", u.System)
	o.flag("-l", u.NoLogInit)
	if u.Primary.Name == "" && u.OwnGroup != nil {
		o.flag("-U", *u.OwnGroup)
		o.flag("-N", !*u.OwnGroup)
	}
	return onAccount("useradd", u.Name, o...), nil
}

func (shadowTools) ChangeUser(u *User, change UserChange) (string, error) {
	o := idOptions("-u", change.UID)
	o.value("-g", groupList(change.Primary))
	if change.Groups != nil {
		o = append(o, "-G", groupList(change.Groups.New...))
	}
	o.value("-d", change.Home)
	o.value("-s", change.Shell)
	if change.GECOS != nil {
		o = append(o, "-c", *change.GECOS)
	}
	if o == nil {
		return "", nil
	}
	return onAccount("usermod", u.Name, o...), nil
}

func (shadowTools) RemoveUser(u *User, how Removal) string {
	var o options
	o.flag("-r", how.Purge)
	o.flag("-f", how.Force)
	return onAccount("userdel", u.Name, o...)
}

func (shadowTools) SetHash() string { return command("chpasswd", "-e") }

// SetMarker uses usermod, since newer releases of chpasswd take nothing but hashes.
func (shadowTools) SetMarker(user, marker string) string {
	return onAccount("usermod", user, "-p", marker)
}

func (shadowTools) Lock(user string) string { return onAccount("usermod", user, "-L") }

func (shadowTools) Unlock(user string) string { return onAccount("usermod", user, "-U") }

var chageOptions = map[Period]string{LastChange: "-d", MinDays: "-m", MaxDays: "-M", WarnDays: "-W", InactiveDays: "-I", Expiry: "-E"}

func (shadowTools) SetAgeing(user string, days Ageing) string {
	var o options
	for _, period := range slices.Sorted(maps.Keys(days)) {
		o.value(chageOptions[period], strconv.Itoa(days[period]))
	}
	return onAccount("chage", user, o...)
}

func (shadowTools) CheckAgeing(days Ageing) string {
	if _, set := days[MinDays]; !set {
		return ""
	}
	return checkMinDaysScript.String()
}

func (shadowTools) AddGroup(name string, id ID, system bool) (string, error) {
	o := idOptions("-g", id)
	o.flag("-r", system)
	return onAccount("groupadd", name, o...), nil
}

func (shadowTools) RenumberGroup(name string, id ID) (string, error) {
	return onAccount("groupmod", name, idOptions("-g", id)...), nil
}

func (shadowTools) RemoveGroup(name string) string { return onAccount("groupdel", name) }

func (shadowTools) SetMembers(group string, users []string) string {
	return onAccount("gpasswd", group, "-M", strings.Join(users, ","))
}

func (shadowTools) AddMember(group, user string) string {
	return onAccount("gpasswd", group, "-a", user)
}

func (shadowTools) RemoveMember(group, user string) string {
	return onAccount("gpasswd", group, "-d", user)
}
