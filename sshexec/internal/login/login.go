// Package login opens authenticated SSH connections the way OpenSSH's client
// would: by its configuration files, through its jump hosts and proxy commands,
// with its keys, agent and known_hosts. It can also leave all of that to an ssh command.
// Keys, certificates and the agent are read at each login, and other files once for each Dialer.
package login

import (
	"time"

	"github.com/sshplan/sshplan/sshexec/internal/sshconfig"
)

// DefaultTimeout bounds a login when neither the Endpoint nor ssh_config does.
const DefaultTimeout = 20 * time.Second

// An Endpoint says how to reach one host. Fields that are set win over ssh_config.
type Endpoint struct {
	// Name is the host's ID, and the name given to ssh_config if Host is empty.
	Name string
	Host string
	User string
	Port int

	IdentityFiles []string
	// Passphrase unlocks encrypted keys.
	Passphrase string
	Password   string
	// SSHOptions are "Key=value" settings, as for ssh -o.
	SSHOptions []string
	// ConfigFile is an ssh_config that is read before the others. An SSHCommand is given it in their place.
	ConfigFile string
	// SSHCommand, if not empty, is a program with its first arguments, such as {"ssh"}, which
	// logs in instead of the built-in client. It is given the fields above as ssh's flags.
	SSHCommand []string

	// Sudo runs commands as SudoUser, or as root. Setting SudoUser or Become does so too.
	Sudo         bool
	SudoUser     string
	SudoPassword string
	TTY          bool
	// Become is the program for that: "sudo", which is the default, "doas" or "su".
	Become string
	// BecomeExe is run in place of that program, and BecomeFlags are added to its arguments.
	BecomeExe, BecomeFlags []string

	// Timeout covers dial, handshake, login, sudo and the first reply. Zero is the default.
	Timeout time.Duration
	// Down, if not empty, says why the host is known to be unreachable.
	Down string
}

// CheckOptions reports the first of SSHOptions that is misspelt or malformed.
func (e Endpoint) CheckOptions() error {
	for _, option := range e.SSHOptions {
		if err := sshconfig.CheckOption(option); err != nil {
			return err
		}
	}
	return nil
}

// Options apply to every login of a Dialer.
type Options struct {
	// ConfigFile is read instead of the user's and the system's ssh_config, as by ssh -F.
	ConfigFile string
	// AcceptNewHostKeys records the keys of unknown hosts. A changed key is still refused.
	AcceptNewHostKeys bool
	// Ask reads a secret from the user. Nil means that nobody can be asked.
	Ask func(prompt string) (string, error)
	// Tell, if set, shows the user what an SSHCommand wants done, such as the touch of a hardware key.
	Tell func(message string)
}

// A Route is an Endpoint after ssh_config has had its say.
type Route struct {
	User string
	Host string
	Port int
	// Via lists the jump hosts from the nearest to the farthest, or the proxy command. An SSHCommand comes first.
	Via []string
	// IdentityFiles lists the keys that were named, not the default ones.
	IdentityFiles []string
}

// Kind says which part of a login failed.
type Kind int

// The kinds of Error.
const (
	// Network: the host did not answer, or the connection broke.
	Network Kind = iota
	// HostKey: the host's key is unknown, changed or revoked.
	HostKey
	// Refused: the host would not let the user in.
	Refused
	// Config: a local file or setting is wrong. Trying again cannot help.
	Config
)

// An Error is a failed login.
type Error struct {
	Kind Kind
	// Message names the cause and the next step.
	Message string
	// Banner is what the host said during the login, without control characters.
	Banner string
	Err    error
}

func (e *Error) Error() string {
	if e.Banner == "" {
		return e.Message
	}
	return e.Message + " (the host said: " + e.Banner + ")"
}

func (e *Error) Unwrap() error { return e.Err }
