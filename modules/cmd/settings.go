package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/runas"
)

// ignored are Salt's arguments about its own log, its terminal and Windows.
var ignored = []string{"log_callback", "quiet", "use_vt", "password", "windows_codepage"}

// settings are the arguments that every way of running a command shares, in Salt's order.
type settings struct {
	Cwd              string        `salt:"cwd" help:"The working folder, as an absolute path. By default, the user's home."`
	Stdin            *string       `salt:"stdin" help:"Text for standard input, which is otherwise empty. The two characters \\n stand for a newline."`
	Runas            string        `salt:"runas" help:"The user to run as, with that user's login environment. Needs root."`
	Group            string        `salt:"group" help:"The group to run as, by name. Needs root. On a host without runuser, such as Alpine, the command is then in none of the user's other groups."`
	Shell            string        `salt:"shell" help:"The shell that reads the command. By default, /bin/sh."`
	PythonShell      bool          `salt:"python_shell" default:"true" help:"If false, the command is only split into words: pipes, globs and variables mean nothing."`
	Env              runas.Env     `salt:"env,credentials" help:"Environment variables, as a map or a list of maps. Values are not expanded."`
	CleanEnv         bool          `salt:"clean_env" help:"Start from an empty environment."`
	Template         string        `salt:"template" help:"Render the command (or the script) first. The only engine is jinja."`
	Rstrip           bool          `salt:"rstrip" default:"true" help:"Drop white space from the end of the output."`
	Umask            string        `salt:"umask" help:"The umask, in octal."`
	LogLevel         string        `salt:"output_loglevel" help:"With 'quiet', the output is not shown while the command runs. Other levels have no effect."`
	HideOutput       bool          `salt:"hide_output" help:"Report empty stdout and stderr."`
	Timeout          time.Duration `salt:"timeout" help:"Kill the command and its children after this long, with retcode 1. With expect_reboot, bounds the wait for the new boot instead."`
	ResetLocale      bool          `salt:"reset_system_locale" default:"true" help:"Run in the C locale. If false, the login's own is kept."`
	IgnoreRetcode    bool          `salt:"ignore_retcode" help:"Do not fail a function call for the command's exit status. A state still fails."`
	Background       bool          `salt:"bg" help:"Start the command and do not wait. Its output and status are lost, and no timeout applies, as in Salt."`
	PrependPath      string        `salt:"prepend_path" help:"Folders to put at the front of PATH."`
	Path             string        `salt:"path" help:"Replaces PATH."`
	SuccessRetcodes  retcodes      `salt:"success_retcodes" help:"Exit statuses to report as 0."`
	SuccessStdout    phrases       `salt:"success_stdout" help:"Report status 0 if stdout holds one of these texts."`
	SuccessStderr    phrases       `salt:"success_stderr" help:"Report status 0 if stderr holds one of these texts."`
	RedirectStderr   bool          `salt:"redirect_stderr" help:"Mix stderr into stdout."`
	StdinRawNewlines bool          `salt:"stdin_raw_newlines" help:"Leave \\n in stdin as it is."`
	ExpectReboot     bool          `salt:"expect_reboot" help:"The command reboots the host: wait for the new boot, and count that as success."`
	Saltenv          string        `salt:"saltenv" help:"The environment of a salt:// script."`
}

func (s settings) Validate() error {
	switch {
	case s.Template != "" && s.Template != "jinja":
		return fmt.Errorf("the template engine '%s' is not available: use jinja", s.Template)
	case s.Background && s.ExpectReboot:
		return errors.New("'bg' and 'expect_reboot' exclude each other: one waits and the other does not")
	}
	return s.options().Validate()
}

func (s settings) options() runas.Options {
	env := s.Env
	if s.Path != "" {
		env = append(slices.Clip(env), runas.Variable{Name: "PATH", Value: s.Path})
	}
	return runas.Options{
		User: s.Runas, Group: s.Group, Cwd: s.Cwd, Umask: s.Umask, Shell: s.Shell,
		Env: env, PrependPath: s.PrependPath, CleanEnv: s.CleanEnv, KeepLocale: !s.ResetLocale,
		MergeStderr: s.RedirectStderr, Background: s.Background,
		Discard: s.HideOutput && len(s.SuccessStdout)+len(s.SuccessStderr) == 0,
	}
}

// WrapScript serves the engine, for "runas" on the states of other modules.
func (s settings) WrapScript(script string) string { return runas.Script(s.options(), script) }

// forShell returns what the shell should read for a command line.
func (s settings) forShell(text string) (string, error) {
	if s.PythonShell {
		return text, nil
	}
	words, err := shell.Split(text)
	return shell.Join(words...), err
}

func (s settings) input() []byte {
	switch {
	case s.Stdin == nil:
		return nil
	case s.StdinRawNewlines:
		return []byte(*s.Stdin)
	}
	// As in Salt's TimedProc.
	return []byte(strings.ReplaceAll(*s.Stdin, `\n`, "\n"))
}

func (s settings) succeeds(out modules.Output) bool {
	return slices.Contains(s.SuccessRetcodes, out.Status) || s.SuccessStdout.anyIn(out.Stdout) || s.SuccessStderr.anyIn(out.Stderr)
}

// commandLine is shell text, or a list of words that are taken as they are.
type commandLine string

func (l *commandLine) DecodeArg(v value.Value, at value.Origin) error {
	words, err := signature.Strings(v, at)
	if _, isList := v.(*value.List); isList {
		*l = commandLine(shell.Join(words...))
	} else {
		*l = commandLine(words[0])
	}
	return err
}

// phrases is a list, or one text with commas between the items.
type phrases []string

func (p *phrases) DecodeArg(v value.Value, at value.Origin) (err error) {
	text, isText := v.(string)
	if !isText {
		*p, err = signature.Strings(v, at)
		return err
	}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			*p = append(*p, item)
		}
	}
	return nil
}

func (p phrases) anyIn(text string) bool {
	return slices.ContainsFunc(p, func(phrase string) bool { return strings.Contains(text, phrase) })
}

type retcodes []int

func (r *retcodes) DecodeArg(v value.Value, at value.Origin) error {
	var items phrases
	if err := items.DecodeArg(v, at); err != nil {
		return err
	}
	for _, item := range items {
		retcode, err := signature.Int(item)
		if err != nil {
			return err
		}
		*r = append(*r, retcode)
	}
	return nil
}
