//go:build unix

package janitor

import (
	"os/exec"
	"syscall"
)

// Detach gives cmd a session of its own, out of reach of the terminal's Ctrl-C.
func Detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
