package sshauth

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var replaceKeysScript = shell.Load(scripts, "replace_keys")
