//go:build unix

package child

import (
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

//go:embed keeper.sh
var keeperScript string

// A keeper is a shell that cleans up when its input ends, as that does however this process dies.
type keeper struct {
	command *exec.Cmd
	orders  io.WriteCloser
	folder  string
}

func startKeeper() (*keeper, error) {
	k := &keeper{command: exec.Command("/bin/sh", "-c", keeperScript, "plan-keeper")} //nolint:noctx // it must outlive any context
	k.command.SysProcAttr = detached()
	var err error
	if k.orders, err = k.command.StdinPipe(); err == nil {
		err = k.command.Start()
	}
	if err != nil {
		return nil, err
	}
	return k, nil
}

func (k *keeper) add(pid int)    { fmt.Fprintln(k.orders, "add", pid) }
func (k *keeper) remove(pid int) { fmt.Fprintln(k.orders, "remove", pid) }

func (k *keeper) dir() (_ string, err error) {
	if k.folder == "" {
		if k.folder, err = os.MkdirTemp("", "plan-ssh-"); err == nil {
			fmt.Fprintln(k.orders, "folder", k.folder)
		}
	}
	return k.folder, err
}

func (k *keeper) close() {
	k.orders.Close()
	_ = k.command.Wait() // it has nothing to tell
}

// A session of its own has no terminal. Ignoring SIGINT would not do: the client
// of a ControlMaster, and many wrappers, handle it all the same.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// These fail only if the group has ended.
func terminate(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGTERM) }
func kill(p *os.Process)      { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
