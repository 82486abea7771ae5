package modules

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"time"
)

// Host is the machine that a module works on. Scripts are POSIX sh. They run as
// the roster's user, or through sudo, doas or su, with LC_ALL=C and a service's folders on PATH.
// An error means that there is no answer; a script's own failure is in its [Output].
type Host interface {
	// ID is the host's name in the inventory.
	ID() string
	// Look answers read-only probes, in order, in at most one round trip.
	// Answers are remembered until an action outdates them.
	Look(ctx context.Context, probes ...Probe) ([]Output, error)
	// Act runs a script that changes something, or that a user wrote.
	Act(ctx context.Context, action Action) (Output, error)
	// Stage copies content to a new private file in dir ("" for scratch space),
	// checks its hash and returns its path. What is not renamed is removed later.
	Stage(ctx context.Context, content Content, dir string) (path string, err error)
	// Reboot runs a script that reboots the host, and waits for the new boot.
	// If the script fails, it returns that output at once.
	Reboot(ctx context.Context, reboot Reboot) (Output, error)
	// Dial opens a TCP connection from the host, through SSH.
	Dial(ctx context.Context, address string) (net.Conn, error)
	// Mark and Marked keep flags for the rest of the job, such as "the package indexes are fresh".
	Mark(flag string, on bool)
	Marked(flag string) bool
}

// Probe is a read-only question. It is either a Script of its own, or a Subject
// of a Kind, which is answered together with all other subjects of that kind.
type Probe struct {
	Script  string
	Kind    *ProbeKind
	Subject string
	// Name says what a Script asks, such as "system.reboot_required". A resumed job
	// plays back the answers of each name in order, so keep it when you edit the Script.
	Name string
	// Steady says that no action with known [Effect.Writes] can change the answer to a Script.
	Steady bool
}

// ProbeKind is a question that one command answers for many subjects.
type ProbeKind struct {
	// Name is unique among kinds.
	Name string
	// Script asks about distinct subjects, of which there may be thousands.
	Script func(subjects []string) string
	// Split returns one answer for each subject. An answer must not depend on
	// which other subjects were asked about.
	Split func(subjects []string, merged Output) ([]Output, error)
	// Basis may be nil, or return nil. Every action then outdates the answer.
	Basis func(subject string, answer Output, others Answers) *Basis
}

// Action is a script that may change the host. Unless it is Repeatable it is a
// durable job: it outlives a lost link or controller, and never runs twice.
type Action struct {
	// Name tells the action from the others of its state, in a word such as
	// "install". A resumed job finds a running action by it.
	Name   string
	Script string
	// Stdin is the script's input, for small contents. Without it, that is /dev/null.
	Stdin []byte
	// Timeout, if set, kills the script.
	Timeout time.Duration
	// Repeatable marks an action that is quick and safe to run twice. It skips
	// the cost of a job, and is sent again after a lost link.
	Repeatable bool
	// Harmless lets the action run while a state decides, and so in a test run:
	// refreshing package indexes, or a download to scratch space.
	Harmless bool
	// Quiet keeps the output from the live view and from --stream.
	Quiet bool
	// Shown, if set, is given each piece of the standard output in turn, and returns what those two show of it.
	Shown func(piece string) string
	// Then lists probes that will be asked next. They share the action's round trip.
	Then []Probe
	// Recovery tells the operator what to do if the outcome is unknown.
	Recovery string
	// Effect may be nil. The action then travels alone, and outdates every answer.
	Effect *Effect
	// Keeps names all that it changes. An undoable job has that kept first, as by [Keep].
	Keeps []Thing
}

// Reboot describes a reboot.
type Reboot struct {
	// Script reboots the host, or schedules that.
	Script string
	// Delay is how far ahead Script schedules the reboot with shutdown(8).
	Delay time.Duration
	// Timeout bounds the wait for the new boot, after Delay. Zero is the default.
	Timeout time.Duration
	// NoWait returns once Script has run. Later work on the host waits first.
	NoWait bool
	// Command marks Script as a user's command, which may work for long before
	// it reboots. It runs as a durable job, and a new boot is its success.
	Command bool
	// Stdin is the input of a Command.
	Stdin []byte
}

// Output is what a script gave.
type Output struct {
	Stdout, Stderr string
	Status         int
	PID            int
	TimedOut       bool
	// Truncated is set if output went past the cap and was cut.
	Truncated bool
}

// shellPlace is how dash, BusyBox and bash begin a complaint about our scripts. A job's path differs
// from host to host, which would keep equal failures from being shown as one.
var shellPlace = regexp.MustCompile(`(?m)^(?:/bin/sh: (?:\d+: eval|eval: line \d+)|/.*/\.plan-job-\w+/run\.[\w.]+: (?:\d+: eval|(?:eval: )?line \d+)): `)

// Err returns nil if the script succeeded, or else an error with what it printed.
func (o Output) Err() error {
	if o.Status == 0 && !o.TimedOut {
		return nil
	}
	for _, text := range []string{o.Stderr, o.Stdout} {
		if text = strings.TrimSpace(text); text != "" {
			return errors.New(shellPlace.ReplaceAllString(text, ""))
		}
	}
	return fmt.Errorf("exit status %d", o.Status)
}

// Look answers one probe.
func (c *Call) Look(ctx context.Context, probe Probe) (Output, error) {
	answers, err := c.Host.Look(ctx, probe)
	if err != nil {
		return Output{}, err
	}
	return answers[0], nil
}

// Do runs an action, and makes an error of its failure.
func (c *Call) Do(ctx context.Context, action Action) error {
	out, err := c.Host.Act(ctx, action)
	if err != nil {
		return err
	}
	return out.Err()
}
