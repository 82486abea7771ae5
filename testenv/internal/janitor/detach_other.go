//go:build !unix

package janitor

import "os/exec"

// Detach does nothing where there are no sessions.
func Detach(*exec.Cmd) {}
