// Package runas wraps a script so that it runs as another user, or with another
// folder, environment, umask or shell.
//
// The script and the environment's values reach the shell on a file descriptor,
// so they appear in no process's arguments and have no size limit.
package runas

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

// Options are a script's surroundings. The zero value is /bin/sh in the home folder.
type Options struct {
	// User and Group need root, unless they are the login's own. The script gets
	// the environment of User's login shell, without what that prints.
	User, Group string
	Cwd         string
	Umask       string // in octal
	Shell       string
	Env         Env
	PrependPath string
	// CleanEnv starts from an empty environment, or from User's login environment alone.
	CleanEnv bool
	// KeepLocale gives the script the login's locale instead of C.
	KeepLocale bool
	// MergeStderr sends the script's standard error to its standard output.
	MergeStderr bool
	// Discard throws the script's output away on the host.
	Discard bool
	// Piped gives the script pipes to write to, for which see [ReopensOutput].
	Piped bool
	// Background starts the script without waiting, and prints only its process ID.
	Background bool
	// StatusOnly says that nobody reads the script's output, so any shell's messages will do.
	StatusOnly bool
}

const (
	defaultShell  = "/bin/sh"
	refusalPrefix = "cannot start: "
	refusalStatus = 125
)

var octalMask = regexp.MustCompile(`^0*[0-7]{1,3}$`)

// Validate finds options that no host could honour.
func (o Options) Validate() error {
	switch {
	case strings.Contains(o.User+o.Group+o.Cwd+o.Shell+o.PrependPath, "\x00"):
		return errors.New("a command's user, folder and shell cannot hold a NUL byte")
	case o.Umask != "" && !octalMask.MatchString(o.Umask):
		return fmt.Errorf("Invalid umask: '%s'", o.Umask)
	}
	return o.Env.validate()
}

// Script returns sh text that runs script with o, on the same standard input
// and with its exit status. The text replaces or ends its shell, so put it in
// parentheses to go on afterwards. Descriptors 7 and 8 are passed on.
func Script(o Options, script string) string {
	program, text := defaultShell, ""
	switch {
	case o.Shell == "" || o.Shell == defaultShell:
		text = inline(script)
	case IsBourne(o.Shell):
		program, text = o.Shell, "eval "+shell.Quote(script)
	default:
		text = "exec " + shell.Quote(o.Shell) + " /dev/fd/4 4" + hereDocument(script)
	}
	text = o.setup() + o.piped(text)
	// The shell reads the whole group before it runs any of it, so the script's
	// commands cannot eat their own text.
	start := "exec 3<&0 4" + hereDocument("{ "+text+"\n} <&3 3<&-") + o.launch(program)
	if o.Background {
		start = "{ (\ntrap '' HUP\n" + start + ") <&3 3<&- >/dev/null 2>&1 & } 3<&0\necho $!\n"
	}
	return o.checks() + o.direct(script) + start
}

// Refusal returns why a [Script] did not start, or nil if it did.
func Refusal(out modules.Output) error {
	if reason, refused := strings.CutPrefix(out.Stderr, refusalPrefix); refused && out.Status == refusalStatus {
		return shell.NotStartedError{Reason: strings.TrimSpace(reason)}
	}
	return nil
}

func refuse(reason string) string { return refuseWith(shell.Quote(reason)) }

// refuseWith takes the reason as an sh word.
func refuseWith(word string) string {
	return fmt.Sprintf(`{ printf '%s%%s\n' %s >&2; exit %d; }`, refusalPrefix, word, refusalStatus)
}

// IsBourne reports whether a shell reads POSIX sh text.
func IsBourne(program string) bool {
	return slices.Contains([]string{"sh", "ash", "dash", "bash", "ksh", "mksh", "zsh"}, path.Base(program))
}

// inline prefers the bare text, with which error messages are those of "sh -c".
// Text that could swallow what follows it goes through eval.
func inline(script string) string {
	if strings.Contains(script, "<<") || strings.HasSuffix(script, `\`) {
		return "eval " + shell.Quote(script)
	}
	return script
}

// hereDocument returns a redirection that supplies text and a newline. The
// delimiter starts as no line does, if it can: dash loses a byte from a line
// that starts like the delimiter and goes on outside ASCII.
func hereDocument(text string) string {
	lead := "@"
	for _, c := range "@%^~+=:,_QZ" {
		if lead = string(c); !strings.HasPrefix(text, lead) && !strings.Contains(text, "\n"+lead) {
			break
		}
	}
	end := lead + "END"
	for n := 0; strings.Contains(text, end); n++ {
		end = fmt.Sprintf("%sEND%d.", lead, n)
	}
	return "<<'" + end + "'\n" + text + "\n" + end + "\n"
}

func (o Options) switchesUser() bool { return o.User != "" || o.Group != "" }

// checks runs before anything is started, as the login's user.
func (o Options) checks() string {
	var b strings.Builder
	if o.Cwd != "" {
		b.WriteString(o.cwdCheck())
	}
	if o.Shell != "" {
		fmt.Fprintf(&b, "case $(command -v -- %s) in '') %s;; esac\n", shell.Quote(o.Shell), refuse("The shell "+o.Shell+" is not available"))
	}
	if o.switchesUser() {
		b.WriteString(o.accountChecks())
	}
	return b.String()
}

func (o Options) cwdCheck() string {
	if !path.IsAbs(o.Cwd) {
		return refuse("Specified cwd '"+o.Cwd+"' either not absolute or does not exist") + "\n"
	}
	return "[ -d " + shell.Quote(o.Cwd) + " ] || " + o.refuseCwd() + "\n"
}

func (o Options) refuseCwd() string {
	return refuse(`Desired working directory "` + o.Cwd + `" is not available`)
}

// setup runs in the final shell. It is one line, so that the script keeps its line numbers.
func (o Options) setup() string {
	steps := []string{"cd 2>/dev/null || cd /"}
	if o.Cwd != "" {
		steps[0] = "cd " + shell.Quote(o.Cwd) + " 2>/dev/null || " + o.refuseCwd()
	}
	if o.Umask != "" {
		steps = append(steps, "umask "+shell.Quote(o.Umask))
	}
	steps = append(steps, o.locale()...)
	steps = append(steps, o.Env.Exports()...)
	if o.PrependPath != "" {
		steps = append(steps, "export PATH="+shell.Quote(o.PrependPath)+`:"$PATH"`)
	}
	if o.Discard {
		steps = append(steps, "exec >/dev/null")
	}
	if o.MergeStderr || o.Discard {
		steps = append(steps, "exec 2>&1")
	}
	return strings.Join(steps, "; ") + "; "
}

func (o Options) locale() []string {
	setsCategory := func(v Variable) bool { return strings.HasPrefix(v.Name, "LC_") }
	switch {
	case o.KeepLocale:
		return nil
	case slices.ContainsFunc(o.Env, setsCategory):
		// LC_ALL would overrule the user's own category.
		return []string{"unset LC_ALL LANGUAGE", "export LC_CTYPE=C LC_NUMERIC=C LC_TIME=C LC_COLLATE=C LC_MONETARY=C LC_MESSAGES=C"}
	case o.switchesUser() || o.CleanEnv:
		return []string{"unset LANGUAGE", "export LC_ALL=C"}
	}
	return nil
}

const restoreLocale = `unset LC_ALL
[ -z "$PLAN_LC_ALL" ] || export LC_ALL="$PLAN_LC_ALL"
[ -z "$PLAN_LANGUAGE" ] || export LANGUAGE="$PLAN_LANGUAGE"
`

// launch starts program on the text at descriptor 4.
func (o Options) launch(program string) string {
	var b strings.Builder
	if o.KeepLocale {
		b.WriteString(restoreLocale)
	}
	if o.switchesUser() {
		b.WriteString(login(program))
	}
	b.WriteString("exec ")
	if o.CleanEnv {
		b.WriteString("env -i ")
	}
	b.WriteString(shell.Quote(program) + " -s <&4 4<&-\n")
	return b.String()
}
