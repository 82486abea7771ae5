package cmd

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	copyScript  = shell.Load(scripts, "copy_script")
	whichScript = shell.Load(scripts, "which")
)
