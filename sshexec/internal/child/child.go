// Package child runs the operator's ssh commands. The terminal's signals do not
// reach them, and none outlives this process, even if that is killed.
package child

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

const (
	// A command that ends by itself is not signalled. That spares the jump host's
	// ssh of a ControlPersist master, which stays in the command's process group.
	exitGrace = 500 * time.Millisecond
	killGrace = time.Second
)

// A Group starts processes, and ends them at its Close. The zero value is ready.
type Group struct {
	mu      sync.Mutex
	closed  bool
	keeper  *keeper
	running map[*Process]bool
	ended   sync.WaitGroup
}

// A Process is a running command. Reads and writes go to its standard output and input.
type Process struct {
	stdin, stdout *os.File
	stderr        *heldStream
	exited        chan struct{}
	status        int
	closing       func()
}

// open makes sure that the keeper runs. The caller holds the lock.
func (g *Group) open() (err error) {
	switch {
	case g.closed:
		return errors.New("the connection pool is closed")
	case g.keeper == nil:
		g.running = map[*Process]bool{}
		g.keeper, err = startKeeper()
	}
	return err
}

// Dir returns a private folder that lasts as long as the Group.
func (g *Group) Dir() (string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.open(); err != nil {
		return "", err
	}
	return g.keeper.dir()
}

// Start runs a program, with env added to this process's environment.
func (g *Group) Start(words, env []string) (*Process, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.open(); err != nil {
		return nil, err
	}
	p := &Process{stderr: newHeldStream(), exited: make(chan struct{})}
	command := exec.Command(words[0], words[1:]...) //nolint:noctx // Close ends it
	command.Env, command.SysProcAttr = append(os.Environ(), env...), detached()
	// A ControlPersist master may keep the standard error open.
	command.Stderr, command.WaitDelay = p.stderr, time.Second
	if err := p.start(command); err != nil {
		return nil, err
	}
	g.running[p] = true
	g.keeper.add(command.Process.Pid)
	closed := make(chan struct{})
	p.closing = sync.OnceFunc(func() { close(closed) })
	g.ended.Go(func() {
		_ = command.Wait() // the status says it all
		p.status = command.ProcessState.ExitCode()
		close(p.exited)
		p.stderr.end()
	})
	g.ended.Go(func() {
		p.endOnce(closed, command.Process)
		g.keeper.remove(command.Process.Pid)
		<-closed
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.running, p)
	})
	return p, nil
}

// start makes the pipes itself, as Wait would close those of exec.Cmd before all is read.
func (p *Process) start(command *exec.Cmd) error {
	input, stdin, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	stdout, output, err := os.Pipe()
	if err != nil {
		stdin.Close()
		return err
	}
	defer output.Close()
	p.stdin, p.stdout, command.Stdin, command.Stdout = stdin, stdout, input, output
	if err = command.Start(); err != nil {
		stdin.Close()
		stdout.Close()
	}
	return err
}

// endOnce returns when the process has ended, and sees to that once it is closed.
func (p *Process) endOnce(closed <-chan struct{}, process *os.Process) {
	select {
	case <-p.exited:
		return
	case <-closed:
	}
	if !p.exitsWithin(exitGrace) {
		// ssh takes SIGTERM to end its session at a master. A wrapper's children may be slower than the wrapper.
		terminate(process)
		p.exitsWithin(killGrace)
		kill(process)
		<-p.exited
	}
}

func (p *Process) exitsWithin(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// Close ends every process, and waits for that.
func (g *Group) Close() {
	g.mu.Lock()
	wasClosed := g.closed
	g.closed = true
	for p := range g.running {
		p.Close()
	}
	g.mu.Unlock()
	g.ended.Wait()
	if g.keeper != nil && !wasClosed {
		g.keeper.close()
	}
}

func (p *Process) Read(data []byte) (int, error)  { return p.stdout.Read(data) }
func (p *Process) Write(data []byte) (int, error) { return p.stdin.Write(data) }

// Said returns the last of the standard error, up to the call of Stderr.
func (p *Process) Said() string { return p.stderr.String() }

// Stderr returns the standard error, beginning with what Said has. It must then be read.
func (p *Process) Stderr() io.Reader { return p.stderr.release() }

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Wait returns the exit status, which is -1 after a signal.
func (p *Process) Wait() int {
	<-p.exited
	return p.status
}

// Close ends all reads and writes at once, and the process soon after.
func (p *Process) Close() error {
	p.stdin.Close()
	p.stdout.Close()
	p.closing()
	return nil
}
