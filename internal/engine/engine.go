// Package engine runs plans, state files and functions on hosts. It starts and
// resumes jobs, and puts together the packages below it, which
// docs/architecture.md describes.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sshplan/sshplan/internal/builtin"
	"github.com/sshplan/sshplan/internal/engine/check"
	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/engine/steps"
	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

// What the engine's callers say, and get.
type (
	Request = project.Request
	Options = project.Options
	// HandledError is why a resume needs ResumeOptions.RerunStep or KeepSucceeded.
	HandledError = staterun.HandledError
)

// The commands that start a job.
const (
	CommandRun   = project.CommandRun
	CommandApply = project.CommandApply
	CommandExec  = project.CommandExec
)

// Engine is what stays the same from job to job.
type Engine struct {
	Registry *modules.Registry
	Store    journal.Store
	// Connect reaches the hosts. Nil means SSH.
	Connect transport.Connector
	// Local opens the controller's own shell. Nil means the real one.
	Local func() transport.Link
	// Confirm, if set, shows the operator a job that has paused, and asks whether it may go on.
	Confirm func(report *result.Report, question string) bool
	// ConfirmFaults, if set, shows the operator the faults that a check finds, and asks whether the job may start all the same.
	ConfirmFaults func(faults []string) bool
	// Seed, unless it is 0, fixes the job's random choices: a step's subset, and a retry's splay.
	Seed uint64
	// Observe, if set, is told each event, from many goroutines. Events hold no pillar.
	Observe func(result.Event)
	// WatchOutput asks for the output of running commands, as events.
	WatchOutput bool
	// ShowNewFiles asks a test run for the contents of the files that it would create.
	ShowNewFiles bool
	// Ask, if set, asks the operator for a password.
	Ask func(prompt string) (string, error)
	// SudoPassword serves hosts whose inventory entry has none.
	SudoPassword string
	// Stop, once closed, lets no new host or step start. Running ones finish.
	Stop <-chan struct{}
}

// NewRegistry returns the built-in functions, states and steps.
func NewRegistry() *modules.Registry {
	r := modules.NewRegistry()
	builtin.Register(r)
	staterun.Register(r)
	steps.Register(r)
	return r
}

// Runners returns the functions that salt.runner can call.
func Runners() *modules.Registry { return steps.Runners() }

// Start runs a new job. An error means that it could not begin, and that no
// host was touched. When ctx ends, Start returns what is known so far and leaves
// running actions to go on, so that the job can be resumed.
func (e *Engine) Start(ctx context.Context, request Request) (*result.Report, error) {
	p, err := e.open(ctx, request, project.NeedsAll)
	if err != nil {
		return nil, err
	}
	if err := e.validate(p); err != nil {
		return nil, err
	}
	jid := journal.NewJID()
	files, err := e.Store.Create(jid)
	if err != nil {
		return nil, record.Unwritable(err)
	}
	j := e.newJob(job.Setup{Project: p, JID: jid, Record: record.New(jid, files), Events: files, Report: &result.Report{}})
	defer j.Close()
	j.SaveRequest(p.Request)
	setDeadline(j)
	return e.run(ctx, j, files), nil
}

// Check finds the faults of a plan and of the state files that it names, or of a state file alone.
func (e *Engine) Check(ctx context.Context, subject string, kind check.Kind, words []string, options Options) (*check.Result, error) {
	p, err := e.open(ctx, Request{Command: CommandRun, Subject: subject, Words: words, Options: options}, project.NeedsNone)
	if err != nil {
		return nil, err
	}
	return check.File(ctx, p, kind)
}

// CheckTree finds what would not run in all files of the roots.
func (e *Engine) CheckTree(ctx context.Context, words []string, options Options) (*check.TreeResult, error) {
	p, err := e.open(ctx, Request{Command: CommandApply, Words: words, Options: options}, project.NeedsNone)
	if err != nil {
		return nil, err
	}
	return check.Tree(ctx, p)
}

func (e *Engine) open(ctx context.Context, request Request, needs project.Needs) (*project.Project, error) {
	return project.Open(ctx, request, project.Setup{Registry: e.Registry, Runners: Runners(), Ask: e.Ask, SudoPassword: e.SudoPassword, Warn: e.warn, Needs: needs})
}

// warn tells the operator something that is no part of a job's events.
func (e *Engine) warn(message string) {
	if e.Observe != nil {
		e.Observe(result.Event{Kind: result.Warned, Time: time.Now(), Text: message})
	}
}

// validate finds the faults that leave a job nothing to do.
func (e *Engine) validate(p *project.Project) error {
	if jid := p.Options.VersionsOf; jid != "" && jid != rollout.Canary {
		report, err := e.Store.Report(jid)
		if err == nil {
			_, err = job.TestedIn(report)
		}
		if err != nil {
			return fmt.Errorf("--versions-of: %w", err)
		}
	}
	if p.Request.Command == CommandRun {
		_, err := steps.PlanOf(p)
		return err
	}
	if p.NoInventory != nil || p.Request.Undo != nil {
		return p.NoInventory
	}
	_, err := p.Inventory.ParseTarget(p.Request.Target, "")
	return cmp.Or(err, fanout.Pace{}.Check(p))
}

// setDeadline opens the window of the command line, if it has one.
func setDeadline(j *job.Job) {
	if until := j.Command.Policy.Until; until != nil {
		j.Deadline = until.End(j.Began, j.Began)
		j.Record.Deadline().Save(j.Deadline)
	}
}

// newJob adds what the engine was given.
func (e *Engine) newJob(s job.Setup) *job.Job {
	s.Pool, s.Local = e.connect(s.Project, s.JID, s.Resumed), transport.Local
	s.Observe, s.WatchOutput, s.Seed = e.Observe, e.WatchOutput, cmp.Or(e.Seed, rand.Uint64())
	s.OnKeep = e.saveWayToHosts
	s.ShowNewFiles = e.ShowNewFiles
	if s.Others = (others{e, s.Project}); e.Local != nil {
		s.Local = e.Local
	}
	if s.ConfirmFaults = e.ConfirmFaults; e.Confirm != nil {
		s.Confirm = func(question string) bool { return e.Confirm(s.Report, question) }
	}
	return job.New(s)
}

func (e *Engine) connect(p *project.Project, jid string, resumed bool) transport.Pool {
	connect := e.Connect
	if connect == nil {
		connect = transport.SSH
	}
	return connect(sshexec.Options{ConfigFile: p.Options.SSHConfig, AcceptNewHostKeys: p.Options.AcceptNewHostKeys, Ask: e.Ask, Tell: p.Warn, Run: jid, Resumed: resumed})
}
