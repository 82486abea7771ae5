// Package file implements Salt's file states and functions.
//
// Text is edited on the controller, and written back in place where Salt does that.
package file

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/warnings"
)

// Register adds the file states and functions.
func Register(r *modules.Registry) {
	for _, register := range []func(*modules.Registry){
		registerManaged, registerSerialize, registerDirectory, registerRecurse, registerSymlink, registerPresence, registerCopy,
		registerAppend, registerReplace, registerLine, registerBlock, registerComment, registerKeyValue,
		registerPathFunctions, registerQueries, registerFind, registerCommands,
		registerAccumulated, registerHardlink, registerMknod, registerDecode, registerCached, registerTidied, registerRetention, registerPatch,
		registerLabels, registerInspection, registerAlterations,
	} {
		register(r)
	}
}

// windowsOnly are arguments that mean nothing on other systems.
var windowsOnly = []string{"win_owner", "win_perms", "win_deny_perms", "win_inheritance", "win_perms_reset"}

func ignoring(names ...string) []string { return append(names, windowsOnly...) }

var tilde = regexp.MustCompile(`^~(?:\w[\w.-]*)?(/|$)`)

// expandHome replaces a leading ~ or ~user, as Python's expanduser does.
func expandHome(ctx context.Context, c *modules.Call, path string) (string, error) {
	prefix := strings.TrimSuffix(tilde.FindString(path), "/")
	if prefix == "" {
		return path, nil
	}
	out, err := c.Look(ctx, modules.Probe{Name: "file.home", Script: "printf %s " + prefix, Steady: true})
	if err != nil {
		return "", err
	}
	if path == prefix {
		return noteExpansion(ctx, path, out.Stdout), out.Err()
	}
	return noteExpansion(ctx, path, strings.TrimSuffix(out.Stdout, "/")+path[len(prefix):]), out.Err()
}

// absolute is expandHome for a path that is changed, which must not depend on the working directory.
func absolute(ctx context.Context, c *modules.Call, name string) (string, error) {
	path, err := expandHome(ctx, c, name)
	switch {
	case err != nil:
		return "", err
	case !strings.HasPrefix(path, "/"):
		return "", fmt.Errorf("Specified file %s is not an absolute path", name)
	case strings.ContainsRune(path, 0):
		return "", fmt.Errorf("The path %q holds a NUL byte", name)
	}
	return path, nil
}

// trimSlashes drops a path's final slashes, which would make the host follow a link.
func trimSlashes(path string) string {
	if trimmed := strings.TrimRight(path, "/"); trimmed != "" {
		return trimmed
	}
	return path[:min(len(path), 1)]
}

// look tells what is at a path, and sends other probes in the same request.
func look(ctx context.Context, c *modules.Call, path string, others ...modules.Probe) (hostfile.Info, error) {
	if len(others) > 0 {
		if _, err := c.Host.Look(ctx, append(others, hostfile.Stat(path))...); err != nil {
			return hostfile.Info{}, err
		}
	}
	return hostfile.Lookup(ctx, c, path)
}

// run runs a script that is quick, and safe to run twice. keeps is what it changes, unless its decision says that.
func run(ctx context.Context, c *modules.Call, name, script string, keeps ...modules.Thing) error {
	return runWith(ctx, c, nil, name, script, keeps...)
}

// runWith is run for a script whose effect may be known.
func runWith(ctx context.Context, c *modules.Call, effect *modules.Effect, name, script string, keeps ...modules.Thing) error {
	_, err := hostfile.Act(ctx, c, modules.Action{Name: name, Script: script, Repeatable: true, Effect: effect, Keeps: keeps})
	return err
}

// ifNoParent rewords [hostfile.ErrNoParent].
func ifNoParent(err error, format string, args ...any) error {
	if errors.Is(err, hostfile.ErrNoParent) {
		return fmt.Errorf(format, args...)
	}
	return err
}

// removal returns sh that removes files and trees.
func removal(paths ...string) string {
	var script strings.Builder
	for words := range hostfile.Words(paths) {
		script.WriteString("rm -rf " + words + " || exit\n")
	}
	return script.String()
}

func addState[A any](r *modules.Registry, state modules.State[A]) {
	state.Decide = warnings.Collect(reportingHome(state.Name, resuming(state.Decide)))
	state.Undo = undoOfState(state.Name)
	modules.AddState(r, state)
}

// function adds an execution function that gives a value or an error.
func function[A any](r *modules.Registry, name, help string, call func(context.Context, *modules.Call, A) (modules.Value, error), ignores ...string) {
	modules.AddFunction(r, modules.Function[A]{
		Name: "file." + name, Help: help, Ignores: ignores, Undo: undoOfFunction(name),
		Run: func(ctx context.Context, c *modules.Call, args A) (modules.Return, error) {
			result, err := callResuming(ctx, c, func() (modules.Value, error) { return call(ctx, c, args) })
			if err != nil {
				return modules.Return{}, err
			}
			return modules.Return{Value: result}, nil
		},
	})
}
