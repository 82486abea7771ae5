// Package cli is plan's command line: flags, signals, streams and exit statuses.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/modules"
)

// exitUsage is the status for a command line that cannot be read, as Salt's is.
const exitUsage = 64

const description = `Run Salt orchestration and state files over plain SSH.

Examples:

    plan exec '*' test.ping -i web1,web2
    plan check site.yaml
    plan run site.yaml --batch 10%`

// Process is what a command runs with.
type Process struct {
	Args           []string // without the program's name
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Interrupts     <-chan os.Signal
	// Connect reaches the hosts. Nil means SSH.
	Connect transport.Connector
	// Modules add functions and states to the built-in ones.
	Modules []func(*modules.Registry)
}

type commandLine struct {
	Version kong.VersionFlag `help:"Print the version."`
	globalFlags

	Init    initCommand    `cmd:"" help:"Write a small working project to start from."`
	Run     runCommand     `cmd:"" help:"Run a plan: steps that say where, and in what order."`
	Apply   applyCommand   `cmd:"" help:"Apply state files to hosts."`
	Exec    execCommand    `cmd:"" help:"Call one function on hosts."`
	Cp      cpCommand      `cmd:"" help:"Copy files and folders to hosts, or fetch them."`
	Resume  resumeCommand  `cmd:"" help:"Go on with a job that stopped."`
	Undo    undoCommand    `cmd:"" help:"Take back a job that ran with --undoable."`
	Export  exportCommand  `cmd:"" help:"Hand a job over: write it to a file for a colleague."`
	Import  importCommand  `cmd:"" help:"Take over a job that was exported."`
	Lock    lockCommand    `cmd:"" help:"Keep jobs from changing hosts."`
	Unlock  unlockCommand  `cmd:"" help:"Free the locks on hosts, whoever has them."`
	Locks   locksCommand   `cmd:"" help:"Show who has locked which hosts, and why."`
	Patches patchesCommand `cmd:"" help:"Show the upgrades and reboots that are pending."`
	Check   checkCommand   `cmd:"" help:"Find the faults of plans and state files, without connecting."`
	Render  renderCommand  `cmd:"" help:"Show the text that a state file, pillar file or template gives for hosts."`
	Hosts   hostsCommand   `cmd:"" help:"Show which hosts a target matches, and how each is reached."`
	Jobs    jobsCommand    `cmd:"" help:"List the jobs, or print one's results."`
	Events  eventsCommand  `cmd:"" help:"Print a job's events, with Salt's tags."`
	Report  reportCommand  `cmd:"" help:"Write a job's report as one HTML page."`
	Doc     docCommand     `cmd:"" help:"Describe functions, states and their arguments."`

	Completion completionCommand `cmd:"" help:"Print the script that makes a shell complete plan's commands."`
	Complete   completeCommand   `cmd:"" name:"__complete" hidden:"" passthrough:""`
	Generate   generateCommand   `cmd:"" name:"__generate" hidden:""`
}

// session is what each command's Run method is given.
type session struct {
	Process
	*globalFlags
	// ctx ends at the second interrupt, and stop is closed at the first.
	ctx  context.Context
	stop <-chan struct{}
}

// exitStatus is the error of a command that has said all that there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs one command, and returns its exit status.
func Main(ctx context.Context, p Process) int {
	var line commandLine
	answered := false // by --help or --version
	args := p.Args
	if len(args) == 0 || args[0] == "help" {
		args = slices.Concat(args[min(1, len(args)):], []string{"--help"})
	}
	parser, err := newParser(&line, args, kong.Writers(p.Stdout, p.Stderr), kong.Exit(func(int) { answered = true }))
	if err != nil {
		return complain(p.Stderr, err)
	}
	parsed, err := parser.Parse(args)
	if answered {
		return 0
	}
	if p.readerIsGone(err) {
		return exitClosedPipe
	}
	if err != nil {
		complain(p.Stderr, fmt.Errorf("%w\n%s", err, usageAdvice(err)))
		return exitUsage
	}
	if err := useProjectFile(parsed, &line, p.Stderr); err != nil {
		return complain(p.Stderr, err)
	}
	ctx, stop, release := watchInterrupts(ctx, p.Interrupts)
	defer release()
	if err := parsed.Run(&session{Process: p, globalFlags: &line.globalFlags, ctx: ctx, stop: stop}); p.readerIsGone(err) {
		return exitClosedPipe
	} else if err != nil {
		return complain(p.Stderr, err)
	}
	return 0
}

func usageAdvice(err error) string {
	fault, isFault := errors.AsType[*kong.ParseError](err)
	if !isFault || fault.Context == nil || fault.Context.Selected() == nil {
		return "See 'plan --help'."
	}
	command := fault.Context.Selected().Name
	if command == "exec" && strings.Contains(err.Error(), "unknown flag") {
		return "Quote a command whole, as in cmd.run 'ls -l'. See 'plan exec --help'."
	}
	return "See 'plan " + command + " --help'."
}

func complain(stderr io.Writer, err error) int {
	if status, isStatus := errors.AsType[exitStatus](err); isStatus {
		return int(status)
	}
	fmt.Fprintln(stderr, "plan: "+words.Clean(err.Error()))
	return result.ExitFailed
}

// untilInterrupt returns a context for a command that has nothing to finish: the first interrupt ends it.
func (s *session) untilInterrupt() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(s.ctx)
	go func() {
		select {
		case <-s.stop:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

func (s *session) store() (journal.Store, error) {
	return journal.Open(s.StateDir)
}
