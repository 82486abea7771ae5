package sshauth

import (
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/runas"
)

const undoes = "the file of keys"

var usersFileKind = &modules.UndoKind{Name: "keys", Script: undoScript.String(), Alone: true}

// keepsAsUser names a file that is read and put back with the user's rights, as it is written: see [keyFile.save].
func (f keyFile) keepsAsUser() []modules.Thing {
	script := undoAsUserScript.With(shell.Vars{"f": hostfile.Operand(f.path)})
	data := "owner=" + shell.Quote(f.user.Name) + "\n" + shell.Function("as_user", "(\n"+runas.WithoutLogin(f.user.Name, f.user.UID, script)+")")
	return []modules.Thing{{Kind: usersFileKind, Subject: f.path, Data: data}}
}
