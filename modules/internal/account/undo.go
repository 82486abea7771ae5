package account

import (
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/snapshot"
)

// A changed shell, password or group may be what has locked the operator out, so a host may put them back alone.
var (
	userKind  = &modules.UndoKind{Name: "user", Script: snapshot.Functions + undoScript.String(), Alone: true}
	groupKind = &modules.UndoKind{Name: "group", Script: userKind.Script, Alone: true}
)

// UserThing is what a change of a user does to the files of the accounts.
// home is a folder that it may make: a path, ~NAME for the host's default, or "".
func UserThing(name, home string) modules.Thing {
	return modules.Thing{Kind: userKind, Subject: name, Data: home}
}

// GroupThing is what a change of a group does to those files.
func GroupThing(name string) modules.Thing { return modules.Thing{Kind: groupKind, Subject: name} }
