// Package plan runs Salt orchestration and state files over SSH from a Go
// program, as the plan command does. Jobs are journalled in the same place, so
// "plan jobs", "plan report" and "plan resume" work on them. No Planfile is read.
//
// [Main] is that command itself, with modules of your own. Only it can resume a job that uses those.
package plan

import (
	"context"
	"io"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/modules"
)

// Options mean what the command's flags of the same names do.
type Options struct {
	Inventory   []string
	Roots       []string
	PillarRoots []string
	SaltConfig  string
	// Pillar is YAML or JSON text.
	Pillar    string
	Secrets   []string
	SSHConfig string
	// SSHCommand is split into words as by a shell.
	SSHCommand string
	StateDir   string
	Test       bool
	Limit      string
	Batch      string
	MaxFail    string
	Strict     bool

	GPGHome           string
	VaultPasswordFile string
	// SecretCommand and PillarCommand are split into words as by a shell.
	SecretCommand string
	PillarCommand string

	// Modules add functions and states to the built-in ones.
	Modules []func(*modules.Registry)
	// Progress, if set, is told who is doing what.
	Progress io.Writer
}

// Run runs a plan, given as a file or an SLS name.
//
// An error means that the job could not begin; failures on hosts are in the
// Result. If ctx ends, Run returns what is known so far, and the actions that
// are running on hosts go on.
func Run(ctx context.Context, plan string, o Options) (*Result, error) {
	return start(ctx, engine.Request{Command: engine.CommandRun, Subject: plan}, o)
}

// Apply applies state files, named with commas between, to the hosts of a
// target. With no names, it applies the top file. It ends as [Run] does.
func Apply(ctx context.Context, target, sls string, o Options) (*Result, error) {
	request := engine.Request{Command: engine.CommandApply, Target: target}
	if sls != "" {
		request.Words = []string{sls}
	}
	return start(ctx, request, o)
}

// Exec calls a function on the hosts of a target, with arguments written as on
// the command line. It ends as [Run] does.
func Exec(ctx context.Context, target, function string, args []string, o Options) (*Result, error) {
	return start(ctx, engine.Request{Command: engine.CommandExec, Target: target, Subject: function, Words: args}, o)
}

func start(ctx context.Context, request engine.Request, o Options) (*Result, error) {
	request.Options = engine.Options{
		Inventory: o.Inventory, Roots: o.Roots, PillarRoots: o.PillarRoots, SaltConfig: o.SaltConfig, Secrets: o.Secrets, SSHConfig: o.SSHConfig,
		SSHCommand: o.SSHCommand, Test: o.Test, Limit: o.Limit, Batch: o.Batch, MaxFail: o.MaxFail, Strict: o.Strict,
		GPGHome: o.GPGHome, VaultPasswordFile: o.VaultPasswordFile, SecretCommand: o.SecretCommand, PillarCommand: o.PillarCommand,
	}
	if o.Pillar != "" {
		request.Options.Pillar = []string{o.Pillar}
	}
	store, err := journal.Open(o.StateDir)
	if err != nil {
		return nil, err
	}
	e := &engine.Engine{Registry: engine.NewRegistry(), Store: store}
	for _, register := range o.Modules {
		register(e.Registry)
	}
	if o.Progress != nil {
		progress := output.NewProgress(o.Progress, output.ProgressOptions{})
		defer progress.Close()
		e.Observe = progress.Show
	}
	report, err := e.Start(ctx, request)
	if err != nil {
		return nil, err
	}
	return &Result{report}, nil
}

// Result is what a job did.
type Result struct{ report *result.Report }

// Return is what one host gave for one step, or for the whole of [Apply] or [Exec].
type Return struct {
	// Step is the ID of the step, or "" outside a plan.
	Step string
	Host string
	// Status is "succeeded", "failed", "unreachable", "outcome unknown", "not started" or "running".
	Status  string
	Retcode int
	// Value is the host's data in Salt's shape.
	Value modules.Value
}

// JID returns the job's ID.
func (r *Result) JID() string { return r.report.Course().JID }

// ExitStatus returns the status that the command would exit with. It is 0 only if all went well.
func (r *Result) ExitStatus() int { return r.report.ExitStatus() }

// Returns has one entry for each targeted host of each step, in order.
func (r *Result) Returns() []Return {
	var returns []Return
	for _, outcome := range r.report.Outcomes() {
		for _, ret := range outcome.Returns {
			returns = append(returns, Return{Step: outcome.Name, Host: ret.Host, Status: string(ret.Status), Retcode: ret.Retcode, Value: ret.Value()})
		}
	}
	return returns
}

// Print writes the results as the command does. The format is one that --out takes, or "" for the default.
func (r *Result) Print(w io.Writer, format string) error {
	return output.Print(w, r.report, output.Options{Format: format, StateVerbose: true})
}
