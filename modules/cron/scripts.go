package cron

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	crontabScript = shell.Load(scripts, "crontab")
	undoScript    = shell.Load(scripts, "undo")
)
