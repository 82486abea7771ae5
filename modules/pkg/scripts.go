package pkg

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	managerScript     = shell.Load(scripts, "manager")
	recordsScript     = shell.Load(scripts, "records")
	refreshScript     = shell.Load(scripts, "refresh")
	transactionScript = shell.Load(scripts, "transaction")
	liftHoldsScript   = shell.Load(scripts, "lift_holds")
	aptSkipHookScript = shell.Load(scripts, "apt_skip_hook")
)
