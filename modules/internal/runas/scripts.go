package runas

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	checkAccountScript = shell.Load(scripts, "check_account")
	loginScript        = shell.Load(scripts, "login")
	spellScript        = shell.Load(scripts, "spell")
	withoutLoginScript = shell.Load(scripts, "without_login")
	awaitPipesScript   = shell.Load(scripts, "await_pipes")
)
