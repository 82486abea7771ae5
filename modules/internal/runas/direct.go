package runas

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
)

// literalCommand matches one command of words that mean the same in any shell, whatever its variables and options.
var literalCommand = regexp.MustCompile(`^(\[|[\w./][\w./+-]*)(?: +(?:\]|!|(?:[\w@%+=:,./-]|'[^'\n]*'|"[^"$\x60\\\n]*")+))*$`)

// statelessBuiltins neither read nor change the shell that runs them.
var statelessBuiltins = []string{"[", "test", "true", "false"}

// direct returns sh that runs a literal command and exits, or that goes on if the command needs a shell of its own.
// Starting that shell is a third of what a typical guard costs.
func (o Options) direct(script string) string {
	needsShell := o.Shell != "" || o.switchesUser() || len(o.Env) > 0 || o.PrependPath != "" || o.CleanEnv || o.KeepLocale || o.Piped || o.Background
	if !o.StatusOnly || needsShell {
		return ""
	}
	match := literalCommand.FindStringSubmatch(script)
	if match == nil {
		return ""
	}
	// eval keeps a keyword from making a syntax error of the text around it.
	program, run := match[1], "eval "+shell.Quote(o.setup()+script)+"; exit"
	if strings.Contains(program, "/") || slices.Contains(statelessBuiltins, program) {
		return run + "\n"
	}
	// Without a PATH, only keywords, built-ins and the calling shell's functions are found.
	return fmt.Sprintf("PATH=/dev/null command -v %s >/dev/null || { %s; }\n", program, run)
}
