//go:build unix

package transport

import (
	"os/exec"
	"syscall"
)

// ownGroup keeps the terminal's first Ctrl-C from a command, and lets a timeout kill its children too. It is a
// session of its own, so that a program which wants the terminal fails at once, and is not stopped for ever.
func ownGroup(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
