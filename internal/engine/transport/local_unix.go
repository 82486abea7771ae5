//go:build unix

package transport

import (
	"os/exec"
	"syscall"
)

// ownGroup keeps the terminal's first Ctrl-C from a command, and lets a timeout kill its children too.
func ownGroup(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
