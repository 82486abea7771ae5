package grains

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	grainsScript       = shell.Load(scripts, "grains")
	interfacesFunction = shell.Load(scripts, "interfaces")
)
