// Package plantest runs the real command line, in this process, against a test fleet.
package plantest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sshplan/sshplan/internal/cli"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

// A Project is an operator's folders, and the fleet that they are for.
type Project struct {
	Fleet      *testenv.Fleet // nil if no command needs a host
	Host       *testenv.Host  // of Apply, Exec, Sh and Lifecycle; at first, the fleet's first
	Root       string
	PillarRoot string // Root/pillar
	StateDir   string
	// Roster and SSHConfig are the fleet's. Set one to "" to leave out its flag.
	Roster, SSHConfig string

	t        testing.TB
	undoable string // the JID for Undo
}

// New returns an empty project, which logs in as root.
func New(t testing.TB, fleet *testenv.Fleet) *Project {
	t.Helper()
	dir := t.TempDir()
	p := &Project{Fleet: fleet, Root: filepath.Join(dir, "root"), StateDir: filepath.Join(dir, "state"), t: t}
	p.PillarRoot = filepath.Join(p.Root, "pillar")
	if err := os.MkdirAll(p.PillarRoot, 0o755); err != nil {
		t.Fatal(err)
	}
	if fleet != nil {
		p.Host, p.Roster, p.SSHConfig = fleet.Hosts[0], fleet.Roster, fleet.SSHConfig
	}
	return p
}

// AsSudo makes the project log in as ops and use sudo, and returns it.
func (p *Project) AsSudo() *Project {
	p.Roster = p.Fleet.SudoRoster
	return p
}

// With returns the same project for a subtest, to which it reports failures.
func (p *Project) With(t testing.TB) *Project {
	other := *p
	other.t = t
	return &other
}

// Write puts a file below Root, and returns its path.
func (p *Project) Write(relative, text string) string {
	p.t.Helper()
	path := filepath.Join(p.Root, relative)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		p.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		p.t.Fatal(err)
	}
	return path
}

// Sh runs a script on Host, beside plan, and returns its output without
// surrounding space. The script must succeed.
func (p *Project) Sh(script string) string {
	p.t.Helper()
	out, err := p.Host.Sh(script)
	if err != nil {
		p.t.Fatalf("%s\n%s%v", script, out, err)
	}
	return strings.TrimSpace(out)
}

// A Result is what a command printed, and its exit status.
type Result struct {
	Stdout, Stderr string
	Status         int
}

func (r Result) String() string {
	return fmt.Sprintf("status %d\nstdout:\n%s\nstderr:\n%s", r.Status, r.Stdout, r.Stderr)
}

// Args returns a command's arguments with the project's flags, but for those that it has.
func (p *Project) Args(args ...string) []string {
	var flags []string
	for _, flag := range []struct{ name, short, value string }{
		{"--inventory", "-i", p.Roster}, {"--ssh-config", "--ssh-config", p.SSHConfig},
		{"--root", "--root", p.Root}, {"--state-dir", "--state-dir", p.StateDir},
	} {
		given := slices.ContainsFunc(args, func(arg string) bool {
			return arg == flag.name || arg == flag.short || strings.HasPrefix(arg, flag.name+"=")
		})
		if flag.value != "" && !given {
			flags = append(flags, flag.name, flag.value)
		}
	}
	return slices.Insert(slices.Clone(args), min(1, len(args)), flags...)
}

// Plan runs a command, such as Plan("exec", "*", "test.ping").
func (p *Project) Plan(args ...string) Result { return p.Start(args...).Wait() }

// A Run is a command that may not have ended yet.
type Run struct {
	stdout, stderr output
	interrupts     chan os.Signal
	status         int
	done           chan struct{}
}

// Start runs a command in the background. The end of the test cancels it.
func (p *Project) Start(args ...string) *Run {
	r := &Run{interrupts: make(chan os.Signal, 2), done: make(chan struct{})}
	process := cli.Process{Args: p.Args(args...), Stdin: strings.NewReader(""), Stdout: &r.stdout, Stderr: &r.stderr, Interrupts: r.interrupts, Connect: checkingSyntax(p.t)}
	ctx, cancel := context.WithCancel(p.t.Context())
	go func() {
		defer close(r.done)
		defer cancel()
		r.status = cli.Main(ctx, process)
	}()
	p.t.Cleanup(func() { <-r.done })
	return r
}

// Interrupt is Ctrl-C.
func (r *Run) Interrupt() {
	select {
	case r.interrupts <- os.Interrupt:
	case <-r.done:
	}
}

// Stderr returns the progress so far.
func (r *Run) Stderr() string { return r.stderr.String() }

// Wait waits for the command to end.
func (r *Run) Wait() Result {
	<-r.done
	return Result{r.stdout.String(), r.stderr.String(), r.status}
}

type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Exec runs a function on Host, and returns its value and plan's exit status.
func (p *Project) Exec(function string, args ...string) (value.Value, int) {
	p.t.Helper()
	result := p.Plan(append([]string{"exec", "--out", "json", p.Host.Name, function}, args...)...)
	return p.returnIn(result), result.Status
}

func (p *Project) returnIn(result Result) value.Value {
	p.t.Helper()
	data, found := p.Returns(result)[p.Host.Name]
	if !found {
		p.t.Fatalf("plan printed no return of %s: %v", p.Host.Name, result)
	}
	return data
}
