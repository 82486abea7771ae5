package timezone

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	getZoneScript = shell.Load(scripts, "get_zone")
	setZoneScript = shell.Load(scripts, "set_zone")
)
