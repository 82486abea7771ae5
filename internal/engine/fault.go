package engine

import (
	"cmp"
	"errors"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
)

// Fault is one thing that is wrong.
type Fault struct {
	At      value.Origin
	Message string
	// dropsArgument marks a fault with which nothing may run.
	dropsArgument bool
}

func (f Fault) String() string {
	return (&signature.Error{At: f.At, Message: f.Message}).Error()
}

// faultsOf takes an error apart. What has no place of its own is put at fallback.
func faultsOf(err error, fallback value.Origin) []Fault {
	if compiled, is := errors.AsType[sls.Errors](err); is {
		var faults []Fault
		for _, f := range compiled {
			faults = append(faults, Fault{At: cmp.Or(f.Origin, fallback), Message: f.Message})
		}
		return faults
	}
	placed, _ := errors.AsType[*signature.Error](located(fallback, err))
	return []Fault{{At: placed.At, Message: placed.Message}}
}

func (w *workspace) withExcerpt(f Fault) string {
	return strings.TrimSpace(f.String() + "\n" + w.tree.Excerpt(f.At))
}
