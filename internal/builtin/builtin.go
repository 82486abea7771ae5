// Package builtin lists the modules that plan ships with.
package builtin

import (
	"github.com/sshplan/sshplan/modules"
)

// Register adds every built-in module.
func Register(r *modules.Registry) {
}
