package account

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// busyBox drives BusyBox's adduser and its kin. They can add and remove accounts, but change little
// else, so the fields of an entry are edited as BusyBox itself would, by sh/edit_entry.sh.
type busyBox struct{}

// The fields of /etc/passwd, /etc/shadow and /etc/group, counted from 1.
const (
	gidField, gecosField, homeField, shellField = 4, 5, 6, 7
	firstPeriodField                            = 3
	membersField                                = 4
)

func needsShadow(what, program string) error {
	return decide.NotReady(fmt.Errorf("BusyBox cannot %s: that needs %s, from the package shadow", what, program))
}

// setFields returns sh that edits one entry of a file.
func setFields(file, name string, fields map[int]string) string {
	if len(fields) == 0 {
		return ""
	}
	var edits []string
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		edits = append(edits, strconv.Itoa(field), fields[field])
	}
	return editEntryScript.String() + shell.Join("edit_entry", file, name, strings.Join(edits, ":")) + " || exit\n"
}

func (b busyBox) AddUser(u NewUser) (string, error) {
	if u.UID.Number != nil && u.UID.Shared {
		return "", needsShadow("give two users one uid (unique: false)", "useradd")
	}
	primary, uid := u.Primary.Name, ""
	if primary == "" && u.OwnGroup != nil && !*u.OwnGroup {
		primary = "users"
	}
	if u.UID.Number != nil {
		uid = u.UID.String()
	}
	// adduser would give the user the shell of whoever runs it, except for a system user.
	if u.Shell == "" && !u.System {
		u.Shell = "/bin/sh"
	}
	script := addUserScript.With(shell.Vars{
		"name": u.Name, "uid": uid, "primary": primary, "gecos": u.GECOS, "home": cmp.Or(u.Home, "/home/"+u.Name), "shell": u.Shell,
		"system": shell.Flag(u.System), "create_home": shell.Flag(u.CreateHome),
	})
	for _, group := range u.Groups {
		script += b.AddMember(group.Name, u.Name)
	}
	return script, nil
}

func (b busyBox) ChangeUser(u *User, change UserChange) (string, error) {
	if change.UID.Number != nil {
		return "", needsShadow("change a user's uid", "usermod")
	}
	fields := map[int]string{homeField: change.Home, shellField: change.Shell}
	maps.DeleteFunc(fields, func(_ int, text string) bool { return text == "" })
	if change.GECOS != nil {
		fields[gecosField] = *change.GECOS
	}
	if change.Primary.GID != nil {
		fields[gidField] = strconv.Itoa(*change.Primary.GID)
	} else if change.Primary.Name != "" {
		return "", decide.NotReady(fmt.Errorf("The group '%s' does not exist", change.Primary.Name))
	}
	script := setFields("/etc/passwd", u.Name, fields)
	if change.Groups == nil {
		return script, nil
	}
	var wanted []string
	for _, group := range change.Groups.New {
		wanted = append(wanted, group.Name)
	}
	for _, group := range Without(change.Groups.Old, wanted) {
		script += b.RemoveMember(group, u.Name)
	}
	for _, group := range Without(wanted, change.Groups.Old) {
		script += b.AddMember(group, u.Name)
	}
	return script, nil
}

func (busyBox) RemoveUser(u *User, how Removal) string {
	return editEntryScript.String() + removeUserScript.With(shell.Vars{
		"name": u.Name, "uid": strconv.Itoa(u.UID), "gid": strconv.Itoa(u.GID), "home": u.Home, "purge": shell.Flag(how.Purge), "force": shell.Flag(how.Force),
	})
}

func (busyBox) SetHash() string { return command("chpasswd", "-e") }

func (busyBox) SetMarker(user, marker string) string {
	return "printf '%s\\n' " + shell.Quote(user+":"+marker) + " | chpasswd -e || exit\n"
}

func (busyBox) Lock(user string) string { return command("passwd", "-l", user) }

func (busyBox) Unlock(user string) string { return command("passwd", "-u", user) }

func (busyBox) SetAgeing(user string, days Ageing) string {
	fields := map[int]string{}
	for period, n := range days {
		if fields[firstPeriodField+int(period)] = ""; n >= 0 {
			fields[firstPeriodField+int(period)] = strconv.Itoa(n)
		}
	}
	return setFields("/etc/shadow", user, fields)
}

func (busyBox) CheckAgeing(Ageing) string { return "" }

func (busyBox) AddGroup(name string, id ID, system bool) (string, error) {
	var o options
	if id.Number != nil {
		if id.Shared {
			return "", needsShadow("give two groups one gid (non_unique)", "groupadd")
		}
		o.value("-g", id.String())
	}
	o.flag("-S", system)
	return command("addgroup", append(o, name)...), nil
}

func (busyBox) RenumberGroup(string, ID) (string, error) {
	return "", needsShadow("change a group's gid", "groupmod")
}

func (busyBox) RemoveGroup(name string) string { return command("delgroup", name) }

func (busyBox) SetMembers(group string, users []string) string {
	members := map[int]string{membersField: strings.Join(users, ",")}
	return "for member in " + shell.Join(users...) + `; do id -u "$member" >/dev/null || exit; done` + "\n" + setFields("/etc/group", group, members) +
		"if [ -e /etc/gshadow ] && cut -d: -f1 /etc/gshadow | grep -qxF " + shell.Quote(group) + "; then\n" + setFields("/etc/gshadow", group, members) + "fi\n"
}

func (busyBox) AddMember(group, user string) string { return command("addgroup", user, group) }

func (busyBox) RemoveMember(group, user string) string { return command("delgroup", user, group) }
