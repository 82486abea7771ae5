package sshauth

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	replaceKeysScript = shell.Load(scripts, "replace_keys")
	undoScript        = shell.Load(scripts, "undo")
	undoAsUserScript  = shell.Load(scripts, "undo_as_user")
)
