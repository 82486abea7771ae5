package pkg

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	recordsScript     = shell.Load(scripts, "records")
	refreshScript     = shell.Load(scripts, "refresh")
	transactionScript = shell.Load(scripts, "transaction")
	liftHoldsScript   = shell.Load(scripts, "lift_holds")
	rehearseScript    = shell.Load(scripts, "rehearse")
	dnf5LockScript    = shell.Load(scripts, "dnf5_lock")
	pacmanListScript  = shell.Load(scripts, "pacman_list")
	pacmanHoldScript  = shell.Load(scripts, "pacman_hold")
	apkListScript     = shell.Load(scripts, "apk_list")
	apkWorldScript    = shell.Load(scripts, "apk_world")
	apkInstallScript  = shell.Load(scripts, "apk_install")
	zypperFixesScript = shell.Load(scripts, "zypper_fixes")
	undoScript        = shell.Load(scripts, "undo")
	undoAptScript     = shell.Load(scripts, "undo_apt")
	undoRPMScript     = shell.Load(scripts, "undo_rpm")
	undoPacmanScript  = shell.Load(scripts, "undo_pacman")
	undoApkScript     = shell.Load(scripts, "undo_apk")
)
