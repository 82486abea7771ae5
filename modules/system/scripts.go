package system

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	rebootRequiredScript = shell.Load(scripts, "reboot_required")
	stopScript           = shell.Load(scripts, "stop")
)
