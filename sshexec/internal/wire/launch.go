package wire

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/shell"
)

// The programs that can start a Shell as another user.
const (
	Sudo = "sudo"
	Doas = "doas"
	Su   = "su"
)

// Launch says how to start a Shell.
type Launch struct {
	// Tag is a plain word that shows in the shell's arguments, so that a later shell can find it.
	Tag string
	TTY bool
	// Become is Sudo, Doas or Su, or empty to stay the login's user.
	Become string
	// Exe, if set, is run in place of that program. Flags follow its own.
	Exe, Flags     []string
	User, Password string
	// Silence is how long the host may give no sign of life.
	Silence time.Duration
}

// OnTerminal reports whether the shell gets a terminal. Only there do doas and every su read a password.
func (l Launch) OnTerminal() bool { return l.TTY || (l.hasOwnPrompt() && l.Password != "") }

// hasOwnPrompt reports whether the program asks for a password in words that we cannot choose.
func (l Launch) hasOwnPrompt() bool { return l.Become == Doas || l.Become == Su }

// converses reports whether the shell must be known to run before it is written to.
// "sudo -n" and "doas -n" never read their input, but su has no such flag.
func (l Launch) converses() bool {
	return l.TTY || l.Become == Su || (l.Become != "" && l.Password != "")
}

var userName = regexp.MustCompile(`^[\pL\pN_#][\pL\pN_.@$ -]*$`)

// Check returns a [*SetupError] if no host could start such a shell.
func (l Launch) Check() error {
	switch {
	case !slices.Contains([]string{"", Sudo, Doas, Su}, l.Become):
		return &SetupError{fmt.Sprintf("become must be sudo, doas or su, not %q", l.Become)}
	case l.User != "" && !userName.MatchString(l.User):
		return &SetupError{fmt.Sprintf("sudo_user %q is not a user name", l.User)}
	case strings.ContainsAny(l.Password, "\r\n"):
		return &SetupError{fmt.Sprintf("the sudo password has a line break, which %s cannot read", cmp.Or(l.Become, Sudo))}
	}
	return nil
}

// Command is read by the login shell, so it keeps to what sh, tcsh and fish agree on.
func (l Launch) Command() string {
	words := l.shellWords()
	switch l.Become {
	case Sudo:
		words = append(l.sudoWords(), words...)
	case Doas:
		words = append(l.doasWords(), words...)
	case Su:
		words = append(l.suWords(), "-c", "exec "+shell.Join(words...))
	}
	if l.hasOwnPrompt() && l.converses() {
		// What the user's start-up files print comes before this, and is no prompt.
		words = append([]string{"/bin/sh", "-c", l.say("asking") + ` >&2; exec "$@"`, "sh"}, words...)
	}
	return "exec " + shell.Join(words...)
}

// say returns a command that prints WORD-TAG. The quotes keep an error that cites the command from doing so.
func (l Launch) say(word string) string { return `echo "` + word + `"-` + l.Tag }

func (l Launch) shellWords() []string {
	if !l.converses() {
		return []string{"/bin/sh", "-s", l.Tag}
	}
	// No $0 here: under "sudo -i" a login shell would expand it.
	script := l.say("ready") + "; "
	if l.hasOwnPrompt() && l.Password != "" {
		// A password that was sent at what only looked like a prompt must not run as a command.
		// On a terminal bash's "read" takes more than its line, so nothing follows that until "ready".
		script = l.say("clearing") + `; while read -r line && test "$line" != ` + l.Tag + "; do :; done; " + script
	}
	script += "exec /bin/sh -s " + l.Tag
	if l.OnTerminal() {
		// A shell that starts with its output on a terminal is interactive, and BusyBox reads +i as -i. Begin restores the output.
		script = "stty raw -echo -iexten; " + script + " 3>&1 >/dev/null 2>&1"
	}
	return []string{"/bin/sh", "-c", script}
}

func (l Launch) program() []string {
	if len(l.Exe) > 0 {
		return slices.Clone(l.Exe)
	}
	return []string{l.Become}
}

func (l Launch) sudoWords() []string {
	own := []string{"-H", "-n"}
	if l.Password != "" {
		own = []string{"-H", "-S", "-p", "password-" + l.Tag}
	}
	return slices.Concat(l.program(), own, l.flagsAndUser())
}

func (l Launch) doasWords() []string {
	if l.Password != "" {
		return append(l.program(), l.flagsAndUser()...)
	}
	return slices.Concat(l.program(), []string{"-n"}, l.flagsAndUser())
}

// Letters that sudo or doas take without a value.
var plainFlags = regexp.MustCompile(`^-[AbBEHiknPsS]+$`)

// flagsAndUser leaves out -n, which Ansible's users often have among their flags: the password decides on that.
func (l Launch) flagsAndUser() []string {
	var words []string
	for _, flag := range l.Flags {
		if plainFlags.MatchString(flag) {
			// sudo-rs refuses a flag that is given twice.
			flag = strings.NewReplacer("n", "", "H", "", "S", "").Replace(flag)
		}
		if flag != "-" && flag != "--non-interactive" {
			words = append(words, flag)
		}
	}
	if l.User != "" {
		words = append(words, "-u", l.User)
	}
	return words
}

func (l Launch) suWords() []string {
	words, user := l.program(), cmp.Or(l.User, "root")
	if user != "root" && len(l.Exe) == 0 {
		words = append(words, "-s", "/bin/sh") // a service's account has no shell
	}
	return slices.Concat(words, l.Flags, []string{user})
}
