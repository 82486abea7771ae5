package plan

import (
	"os"

	"github.com/sshplan/sshplan/internal/cli"
	"github.com/sshplan/sshplan/modules"
)

// Main is the whole plan command, with modules of your own beside the built-in ones: all of
// its commands know them, "resume", "check" and "doc" among them. It ends the process.
func Main(own ...func(*modules.Registry)) { os.Exit(cli.Program(own...)) }
