package plantest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"go.uber.org/goleak"

	"github.com/sshplan/sshplan/internal/cli"
	"github.com/sshplan/sshplan/internal/text/shell"
)

const asPlanVariable = "PLANTEST_AS_PLAN"

// StatusLeaked is the exit status of a spawned command that left a goroutine running.
const StatusLeaked = 97

// Main is the TestMain of a package that uses Spawn: the test binary doubles as plan.
func Main(m *testing.M) {
	if os.Getenv(asPlanVariable) == "" {
		os.Exit(m.Run())
	}
	interrupts := cli.NotifyInterrupts()
	status := cli.Main(context.Background(), cli.Process{
		Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Interrupts: interrupts,
	})
	if err := lastingGoroutines(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = StatusLeaked
	}
	os.Exit(status)
}

// lastingGoroutines gives those that are ending some seconds, for a loaded machine.
func lastingGoroutines() (err error) {
	for range 10 {
		if err = goleak.Find(); err == nil {
			break
		}
	}
	return err
}

// ShellFunction returns sh that defines plan as this test binary.
func ShellFunction(t testing.TB) string {
	t.Helper()
	return "plan() { " + launcher(t) + ` "$@"; }` + "\n"
}

func launcher(t testing.TB) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return shell.Join("env", asPlanVariable+"=1", "GORACE=atexit_sleep_ms=0", self)
}

// A Process is a command in a process of its own, which can be killed.
type Process struct {
	*os.Process
	stdout, stderr output
	status         int
	done           chan struct{}
}

// Spawn starts a command. The end of the test kills it.
func (p *Project) Spawn(args ...string) *Process { return p.SpawnAfter("", args...) }

// SpawnAfter is Spawn from a shell that runs a script first, such as a ulimit.
func (p *Project) SpawnAfter(script string, args ...string) *Process {
	p.t.Helper()
	child := &Process{done: make(chan struct{})}
	command := exec.CommandContext(p.t.Context(), "sh", "-c", script+"\nexec "+launcher(p.t)+" "+shell.Join(p.Args(args...)...))
	command.Stdout, command.Stderr = &child.stdout, &child.stderr
	if err := command.Start(); err != nil {
		p.t.Fatal(err)
	}
	child.Process = command.Process
	go func() {
		defer close(child.done)
		_ = command.Wait() // the status says it all
		child.status = command.ProcessState.ExitCode()
	}()
	p.t.Cleanup(func() { <-child.done })
	return child
}

// Done is closed once the process has ended.
func (c *Process) Done() <-chan struct{} { return c.done }

// Stderr returns the progress so far.
func (c *Process) Stderr() string { return c.stderr.String() }

// Wait waits for the process to end. The status of one that was killed is -1.
func (c *Process) Wait() Result {
	<-c.done
	return Result{c.stdout.String(), c.stderr.String(), c.status}
}
