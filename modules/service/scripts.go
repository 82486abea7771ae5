package service

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	systemdScript       = shell.Load(scripts, "systemd")
	linkedScript        = shell.Load(scripts, "linked")
	sysvScript          = shell.Load(scripts, "sysv")
	sysvBootScript      = shell.Load(scripts, "sysv_boot")
	openRCScript        = shell.Load(scripts, "openrc")
	openRCDisableScript = shell.Load(scripts, "openrc_disable")
	undoScript          = shell.Load(scripts, "undo")
	undoStateScript     = shell.Load(scripts, "undo_state")
	undoStartScript     = shell.Load(scripts, "undo_start")
	undoRestartScript   = shell.Load(scripts, "undo_restart")
)
