// Package selinux manages SELinux's mode, booleans, policy modules, and rules for files and ports.
package selinux

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
	"github.com/sshplan/sshplan/modules/internal/warnings"
)

var (
	needSemanage = hostcmd.Need("semanage", "policycoreutils-python-utils")
	needSemodule = hostcmd.Need("semodule", "policycoreutils")
)

// Register adds the selinux states and functions.
func Register(r *modules.Registry) {
	registerMode(r)
	registerBooleans(r)
	registerModules(r)
	registerFileRules(r)
	registerPortRules(r)
}

// addAction adds a function that does what a state would, and returns true.
func addAction[A any](r *modules.Registry, name, help string, state warnings.Decide[A]) {
	lookup.Add(r, modules.Function[A]{Name: name, Help: help}, hostcmd.AsFunction(state))
}

// addCommand is addAction for the functions that Salt has return a command's status.
func addCommand[A any](r *modules.Registry, name, help string, state warnings.Decide[A]) {
	lookup.Add(r, modules.Function[A]{Name: name, Help: help}, func(ctx context.Context, c *modules.Call, a A) (modules.Value, error) {
		decision, err := state(ctx, c, a)
		done, err := hostcmd.Perform(ctx, decision, err)
		return modules.MapOf("retcode", 0, "stdout", done.Comment, "stderr", "", "changes", cmp.Or(done.Changes, value.NewMap())), err
	})
}

// semanage is a job, because a change of the policy may take minutes.
func semanage(c *modules.Call, words ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		return c.Do(ctx, modules.Action{Name: "semanage", Script: needSemanage + "semanage " + shell.Join(words...)})
	}
}

// option returns a flag and its value, unless that is empty.
func option(flag, text string) []string {
	if text == "" {
		return nil
	}
	return []string{flag + "=" + text}
}

// onOff is a boolean in any of Salt's spellings.
type onOff bool

func (o *onOff) DecodeArg(v modules.Value, _ modules.Origin) error {
	switch text := strings.ToLower(value.Str(v)); text {
	case "1", "on", "yes", "true", "enabled":
		*o = true
	case "0", "off", "no", "false", "disabled":
		*o = false
	default:
		return fmt.Errorf("expected on or off, not '%s'", text)
	}
	return nil
}

func (o onOff) String() string {
	if o {
		return "on"
	}
	return "off"
}
