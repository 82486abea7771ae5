package child

import (
	"errors"
	"os"
	"syscall"
)

// Windows has no keeper. If this process is killed, its commands end when they find their pipes closed.
type keeper struct{}

func startKeeper() (*keeper, error) { return &keeper{}, nil }

func (*keeper) add(int)              {}
func (*keeper) remove(int)           {}
func (*keeper) dir() (string, error) { return "", errors.ErrUnsupported }
func (*keeper) close()               {}

// A new process group gets no Ctrl-C, but keeps the console for its prompts.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// These fail only if the process has ended.
func terminate(p *os.Process) { _ = p.Kill() }
func kill(p *os.Process)      { _ = p.Kill() }
