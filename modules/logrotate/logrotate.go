// Package logrotate reads logrotate's configuration, and edits one setting at a time.
package logrotate

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds the logrotate state and functions.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[stateArgs]{
		Name: "logrotate.set", Undo: "the file", Help: "Makes sure that logrotate has a setting, for all logs or for one.",
		Decide: func(ctx context.Context, c *modules.Call, a stateArgs) (modules.Decision, error) {
			return set(ctx, c, a.setArgs)
		},
	})
	lookup.Add(r, modules.Function[setArgs]{Name: "logrotate.set", Help: "Changes a setting of logrotate, for all logs or for one."},
		hostcmd.AsFunction(set))
	lookup.Add(r, modules.Function[fileArgs]{Name: "logrotate.show_conf", Help: "Returns logrotate's settings, with those of the files that it includes."},
		func(ctx context.Context, c *modules.Call, a fileArgs) (modules.Value, error) {
			all, err := read(ctx, c, a.File)
			return all.describe(), err
		})
	lookup.Add(r, modules.Function[getArgs]{Name: "logrotate.get", Help: "Returns a setting or a log's settings, or False."},
		func(ctx context.Context, c *modules.Call, a getArgs) (modules.Value, error) {
			all, err := read(ctx, c, a.File)
			v, found := all.describe().Get(a.Key)
			if block, isBlock := v.(*modules.Map); isBlock && a.Value != "" {
				v, found = block.Get(a.Value)
			}
			if !found {
				v = false
			}
			return v, err
		})
}

type fileArgs struct {
	File string `salt:"conf_file" default:"/etc/logrotate.conf" help:"logrotate's main file."`
}

type getArgs struct {
	Key   string `salt:"key,required" help:"A setting, or a log."`
	Value string `salt:"value" help:"A setting of that log."`
	fileArgs
}

type setArgs struct {
	Key     string        `salt:"key,required" help:"A setting, or a log."`
	Value   modules.Value `salt:"value,required" help:"The setting's value: true for a bare word, false to remove it. For a log, the setting's name."`
	Setting modules.Value `salt:"setting" help:"For a log, the setting's value."`
	fileArgs
}

type stateArgs struct {
	Name string `salt:"name" help:"Not used."`
	setArgs
}

// wanted returns the setting's name and value.
func (a setArgs) wanted() (string, modules.Value) {
	key, v := a.Key, typed(a.Value)
	if a.Setting != nil {
		key, v = value.Str(a.Value), typed(a.Setting)
	}
	if v == nil || v == "" {
		v = false
	}
	return key, v
}

var settingName = regexp.MustCompile(`^[a-z]+$`)

func (a setArgs) Validate() error {
	key, v := a.wanted()
	switch v.(type) {
	case *modules.List, *modules.Map:
		return fmt.Errorf("the value of %s must be text, a number, true or false", key)
	}
	switch {
	case a.Setting == nil && isLogs(key):
		return fmt.Errorf("%s is a log, so value must name one of its settings, and setting must give that a value", key)
	case a.Setting != nil && !isLogs(a.Key):
		return fmt.Errorf("with setting, key must be the path of a log, not %.80q", a.Key)
	case !settingName.MatchString(key):
		return fmt.Errorf("%.80q is not the name of a setting", key)
	case slices.Contains(scriptKeys, key) && v != false:
		return fmt.Errorf("%s is a script, which can only be removed; write it with file.managed", key)
	}
	return cmp.Or(decide.OneLine("the key", a.Key, "{}"), decide.OneLine("the value", value.Str(v), "{}"))
}

func set(ctx context.Context, c *modules.Call, a setArgs) (modules.Decision, error) {
	all, err := read(ctx, c, a.File)
	if err != nil {
		return modules.Decision{}, err
	}
	key, wanted := a.wanted()
	where, what := all.globalScope(key), fmt.Sprintf("Command '%s'", key)
	if a.Setting != nil {
		where, what = all.blockScope(a.Key), fmt.Sprintf("Block '%s' command '%s'", a.Key, key)
	}
	old := where.get(key)
	if value.Str(old) == value.Str(wanted) {
		return decide.Settled("%s already has value: %s", what, value.Str(wanted))
	}
	changes := modules.MapOf("old", old, "new", wanted)
	return decide.Pending(decide.Outcome(changes, "%s will be set to value: %s", what, value.Str(wanted)), decide.Outcome(changes, "%s was set to value: %s", what, value.Str(wanted)),
		func(ctx context.Context) error { return where.file.Save(ctx, c, where.with(key, wanted)) })
}
