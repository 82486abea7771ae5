package project

import (
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/saltconfig"
)

// The commands that start a job.
const (
	CommandRun   = "run"
	CommandApply = "apply"
	CommandExec  = "exec"
)

// CommandRender is "plan render", which starts no job. Its Subject is the file.
const CommandRender = "render"

// Request is a command as the operator gave it. It is stored, for resume.
type Request struct {
	Command string `json:"command"`
	Target  string `json:"target,omitempty"`
	// Subject is the plan for run, and the function for exec.
	Subject string `json:"subject,omitempty"`
	// Words are the arguments that follow, such as "a,b" and "test=True".
	Words   []string `json:"words,omitempty"`
	Options Options  `json:"options"`
	// Copy is set for cp.
	Copy *Copy `json:"copy,omitempty"`
	// Dir is the folder in which the command was given.
	Dir string `json:"dir,omitempty"`
	// Undo is set for that command.
	Undo *Undo `json:"undo,omitempty"`
}

// Options are the flags of a Request. docs/reference/commands.md describes them.
type Options struct {
	Inventory         []string      `json:"inventory,omitempty"`
	Roots             []string      `json:"roots,omitempty"`
	PillarRoots       []string      `json:"pillar_roots,omitempty"`
	SaltConfig        string        `json:"salt_config,omitempty"`
	Pillar            []string      `json:"pillar,omitempty"` // YAML texts
	Secrets           []string      `json:"secrets,omitempty"`
	SSHConfig         string        `json:"ssh_config,omitempty"`
	SSHCommand        string        `json:"ssh_command,omitempty"`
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
	AtMost            []string      `json:"at_most,omitempty"`
	Gate              string        `json:"gate,omitempty"`
	GateTimeout       time.Duration `json:"gate_timeout,omitempty"`
	Until             string        `json:"until,omitempty"`
	VersionsOf        string        `json:"versions_of,omitempty"`
	Queue             bool          `json:"queue,omitempty"`
	Notify            []string      `json:"notify,omitempty"`
	Reason            string        `json:"reason,omitempty"`
	Undoable          bool          `json:"undoable,omitempty"`
	UndoOnFailure     bool          `json:"undo_on_failure,omitempty"`
	UndoOnLockout     time.Duration `json:"undo_on_lockout,omitempty"`
	NoGrouping        bool          `json:"no_grouping,omitempty"`
	Lenient           bool          `json:"lenient,omitempty"`
	Strict            bool          `json:"strict,omitempty"`
	Aggregate         bool          `json:"aggregate,omitempty"`
	GPGHome           string        `json:"gpg_home,omitempty"`
	VaultPasswordFile string        `json:"vault_password_file,omitempty"`
	SecretCommand     string        `json:"secret_command,omitempty"`
	PillarCommand     string        `json:"pillar_command,omitempty"`

	// Master holds what SaltConfig had that no flag stands for.
	Master *saltconfig.Settings `json:"master,omitempty"`
}

// Defaults for what Options leave open.
const (
	DefaultParallel = 256
	DefaultTimeout  = 5 * time.Minute
)

// OrchestrateRunner is the runner that runs a plan.
const OrchestrateRunner = "state.orchestrate"

// SLSWord returns the index of the word of "apply" that names state files, or -1.
func (r Request) SLSWord() int {
	if r.Command != CommandApply {
		return -1
	}
	return slices.IndexFunc(r.Words, func(word string) bool { return !namedWord.MatchString(word) })
}

// withSLS returns the request with other names of state files in that word.
func (r Request) withSLS(names []string) Request {
	r.Words = slices.Clone(r.Words)
	r.Words[r.SLSWord()] = strings.Join(names, ",")
	return r
}
