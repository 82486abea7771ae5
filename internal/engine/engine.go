// Package engine runs plans, state files and functions on hosts.
//
// A job is one command. It fans out to hosts in rollouts; one host's part in a
// rollout is a visit; and one call of a state or function in a visit is a turn,
// which is what a module sees as its host. A plan's steps are states that run in
// a visit to the controller, so both go through the same code.
package engine

import (
	"context"
	"time"

	"github.com/sshplan/sshplan/internal/builtin"
	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/modules"
)

// Defaults for what Options and steps leave open.
const (
	DefaultParallel      = 256
	DefaultTimeout       = 5 * time.Minute
	defaultRebootTimeout = 10 * time.Minute
)

// The commands that start a job.
const (
	CommandRun   = "run"
	CommandApply = "apply"
	CommandExec  = "exec"
)

// Request is a command as the operator gave it. It is stored, for resume.
type Request struct {
	Command string `json:"command"`
	Target  string `json:"target,omitempty"`
	// Subject is the plan for run, and the function for exec.
	Subject string `json:"subject,omitempty"`
	// Words are the arguments that follow, such as "a,b" and "test=True".
	Words   []string `json:"words,omitempty"`
	Options Options  `json:"options"`
}

// Options are the flags of a Request. docs/commands.md describes them.
type Options struct {
	Inventory         []string      `json:"inventory,omitempty"`
	Roots             []string      `json:"roots,omitempty"`
	PillarRoots       []string      `json:"pillar_roots,omitempty"`
	Pillar            []string      `json:"pillar,omitempty"` // YAML texts
	Secrets           []string      `json:"secrets,omitempty"`
	SSHConfig         string        `json:"ssh_config,omitempty"`
	AcceptNewHostKeys bool          `json:"accept_new_host_keys,omitempty"`
	AskSudoPassword   bool          `json:"ask_sudo_password,omitempty"`
	Test              bool          `json:"test,omitempty"`
	Limit             string        `json:"limit,omitempty"`
	Batch             string        `json:"batch,omitempty"`
	BatchWait         time.Duration `json:"batch_wait,omitempty"`
	MaxFail           string        `json:"max_fail,omitempty"`
	SkipUnreachable   bool          `json:"skip_unreachable,omitempty"`
	Parallel          int           `json:"parallel,omitempty"`
	Timeout           time.Duration `json:"timeout,omitempty"`
	AllowLocal        bool          `json:"allow_local,omitempty"`
	Lenient           bool          `json:"lenient,omitempty"`
}

// Engine is what stays the same from job to job.
type Engine struct {
	Registry *modules.Registry
	Store    journal.Store
	// Connect reaches the hosts. Nil means SSH.
	Connect transport.Connector
	// Seed, unless it is 0, fixes the job's random choices: a step's subset, and a retry's splay.
	Seed uint64
	// Observe, if set, is told each event, from many goroutines. Events hold no pillar.
	Observe func(result.Event)
	// WatchOutput asks for the output of running commands, as events.
	WatchOutput bool
	// Ask, if set, asks the operator for a password.
	Ask func(prompt string) (string, error)
	// SudoPassword serves hosts whose inventory entry has none.
	SudoPassword string
	// Stop, once closed, lets no new host or step start. Running ones finish.
	Stop <-chan struct{}
}

// NewRegistry returns the built-in functions and states.
func NewRegistry() *modules.Registry {
	r := modules.NewRegistry()
	builtin.Register(r)
	addStateFunctions(r)
	addAgentFunctions(r)
	addSteps(r)
	return r
}

// Start runs a new job. An error means that it could not begin, and that no
// host was touched. When ctx ends, Start returns what is known so far and leaves
// running actions to go on, so that the job can be resumed.
func (e *Engine) Start(ctx context.Context, request Request) (*result.Report, error) {
	work, err := e.openWorkspace(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := work.validate(); err != nil {
		return nil, err
	}
	jid := journal.NewJID()
	record, err := e.Store.Create(jid)
	if err != nil {
		return nil, unwritable(err)
	}
	j := newJob(work, jid, record, nil)
	defer j.close()
	j.tape.Note(requestKey, savedRequest{Version: resumeVersion, Request: work.request})
	return j.run(ctx), nil
}
