package signature

import (
	"fmt"

	"github.com/sshplan/sshplan/internal/text/shell"
)

// NotAvailableError says that there is no function or state of a name.
type NotAvailableError struct {
	Name, Nearest string
	// IsCommand is set if the name looks like a shell's command.
	IsCommand bool
}

func (e *NotAvailableError) Error() string {
	if e.IsCommand {
		return fmt.Sprintf("'%s' is not available. To run a command, give it to the function cmd.run: cmd.run %s", e.Name, shell.Quote(e.Name))
	}
	if e.Nearest != "" {
		return fmt.Sprintf("'%s' is not available. Did you mean '%s'?", e.Name, e.Nearest)
	}
	return fmt.Sprintf("'%s' is not available.", e.Name)
}
