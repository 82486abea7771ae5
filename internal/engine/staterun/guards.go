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
	// at is where the function is named.
	at value.Origin
}

// String leaves out a function's arguments, which may be secret.
func (c condition) String() string { return strings.TrimSpace(c.function + c.command) }

type conditions []condition

func (c *conditions) joined() string {
	texts := make([]string, len(*c))
	for i, one := range *c {
		texts[i] = one.String()
	}
	return strings.Join(texts, "; ")
}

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
	c := condition{function: function, args: modules.Args{Named: call.Copy()}, at: call.Origin("fun")}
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

// GuardCall is a call of a function by onlyif or unless.
type GuardCall struct {
	Function string
	Args     modules.Args
	At       value.Origin
	HasSlots bool
}

// GuardCalls returns the calls that a state's guards may make.
func (d *Declaration) GuardCalls() (calls []GuardCall) {
	for _, c := range slices.Concat(d.onlyif, d.unless) {
		if c.function != "" {
			calls = append(calls, GuardCall{Function: c.function, Args: c.args, At: c.at, HasSlots: hasSlots(slotArguments(c.args))})
		}
	}
	return calls
}

// guardedOnce does not ask a step's guards again once they have let it begin:
// its first hosts may have changed the answer, and resume would leave out the rest.
func (a *attempt) guardedOnce(ctx context.Context) (skip *skipping, err error) {
	if a.declared.Step == nil {
		return guarded(ctx, a.frame, a.declared)
	}
	if a.record.Begun() {
		return nil, nil
	}
	if skip, err = guarded(ctx, a.frame, a.declared); skip == nil && err == nil {
		a.record.NoteBegun()
	}
	return skip, err
}

// skipping is what the guards that skip a state have to say: Salt's comment, and which they are.
type skipping struct{ comment, by string }

// guarded evaluates a state's guards. It returns nil unless one skips the state.
func guarded(ctx context.Context, f *call.Frame, d *Declaration) (*skipping, error) {
	var comments, skippers []string
	for _, guard := range []struct {
		name       string
		conditions conditions
		skipsIf    bool
	}{{"onlyif", d.onlyif, false}, {"unless", d.unless, true}} {
		if len(guard.conditions) == 0 {
			continue
		}
		held, err := countHolding(ctx, f, guard.conditions, d.guardOptions)
		if _, is := errors.AsType[shell.NotStartedError](err); is {
			// As in Salt. Under --test, the folder or user is often one that an earlier state would make.
			f.Host.Log(modules.Warning, fmt.Sprintf("%s could not start, so the state is skipped: %v", guard.name, err))
			return &skipping{fmt.Sprintf("%s condition is %t: it could not start: %v", guard.name, guard.skipsIf, err), guard.name + ": " + guard.conditions[held].String()}, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", guard.name, err)
		}
		holds, deciding := held == len(guard.conditions), guard.conditions
		if !holds {
			deciding = deciding[held : held+1]
		}
		comments = append(comments, fmt.Sprintf("%s condition is %t", guard.name, holds))
		if holds == guard.skipsIf {
			skippers = append(skippers, guard.name+": "+deciding.joined())
		}
	}
	exists, err := created(ctx, f, d.creates)
	if paths := strings.Join(d.creates, ", "); exists {
		comments, skippers = append(comments, paths+" exists"), append(skippers, "creates: "+paths)
	}
	if skippers != nil && errors.Is(err, errHidden) {
		err = nil
	}
	if err != nil || skippers == nil {
		return nil, err
	}
	return &skipping{strings.Join(comments, "\n"), strings.Join(skippers, "; ")}, nil
}

// countHolding returns how many conditions hold before the first that does not.
func countHolding(ctx context.Context, f *call.Frame, all conditions, options *value.Map) (int, error) {
	for i, c := range all {
		if held, err := holds(ctx, f, c, options); err != nil || !held {
			return i, err
		}
	}
	return len(all), nil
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
	held, err := countHolding(ctx, f, all, nil)
	return held == len(all), err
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
