package pkgrepo

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var sourcesScript = shell.Load(scripts, "sources")
