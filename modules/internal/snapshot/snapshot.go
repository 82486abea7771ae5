// Package snapshot has sh for the kinds of undo that find what an action has changed by listing the host's records before and after it.
// That also catches what a program changes along the way, such as a package's dependencies or a service's aliases.
package snapshot

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	// Functions defines list_before, list_after and differences, for a script that defines list_records.
	Functions = shell.Load(scripts, "snapshot").String()
	// Links defines list_links and restore_links, after Functions.
	Links = shell.Load(scripts, "links").String()
)
