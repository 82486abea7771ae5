package cli

import (
	"cmp"
	"time"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/signature"
)

// globalFlags may stand on every command, so that a wrapper can always pass them.
// The project file can set only flags with a "project" tag, which project.go reads. It may
// set --ssh-command, since the inventory and the ssh_config that it names can run programs too.
type globalFlags struct {
	Inventory         []string `short:"i" sep:"none" placeholder:"SOURCE" project:"inventory" group:"Hosts" help:"A roster, an Ansible inventory, a script, 'vagrant', or a list such as 'web1,root@db:2222'. Repeat to merge. Default: inventory.yaml, roster or a Vagrantfile, beside the plan or here."`
	SSHConfig         string   `name:"ssh-config" short:"F" placeholder:"FILE" project:"file" group:"Hosts" help:"Read this instead of ~/.ssh/config."`
	SSHCommand        string   `name:"ssh-command" placeholder:"CMD" project:"command" group:"Hosts" help:"Log in with this command, such as 'ssh', instead of the built-in client. 'none' is the built-in one."`
	AcceptNewHostKeys bool     `group:"Hosts" help:"Record the keys of unknown hosts. A changed key is always refused."`
	AskSudoPassword   bool     `project:"" group:"Hosts" help:"Ask for the password of sudo, doas or su. PLAN_SUDO_PASSWORD gives it too."`

	Root       []string `sep:"none" placeholder:"[ENV=]DIR" project:"root" group:"Files" help:"A folder of state files, or git+URL@REV. Repeatable. Default: the plan's folder, else this one."`
	PillarRoot []string `sep:"none" placeholder:"[ENV=]DIR" project:"root" group:"Files" help:"A folder of pillar files, or git+URL@REV. Default: pillar/ in the first root."`
	SaltConfig string   `placeholder:"FILE" project:"file" group:"Files" help:"Take roots, pillar roots, the roster, node groups and Jinja's options from a Salt master's configuration."`
	StateDir   string   `placeholder:"DIR" group:"Files" help:"Where jobs are kept. Default: PLAN_STATE_DIR, else ~/.local/state/plan."`
	Project    string   `placeholder:"FILE" group:"Files" help:"A file of default flags, or 'none'. Default: PLAN_PROJECT, else a Planfile beside the plan, here, or above."`

	GPGHome           string `name:"gpg-home" placeholder:"DIR" project:"file" group:"Secrets" help:"Where gpg has its keys. Default: GNUPGHOME, else ~/.gnupg."`
	VaultPasswordFile string `placeholder:"FILE" group:"Secrets" help:"The password of Ansible Vault data in inventories. Default: ANSIBLE_VAULT_PASSWORD_FILE."`

	Out          string `aliases:"output" placeholder:"FORMAT" project:"" group:"Output" complete:"formats" help:"highstate, nested, fold, table, txt, json, yaml, junit or markdown."`
	Summary      bool   `project:"" group:"Output" help:"End with Salt's summary of hosts."`
	Verbose      bool   `short:"v" project:"" group:"Output" help:"Say more, and name every host."`
	StateOutput  string `aliases:"state_output" placeholder:"MODE" project:"" group:"Output" complete:"state-outputs" help:"full, terse, mixed, changes or filter."`
	StateVerbose truth  `aliases:"state_verbose" default:"true" placeholder:"BOOL" project:"" group:"Output" help:"False leaves out states that succeeded without changes."`
	Stream       bool   `project:"" group:"Output" help:"Show commands' output as it comes."`
	NoColor      bool   `project:"" group:"Output" help:"Print without colour, as NO_COLOR does."`

	DetailedExitcode bool `project:"" group:"Output" help:"Exit with 0 if a job changes nothing, 2 if it has made changes or would, and 1 for any failure."`
}

// renderFlags change what files render to.
type renderFlags struct {
	Pillar     []string `sep:"none" placeholder:"YAML" project:"adds" group:"Files" help:"Data to merge over pillar, such as '{version: \"2.1\"}'."`
	Secret     []string `sep:"none" placeholder:"KEY" project:"adds" group:"Files" help:"A pillar key, such as 'db:password' or '*token', whose value is masked in all output. Repeatable."`
	AllowLocal bool     `group:"Files" help:"Let a plan, and the Jinja in plans and pillar, run cmd.*, change files and run the tree's Python on this machine."`
	Strict     bool     `xor:"faults" project:"" group:"Files" help:"Refuse to start on anything that 'plan check' would call a fault. Without it, a terminal asks first."`
	Lenient    bool     `xor:"faults" group:"Files" help:"Warn of a state's unknown arguments and run without them, instead of refusing."`
	commandFlags
}

// commandFlags name programs that give pillar. A resume takes them too, and a project file may not set them.
type commandFlags struct {
	PillarCommand string `placeholder:"PROGRAM" group:"Secrets" help:"A program that gets a host's ID, and prints YAML or JSON to merge over its pillar."`
	SecretCommand string `placeholder:"PROGRAM" group:"Secrets" help:"Like --pillar-command, but all that it prints is secret."`
}

// rolloutFlags say which hosts are worked on, and how many at a time.
type rolloutFlags struct {
	Test            bool     `group:"Rollout" help:"Only predict the changes."`
	Limit           string   `placeholder:"TARGET" project:"" group:"Rollout" complete:"hosts" help:"Only hosts that match this too."`
	Batch           string   `short:"b" aliases:"batch-size" placeholder:"SIZE" project:"" group:"Rollout" help:"At most N or N% of the hosts at a time; '1,pause,10%,30m,50%' runs a canary, waits for approval, and lets the second wave bake. Implies --max-fail 0."`
	BatchWait       seconds  `placeholder:"SECONDS" project:"" group:"Rollout" help:"Keep a freed slot empty this long."`
	MaxFail         string   `placeholder:"N|N%" project:"" group:"Rollout" help:"Start no new host once more than this many have failed."`
	SkipUnreachable bool     `project:"" group:"Rollout" help:"Go on without hosts that cannot be reached. They are still reported as failures."`
	Parallel        int      `placeholder:"N" project:"" group:"Rollout" help:"At most this many hosts at once, batch or not. Default: 256."`
	AtMost          []string `sep:"none" placeholder:"GRAIN=N" project:"" group:"Rollout" help:"No more than N or N% of the hosts with one value of the grain are at work or down. Repeatable."`
	NoGrouping      bool     `project:"" group:"Rollout" help:"Send each state's commands on their own, not together with its neighbours'. The results are the same."`
	VersionsOf      string   `placeholder:"JID|canary" project:"" group:"Rollout" complete:"jobs" help:"Upgrade to exactly the versions that an earlier job installed or predicted, or to those of the first wave."`
	Aggregate       bool     `project:"" group:"Rollout" help:"Join a run's package states into as few transactions as can be, as aggregate: true does."`
	controlFlags
}

// controlFlags may also be given to a resume, where they replace the job's own.
type controlFlags struct {
	Timeout     seconds  `short:"t" placeholder:"SECONDS" project:"" group:"Rollout" help:"How long a host may be out of reach in mid-work. Default: 300."`
	Gate        *string  `placeholder:"COMMAND" group:"Rollout" help:"Start a host only once this command succeeds on this machine."`
	GateTimeout seconds  `placeholder:"TIME" project:"" group:"Rollout" help:"Pause the job once the gate has been shut this long. Default: 10m."`
	Until       string   `placeholder:"TIME" project:"" group:"Rollout" help:"Start no host that would end after a time such as 04:00 or 90m, and pause the job."`
	Queue       bool     `project:"" group:"Rollout" help:"Wait for other jobs' locks and state runs, instead of being refused."`
	Reason      string   `placeholder:"TEXT" project:"" group:"Rollout" help:"Why, for the journal, the report, the locks and each changed host's system log."`
	Notify      []string `sep:"none" placeholder:"URL" project:"" group:"Rollout" help:"Post to this web hook at the start, a pause, the first failure and the end. Repeatable."`
}

// undoFlags make a job one that can be taken back.
type undoFlags struct {
	Undoable      bool    `project:"" group:"Undo" help:"Have each host keep what 'plan undo' needs to take the job back."`
	UndoOnFailure bool    `project:"" group:"Undo" help:"Put a host back at once if its run fails. Implies --undoable."`
	UndoOnLockout seconds `placeholder:"SECONDS" project:"" group:"Undo" help:"Have a host put itself back unless a fresh login works within this time. Implies --undoable."`
}

type jobFlags struct {
	rolloutFlags
	undoFlags
	renderFlags
}

func (g *globalFlags) options(f jobFlags) engine.Options {
	return engine.Options{
		Inventory: g.Inventory, Roots: g.Root, PillarRoots: g.PillarRoot, SaltConfig: g.SaltConfig,
		SSHConfig: g.SSHConfig, SSHCommand: g.SSHCommand, AcceptNewHostKeys: g.AcceptNewHostKeys, AskSudoPassword: g.AskSudoPassword,
		Pillar: f.Pillar, Secrets: f.Secret, AllowLocal: f.AllowLocal, Lenient: f.Lenient, Strict: f.Strict && !f.Lenient,
		GPGHome: g.GPGHome, VaultPasswordFile: g.VaultPasswordFile, SecretCommand: f.SecretCommand, PillarCommand: f.PillarCommand,
		Test: f.Test, Limit: f.Limit, Batch: f.Batch, BatchWait: time.Duration(f.BatchWait), MaxFail: f.MaxFail,
		SkipUnreachable: f.SkipUnreachable, Parallel: f.Parallel, Timeout: time.Duration(f.Timeout),
		AtMost: f.AtMost, VersionsOf: f.VersionsOf, Gate: *cmp.Or(f.Gate, new(string)), GateTimeout: time.Duration(f.GateTimeout),
		Until: f.Until, Queue: f.Queue, Reason: f.Reason, Notify: f.Notify, Aggregate: f.Aggregate, NoGrouping: f.NoGrouping,
		Undoable: f.Undoable, UndoOnFailure: f.UndoOnFailure, UndoOnLockout: time.Duration(f.UndoOnLockout),
	}
}

func (s *session) outputOptions() output.Options {
	return output.Options{
		Format: s.Out, Summary: s.Summary, Verbose: s.Verbose, Color: !s.NoColor && output.WantsColor(s.Stdout),
		StateOutput: s.StateOutput, StateVerbose: s.StateVerbose.on, Stderr: s.Stderr,
	}
}

// seconds is a number of seconds, as in Salt, or a span such as "2m".
type seconds time.Duration

func (s *seconds) UnmarshalText(text []byte) error {
	span, err := signature.Seconds(string(text))
	*s = seconds(span)
	return err
}

// truth is a flag that takes True or False as its value, as Salt's do.
type truth struct{ on bool }

func (t *truth) UnmarshalText(text []byte) (err error) {
	t.on, err = signature.Bool(string(text))
	return err
}
