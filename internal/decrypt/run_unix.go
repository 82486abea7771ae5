//go:build unix

package decrypt

import (
	"os/exec"
	"syscall"
)

// ownGroup keeps the first Ctrl-C, which lets running hosts finish, from a program, and lets a timeout kill its children too.
func ownGroup(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
