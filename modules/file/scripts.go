package file

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	patchCheckScript = shell.Load(scripts, "patch_check")
	copyTreeScript   = shell.Load(scripts, "copy_tree")
	linkScript       = shell.Load(scripts, "link")
)
