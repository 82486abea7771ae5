package staterun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// condition is one entry of onlyif or unless: a command, or a function call.
type condition struct {
	command  string
	function string
	args     modules.Args
	// part is the path of the part of the function's return that counts.
	part string
}

type conditions []condition

func (c *conditions) callFunctions() bool {
	return slices.ContainsFunc(*c, func(one condition) bool { return one.function != "" })
}

func (c *conditions) DecodeArg(v value.Value, at value.Origin) error {
	list, isList := v.(*value.List)
	if !isList {
		list = value.NewList()
		list.AppendAt(v, at)
	}
	for i, entry := range list.Items {
		one, err := readCondition(entry, list.Origin(i))
		if err != nil {
			return err
		}
		*c = append(*c, one)
	}
	return nil
}

func readCondition(entry value.Value, at value.Origin) (condition, error) {
	call, isCall := entry.(*value.Map)
	if !isCall {
		if holds, isBool := entry.(bool); isBool { // what Jinja printed
			return condition{command: fmt.Sprint(holds)}, nil
		}
		command, err := signature.Text(entry, at)
		return condition{command: command}, err
	}
	function, named := get(call, "fun").(string)
	if !named {
		return condition{}, errors.New("expected a command, or a map with 'fun' (quote a command that holds ': ')")
	}
	c := condition{function: function, args: modules.Args{Named: call.Copy()}}
	c.part, _ = get(call, "get_return").(string)
	if positional := get(call, "args"); positional != nil {
		var isList bool
		if c.args.Positional, isList = positional.(*value.List); !isList {
			return c, errors.New("'args' must be a list")
		}
	}
	for _, key := range []string{"fun", "args", "get_return"} {
		c.args.Named.Delete(key)
	}
	return c, nil
}

// guardedOnce does not ask a step's guards again once they have let it begin:
// its first hosts may have changed the answer, and resume would leave out the rest.
func (a *attempt) guardedOnce(ctx context.Context) (skip string, err error) {
	if a.declared.Step == nil {
		return guarded(ctx, a.frame, a.declared)
	}
	if a.record.Begun() {
		return "", nil
	}
	if skip, err = guarded(ctx, a.frame, a.declared); skip == "" && err == nil {
		a.record.NoteBegun()
	}
	return skip, err
}

// guarded evaluates a state's guards. If one skips the state, it returns the comment.
func guarded(ctx context.Context, f *call.Frame, d *Declaration) (skip string, err error) {
	var comments []string
	skipped := false
	for _, guard := range []struct {
		name       string
		conditions conditions
		skipsIf    bool
	}{{"onlyif", d.onlyif, false}, {"unless", d.unless, true}} {
		if len(guard.conditions) == 0 {
			continue
		}
		holds, err := allHold(ctx, f, guard.conditions, d.guardOptions)
		if _, is := errors.AsType[shell.NotStartedError](err); is {
			// As in Salt. Under --test, the folder or user is often one that an earlier state would make.
			f.Host.Log(modules.Warning, fmt.Sprintf("%s could not start, so the state is skipped: %v", guard.name, err))
			return fmt.Sprintf("%s condition is %t: it could not start: %v", guard.name, guard.skipsIf, err), nil
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", guard.name, err)
		}
		comments = append(comments, fmt.Sprintf("%s condition is %t", guard.name, holds))
		skipped = skipped || holds == guard.skipsIf
	}
	exists, err := created(ctx, f, d.creates)
	if exists {
		comments = append(comments, strings.Join(d.creates, ", ")+" exists")
	}
	if skipped && errors.Is(err, errHidden) {
		err = nil
	}
	if err != nil || (!skipped && !exists) {
		return "", err
	}
	return strings.Join(comments, "\n"), nil
}

func allHold(ctx context.Context, f *call.Frame, all conditions, options *value.Map) (bool, error) {
	for _, c := range all {
		if held, err := holds(ctx, f, c, options); err != nil || !held {
			return false, err
		}
	}
	return true, nil
}

func holds(ctx context.Context, f *call.Frame, c condition, options *value.Map) (bool, error) {
	if c.function == "" {
		c.args = modules.Args{Positional: value.NewList(c.command), Named: options}
	}
	args, err := fillGuard(ctx, f, c.args)
	if err != nil {
		return false, err
	}
	if c.function == "" {
		ret, err := f.CallGuard(ctx, "cmd.retcode", args)
		return ret.Value == 0, err
	}
	ret, err := f.CallGuard(ctx, c.function, args)
	if c.part != "" {
		ret.Value, _ = value.Traverse(ret.Value, c.part, ":")
	}
	return ret.Retcode == 0 && value.Truth(ret.Value), err
}

// checked runs check_cmd. As in Salt, it has the last word on the state's result.
func checked(ctx context.Context, f *call.Frame, commands []string) (bool, error) {
	var all conditions
	for _, command := range commands {
		all = append(all, condition{command: command})
	}
	return allHold(ctx, f, all, nil)
}

var errHidden = errors.New("a folder above it may not be entered")

var pathExists = &modules.ProbeKind{
	Name: "creates",
	Script: func(paths []string) string {
		return "for p in " + shell.Join(paths...) + `; do
	if [ -e "$p" ]; then echo y; continue; fi
	while [ ! -e "$p" ] && [ "${p%/*}" != "$p" ]; do p=${p%/*}; done
	if [ -d "$p" ] && [ ! -x "$p" ]; then echo hidden; else echo n; fi
done`
	},
	Split: func(_ []string, merged modules.Output) ([]modules.Output, error) {
		if err := merged.Err(); err != nil {
			return nil, err
		}
		var answers []modules.Output
		for word := range strings.FieldsSeq(merged.Stdout) {
			answers = append(answers, modules.Output{Stdout: word})
		}
		return answers, nil
	},
	Basis: func(path string, answer modules.Output, _ modules.Answers) *modules.Basis {
		test := map[string]string{"y": "[ -e " + shell.Quote(path) + " ]", "n": shell.IsAbsent(path)}[answer.Stdout]
		if test == "" {
			return nil
		}
		return &modules.Basis{Test: test, TestSuffices: true}
	},
}

// created reports whether there are paths, and all exist.
func created(ctx context.Context, f *call.Frame, paths []string) (bool, error) {
	if len(paths) == 0 {
		return false, nil
	}
	asked := make([]modules.Probe, len(paths))
	for i, path := range paths {
		asked[i] = modules.Probe{Kind: pathExists, Subject: path}
	}
	answers, err := f.Host.Look(ctx, asked...)
	for i, answer := range answers {
		if answer.Stdout == "n" {
			return false, nil
		} else if answer.Stdout != "y" && err == nil {
			err = fmt.Errorf("cannot tell whether %s exists: %w", paths[i], errHidden)
		}
	}
	return err == nil, err
}
