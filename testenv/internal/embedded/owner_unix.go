//go:build unix

package embedded

import (
	"os"
	"os/exec"
	"syscall"
)

// runs makes cmd the owner's, in a session of its own, as sshd would.
func (o owner) runs(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if o.other {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(o.uid), Gid: uint32(o.gid)}
	}
}

// killGroup ends the process group of a command that runs has prepared.
func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }

// openPipe makes a named pipe, and holds both its ends so that it never closes.
func (o owner) openPipe(path string) (*os.File, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	if err := o.take(path, 0o600); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

// writeFile holds off forks: a child that inherited the open file would keep
// it from being run (ETXTBSY).
func writeFile(path, text string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(text), 0o600)
}
