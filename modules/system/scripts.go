package system

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	rebootRequiredScript = shell.Load(scripts, "reboot_required")
	kernelsScript        = shell.Load(scripts, "kernels")
	mayStopScript        = shell.Load(scripts, "may_stop")
	timerScript          = shell.Load(scripts, "timer")
	stopScript           = shell.Load(scripts, "stop")
)
