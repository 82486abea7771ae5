package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/result"
)

type runCommand struct {
	Plan  string   `arg:"" help:"The plan: a file, or an SLS name."`
	Words []string `arg:"" optional:"" name:"k=v" help:"test=True, pillar='{...}', saltenv=ENV."`
	jobFlags
}

func (*runCommand) Help() string {
	return `Examples:

    plan run site.yaml --batch 10%
    plan run site.yaml --batch 1,25% --limit 'G@env:staging' --test`
}

func (c *runCommand) Run(s *session) error {
	return s.start(engine.Request{Command: engine.CommandRun, Subject: c.Plan, Words: c.Words, Options: s.options(c.jobFlags)})
}

type applyCommand struct {
	Target string   `arg:"" complete:"hosts" help:"The hosts, such as 'web*' or 'G@role:db and not db3'."`
	Words  []string `arg:"" optional:"" name:"sls" help:"SLS names or paths, with commas between (default: the top file), and k=v words."`
	jobFlags
}

func (*applyCommand) Help() string {
	return `Examples:

    plan apply 'web*' nginx,users --test
    plan apply '*' patch.yaml --batch 2`
}

func (c *applyCommand) Run(s *session) error {
	return s.start(engine.Request{Command: engine.CommandApply, Target: c.Target, Words: c.Words, Options: s.options(c.jobFlags)})
}

type execCommand struct {
	Target   string   `arg:"" complete:"hosts" help:"The hosts, such as 'web*' or 'G@role:db and not db3'."`
	Function string   `arg:"" complete:"functions" help:"The function; 'plan doc' lists them."`
	Words    []string `arg:"" optional:"" name:"arg" complete:"arguments" help:"Its arguments, by position or as k=v. Put '--' before one that starts with a dash."`
	jobFlags
}

func (*execCommand) Help() string {
	return `Examples:

    plan exec '*' test.ping
    plan exec 'web*' cmd.run 'df -h /' --out json
    plan exec '*' pkg.upgrade refresh=True --batch 25%`
}

func (c *execCommand) Run(s *session) error {
	return s.start(engine.Request{Command: engine.CommandExec, Target: c.Target, Subject: c.Function, Words: c.Words, Options: s.options(c.jobFlags)})
}

type resumeCommand struct {
	JID             string `arg:"" optional:"" name:"jid" complete:"jobs" help:"The job. Default: the last one."`
	AcceptChanges   bool   `help:"Go on although files that the job read have changed."`
	RerunUnknown    bool   `help:"Start over on hosts where an action's outcome is unknown. It may then run a second time."`
	RerunStep       bool   `xor:"handled" help:"Run a failed step again on all its hosts, if its onfail step has acted on some that had succeeded."`
	KeepSucceeded   bool   `xor:"handled" help:"Count hosts that had succeeded in a failed step as done, although its onfail step has acted on them."`
	SkipUnreachable bool   `help:"Go on without hosts that cannot be reached."`
	MaxFail         string `placeholder:"N|N%" help:"Start no new host once more than this many have failed."`
	Approve         bool   `help:"Go on past the pause that the job is at."`
	Skip            string `placeholder:"TARGET" complete:"hosts" help:"Go on without these hosts. They stay in the report, and the job still fails."`
	controlFlags
	commandFlags
}

func (*resumeCommand) Help() string {
	return `Hosts that succeeded are left alone, running actions are attached, and failed hosts start over.

Examples:

    plan resume
    plan resume --approve --until 04:00
    plan resume --skip web7
    plan resume 20261225093436600547 --accept-changes`
}

func (c *resumeCommand) Run(s *session) error {
	for flag, given := range map[string][]string{"--root": s.Root, "--pillar-root": s.PillarRoot, "--salt-config": strings.Fields(s.SaltConfig)} {
		if len(given) > 0 {
			fmt.Fprintf(s.Stderr, "warning: %s is ignored, as a job keeps the folders that it began with\n", flag)
		}
	}
	return s.follow(func(ctx context.Context, e *engine.Engine) (*result.Report, error) {
		return e.Resume(ctx, engine.ResumeOptions{
			JID: c.JID, AcceptChanges: c.AcceptChanges, RerunUnknown: c.RerunUnknown, SkipUnreachable: c.SkipUnreachable, MaxFail: c.MaxFail,
			RerunStep: c.RerunStep, KeepSucceeded: c.KeepSucceeded, Approve: c.Approve, Skip: c.Skip,
			Gate: c.Gate, GateTimeout: time.Duration(c.GateTimeout), Until: c.Until, Timeout: time.Duration(c.Timeout),
			Queue: c.Queue, Reason: c.Reason, Notify: c.Notify,
			Inventory: s.Inventory, SSHConfig: s.SSHConfig, SSHCommand: s.SSHCommand,
			GPGHome: s.GPGHome, VaultPasswordFile: s.VaultPasswordFile, SecretCommand: c.SecretCommand, PillarCommand: c.PillarCommand,
			AcceptNewHostKeys: s.AcceptNewHostKeys, AskSudoPassword: s.AskSudoPassword,
		})
	})
}

func (s *session) start(request engine.Request) error {
	return s.follow(func(ctx context.Context, e *engine.Engine) (*result.Report, error) { return e.Start(ctx, request) })
}

// follow runs a job with its progress on stderr, then prints its results.
func (s *session) follow(job func(context.Context, *engine.Engine) (*result.Report, error)) error {
	return s.followWith(output.Print, job)
}

func (s *session) followWith(printResults func(io.Writer, *result.Report, output.Options) error, job func(context.Context, *engine.Engine) (*result.Report, error)) error {
	if err := s.outputOptions().Validate(); err != nil {
		return err
	}
	store, err := s.store()
	if err != nil {
		return err
	}
	e, progress := s.newEngine()
	e.Store = store
	report, err := job(s.ctx, e)
	progress.Close()
	if report == nil { // with a report, the ending says what went wrong
		return err
	}
	err = printResults(s.Stdout, report, s.outputOptions())
	output.Ending(s.Stderr, report, output.EndingOptions{StateDir: s.StateDir, Verbose: s.Verbose, NoColor: s.NoColor})
	return s.statusOf(report, err)
}

func (s *session) newEngine() (*engine.Engine, output.Progress) {
	progress := output.NewProgress(s.Stderr, output.ProgressOptions{Verbose: s.Verbose, Stream: s.Stream, NoColor: s.NoColor})
	return &engine.Engine{
		Registry: s.registry(), Observe: progress.Show, WatchOutput: s.Stream || isTerminal(s.Stderr), ShowNewFiles: s.Verbose,
		Ask: s.asker(progress), Confirm: s.confirmer(progress), ConfirmFaults: s.faultConfirmer(progress), SudoPassword: os.Getenv("PLAN_SUDO_PASSWORD"), Stop: s.stop, Connect: s.Connect,
	}, progress
}
