package pkg

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// transaction is one job that changes packages.
type transaction struct {
	name    string // the action's
	doing   string // for "Problem encountered ..."
	command string
	options options
	refresh *refreshing // if set, the job does that first
	reach   reach
}

const changesMark = "\n@plan changes\n"

// subshell defines an sh function that runs in a shell of its own, so that it may exit or set a trap.
func subshell(name, commands string) string { return shell.Function(name, "(\n"+commands+"\n)") }

// delta is what a transaction did.
type delta struct {
	before, after *inventory // only the packages that differ
	log, stderr   string     // the manager's output
	warnings      []string
}

// transact runs a transaction. It returns what changed also with an error.
func (s *system) transact(ctx context.Context, t transaction, then ...modules.Probe) (delta, error) {
	d := delta{before: newInventory(s.db, s.native), after: newInventory(s.db, s.native)}
	work := shell.Function("plan_list", s.db.list) + subshell("plan_change", t.command) + transactionScript.With(shell.Vars{"plan_mark": changesMark})
	ctx, err := s.keep(ctx, &t)
	if err != nil {
		return d, err
	}
	var refreshErr error
	out, err := s.whileLocked(ctx, t.name, t.options.lockArgs, func(name string) (modules.Output, error) {
		script := exports(t.options) + t.refresh.script(s) + work
		out, err := s.call.Host.Act(ctx, modules.Action{Name: name, Script: script, Then: then, Recovery: s.recovery(), Shown: new(markFilter).shown})
		if t.refresh != nil {
			var found indexes
			if found, refreshErr = t.refresh.conclude(s, &out.Stdout); refreshErr == nil {
				d.warnings, t.refresh = found.warnings(), nil // a later try needs none
			}
		}
		return out, err
	})
	if err != nil {
		return d, err
	}
	listed := d.parse(out.Stdout)
	d.stderr = out.Stderr
	if out.Status == 0 {
		d.warnings = append(d.warnings, scriptFailures(d.log+"\n"+d.stderr)...)
	}
	switch {
	case !listed && refreshErr != nil:
		return d, refreshErr
	case out.Status != 0:
		return d, &problem{doing: t.doing, errors: faults(out, d)}
	case !listed:
		return d, errors.New("the package manager succeeded, but printed so much that the list of changes was cut off")
	}
	return d, refreshErr
}

func exports(o options) string { return strings.Join(append(o.Env.Exports(), ""), "\n") }

func (d *delta) parse(stdout string) (listed bool) {
	mark := strings.LastIndex(stdout, changesMark)
	if mark < 0 {
		d.log = stdout
		return false
	}
	d.log = stdout[:mark]
	for line := range strings.Lines(stdout[mark+len(changesMark):]) {
		if line[0] == '+' {
			d.after.add(line[1:])
		} else {
			d.before.add(line[1:])
		}
	}
	return true
}

// changes returns the old and new versions of installed packages.
func (d delta) changes() *value.Map { return d.changesOf(record.installed) }

func (d delta) changesOf(test func(record) bool) *value.Map {
	names := slices.Concat(d.before.namesIf(test), d.after.namesIf(test))
	slices.Sort(names)
	changes := value.NewMap()
	for _, name := range names {
		old, now := d.before.versionsIf(name, test), d.after.versionsIf(name, test)
		if !slices.Equal(old, now) {
			changes.Set(name, change(strings.Join(old, ","), strings.Join(now, ",")))
		}
	}
	return changes
}

func change(old, now string) *value.Map { return value.MapOf("old", old, "new", now) }
