package git

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	setupScript    = shell.Load(scripts, "setup")
	inspectScript  = shell.Load(scripts, "inspect")
	ancestryScript = shell.Load(scripts, "ancestry")
)
