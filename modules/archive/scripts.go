package archive

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	toolsScript   = shell.Load(scripts, "tools")
	listTarScript = shell.Load(scripts, "list_tar")
	piecesScript  = shell.Load(scripts, "pieces")
	typesScript   = shell.Load(scripts, "types")
)
