package account

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	addUserScript      = shell.Load(scripts, "busybox_add_user")
	removeUserScript   = shell.Load(scripts, "busybox_remove_user")
	editEntryScript    = shell.Load(scripts, "edit_entry")
	checkMinDaysScript = shell.Load(scripts, "check_mindays")
	undoScript         = shell.Load(scripts, "undo")
)
