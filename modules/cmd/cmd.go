// Package cmd runs users' commands and scripts: Salt's cmd functions and states.
package cmd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/runas"
)

// Register adds the cmd functions and states.
func Register(r *modules.Registry) {
	r.SetTraits("cmd", modules.Traits{RunsCommands: true})
	registerFunctions(r)
	registerWhich(r)
	registerStates(r)
}

// outcome is what a command gave, in Salt's terms.
type outcome struct {
	pid, retcode   int
	stdout, stderr string
	timedOut       bool
	background     bool   // it has no retcode yet
	missing        string // why its script was not found
}

// value is the map of cmd.run_all.
func (o outcome) value() *modules.Map {
	m := modules.MapOf("pid", o.pid, "retcode", o.retcode, "stdout", o.stdout, "stderr", o.stderr)
	if o.background {
		m.Set("retcode", nil)
	}
	if o.missing != "" {
		m.Set("cache_error", true)
	}
	return m
}

// invocation is a command that is ready to send.
type invocation struct {
	settings
	label    string // names the command in messages
	text     string // for the shell
	preamble string // runs first, as the login's user
	harmless bool
	stateful bool // its output says whether it succeeded
	piped    bool // see [runas.ReopensOutput]
	// statusOnly says that its output is not returned.
	statusOnly bool
	// keeps is what takes it back.
	keeps []modules.Thing
}

// command prepares a command line.
func (s settings) command(ctx context.Context, c *modules.Call, text string) (invocation, error) {
	var err error
	if s.Template != "" {
		for _, field := range []*string{&text, &s.Cwd} {
			if *field, err = c.Files.Render(ctx, modules.Template{Text: *field}); err != nil {
				return invocation{}, err
			}
		}
	}
	run := invocation{settings: s, label: text, piped: runas.ReopensOutput(text)}
	run.text, err = s.forShell(text)
	return run, err
}

// run sends the command in one action, and asks the host nothing else.
func (in invocation) run(ctx context.Context, c *modules.Call) (outcome, error) {
	if strings.Contains(in.text, "\x00") {
		return outcome{}, errors.New("a command cannot hold a NUL byte: pass such data as stdin")
	}
	options := in.options()
	options.Piped, options.StatusOnly = in.piped, in.statusOnly && len(in.SuccessStdout)+len(in.SuccessStderr) == 0
	out, err := in.send(ctx, c, in.preamble+runas.Script(options, in.text))
	if err != nil {
		return outcome{}, err
	}
	if err := runas.Refusal(out); err != nil {
		return outcome{}, err
	}
	switch {
	case out.TimedOut:
		message := fmt.Sprintf("%s : Timed out after %v seconds", in.label, float64(in.Timeout)/float64(time.Second))
		return outcome{pid: out.PID, retcode: 1, stdout: in.shown(message), timedOut: true}, nil
	case in.Background:
		return started(out)
	}
	return in.finished(out), nil
}

func (in invocation) send(ctx context.Context, c *modules.Call, script string) (modules.Output, error) {
	ctx, err := modules.Keep(ctx, in.keeps...)
	if err != nil {
		return modules.Output{}, err
	}
	if in.ExpectReboot && !in.harmless {
		return c.Host.Reboot(ctx, modules.Reboot{Script: script, Command: true, Stdin: in.input(), Timeout: in.Timeout})
	}
	return c.Host.Act(ctx, modules.Action{
		Name: "run", Script: script, Stdin: in.input(), Timeout: in.Timeout,
		Harmless: in.harmless, Quiet: in.HideOutput || in.LogLevel == "quiet", Effect: in.effect(),
	})
}

// effect is nil unless the exit status alone says whether the command succeeded.
func (in invocation) effect() *modules.Effect {
	if in.stateful || in.Background || len(in.SuccessRetcodes)+len(in.SuccessStdout)+len(in.SuccessStderr) > 0 {
		return nil
	}
	return &modules.Effect{Anything: true}
}

func started(out modules.Output) (outcome, error) {
	result := outcome{background: true}
	if _, err := fmt.Sscan(out.Stdout, &result.pid); err != nil {
		return outcome{}, fmt.Errorf("the command could not be started in the background: %s", out.Stderr)
	}
	return result, nil
}

func (in invocation) finished(out modules.Output) outcome {
	result := outcome{pid: out.PID, retcode: out.Status, stdout: in.shown(out.Stdout), stderr: in.shown(out.Stderr)}
	if in.succeeds(out) {
		result.retcode = 0
	}
	return result
}

func (s settings) shown(output string) string {
	if s.HideOutput {
		return ""
	}
	if s.Rstrip {
		output = strings.TrimRightFunc(output, unicode.IsSpace)
	}
	// Map replaces each byte that is not UTF-8, as Salt does.
	return strings.Map(func(r rune) rune { return r }, output)
}
