package staterun

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/lang/slot"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// In Salt, "runas" on any state applies to the commands that its module starts.
var (
	// startNoCommands do their work inside Salt's own process, so runas does not reach it.
	startNoCommands = strings.Fields("alias archive cp environ file grains haproxy host http ini logrotate pkgrepo ssh_auth test x509")
	// takeUser name the user of their commands in an argument of their own.
	takeUser = strings.Fields("gem git npm pip virtualenv")
)

var octalMask = regexp.MustCompile(`^0*[0-7]{1,3}$`)

// scriptWrapper is the arguments of cmd.run, which know how to become another user.
type scriptWrapper interface{ WrapScript(script string) string }

// takeSurroundings takes "runas" and "umask" from a state that has no such argument of its own.
// It returns what they make of an action's script, or nil.
func (d *Declaration) takeSurroundings(registry *modules.Registry, declared *modules.Signature, args *value.Map) (wrap func(string) string, err error) {
	take := func(name string) string {
		if get(args, name) == nil || declared.Declares(name) || d.passesOn(registry, name) {
			return ""
		}
		d.Own.Delete(name)
		return value.Text(get(args, name), args.Origin(name))
	}
	user, umask := take("runas"), take("umask")
	if slot.In(user) {
		return nil, diag.Errorf(args.Origin("runas"), "'runas' takes a slot only on a state that has such an argument of its own")
	}
	if umask != "" && !octalMask.MatchString(umask) {
		return nil, diag.Errorf(args.Origin("umask"), "Invalid umask: %s", umask)
	}
	if module, _, _ := strings.Cut(d.Name, "."); user != "" && declared.Declares("user") && (slices.Contains(takeUser, module) || strings.HasPrefix(module, "postgres_")) {
		d.Own.Set("user", cmp.Or(get(d.Own, "user"), value.Value(user)))
		user = ""
	}
	if d.umask = umask; umask != "" {
		wrap = func(script string) string { return "umask " + umask + "\n" + script }
	}
	if user == "" || !d.startsCommands() {
		return wrap, nil
	}
	run, err := registry.Base().Function("cmd.run")
	if err != nil {
		return nil, err
	}
	wrapper, err := signature.DecodeAs[scriptWrapper](run, value.NewList(":"), value.MapOf("runas", user, "umask", umask))
	if err != nil {
		return nil, fmt.Errorf("runas: %w", err)
	}
	return wrapper.WrapScript, nil
}

// passesOn reports whether the state is module.run in its older form, with an argument for its function.
func (d *Declaration) passesOn(registry *modules.Registry, name string) bool {
	if !d.Traits.CallsFunctions || len(signature.FunctionKeys(d.Own)) > 0 {
		return false
	}
	function, err := registry.Function(value.Str(get(d.Own, "name")))
	return err == nil && function.Declares(name)
}

// startsCommands reports whether the state starts commands in Salt, for which it names no user itself.
func (d *Declaration) startsCommands() bool {
	names := []string{d.Name}
	if d.Traits.CallsFunctions {
		if names = signature.FunctionKeys(d.Own); len(names) == 0 {
			names = []string{value.Str(get(d.Own, "name"))}
		}
	}
	return slices.ContainsFunc(names, func(name string) bool {
		module, _, _ := strings.Cut(name, ".")
		_, named := signature.Listed(get(d.Own, name), value.Origin{})
		return !slices.Contains(startNoCommands, module) && !named.Has("runas")
	})
}

// withWrappedActions has every action of a state go through wrap. Its probes only read, and so stay as they are, and merge.
func withWrappedActions(bound modules.BoundState, wrap func(string) string, umask string) modules.BoundState {
	type decider = func(context.Context, *modules.Call) (modules.Decision, error)
	wrapped := func(decide decider) decider {
		if decide == nil {
			return nil
		}
		return func(ctx context.Context, c *modules.Call) (modules.Decision, error) {
			frame := call.Of(c)
			c.Host, frame.State.Umask = wrappingHost{frame.Host, wrap}, umask
			return decide(ctx, c)
		}
	}
	bound.Decide, bound.OnWatch = wrapped(bound.Decide), wrapped(bound.OnWatch)
	return bound
}

type wrappingHost struct {
	session.Host
	wrap func(script string) string
}

func (h wrappingHost) Act(ctx context.Context, action modules.Action) (modules.Output, error) {
	action.Script = h.wrap(action.Script)
	return h.Host.Act(ctx, action)
}
