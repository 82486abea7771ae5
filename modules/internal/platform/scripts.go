package platform

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

// These are the parts of [Probe], for a module's probe that must choose its command on the host to save a round trip.
var (
	// DetectPackager is sh text that sets $manager to a [Packager].
	DetectPackager = shell.Load(scripts, "packager").String()
	// DetectInit is sh text that sets $init to an [Init].
	DetectInit = shell.Load(scripts, "init").String()
	// DetectAccounts is sh text that sets $accounts to an [Accounts].
	DetectAccounts = shell.Load(scripts, "accounts").String()
)

var describeScript = shell.Load(scripts, "describe")
