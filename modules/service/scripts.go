package service

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	statusScript = shell.Load(scripts, "status")
	listScript   = shell.Load(scripts, "list")
)
