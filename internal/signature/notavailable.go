package signature

import "fmt"

// NotAvailableError says that there is no function or state of a name.
type NotAvailableError struct{ Name, Nearest string }

func (e *NotAvailableError) Error() string {
	if e.Nearest != "" {
		return fmt.Sprintf("'%s' is not available. Did you mean '%s'?", e.Name, e.Nearest)
	}
	return fmt.Sprintf("'%s' is not available.", e.Name)
}
