package python

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// ErrPending comes with the outcome of a state whose result is None: it would change something.
var ErrPending = errors.New("the state has only predicted its change")

var resultKeys = []string{"name", "result", "changes", "comment"}

// outcomeOf reads what a state function has returned, as Salt's OutputUnifier does.
func outcomeOf(state string, args *value.Map, returned value.Value) (modules.Outcome, error) {
	ret, isMap := returned.(*value.Map)
	if !isMap {
		return modules.Outcome{}, fmt.Errorf("%s returned a %s, and not a dict with the keys %s", state, value.TypeName(returned), strings.Join(resultKeys, ", "))
	}
	if missing := slices.DeleteFunc(slices.Clone(resultKeys), func(key string) bool { return ret.Has(key) }); len(missing) > 0 {
		return modules.Outcome{}, fmt.Errorf("what %s returned lacks the keys: %s", state, strings.Join(missing, ", "))
	}
	changes, isMap := get(ret, "changes").(*value.Map)
	if !isMap {
		return modules.Outcome{}, fmt.Errorf("the changes that %s returned are a %s, and not a dict", state, value.TypeName(get(ret, "changes")))
	}
	outcome := modules.Outcome{Comment: strings.Join(textsOf(get(ret, "comment")), "\n"), Changes: changes, Warnings: textsOf(get(ret, "warnings"))}
	extra := ret.Copy()
	for _, key := range []string{"result", "changes", "comment", "warnings", "start_time", "duration", "__id__", "__sls__", "__run_num__"} {
		extra.Delete(key)
	}
	if value.Equal(get(ret, "name"), get(args, "name")) {
		extra.Delete("name")
	}
	if extra.Len() > 0 {
		outcome.Extra = extra
	}
	switch verdict := get(ret, "result"); {
	case verdict == nil:
		return outcome, ErrPending
	case !value.Truth(verdict):
		return outcome, modules.Failf("%s", outcome.Comment)
	}
	return outcome, nil
}

func textsOf(v value.Value) (texts []string) {
	if list, isList := v.(*value.List); isList {
		for _, item := range list.Items {
			texts = append(texts, value.Str(item))
		}
	} else if v != nil {
		texts = []string{value.Str(v)}
	}
	return texts
}

// ApplyState has a state of a registry decide and, unless the call is a test, act. The caller has the right to act.
func ApplyState(ctx context.Context, c *modules.Call, registry *modules.Registry, name string, args *value.Map, watch bool) (modules.Outcome, error) {
	bound, err := registry.Bind(name, args)
	decide := bound.Decide
	if watch {
		decide = bound.OnWatch
	}
	if err != nil {
		return modules.Outcome{}, err
	} else if decide == nil {
		return modules.Outcome{}, fmt.Errorf("%s has no watch action", name)
	}
	decision, err := decide(ctx, c)
	_, notReady := errors.AsType[*modules.NotReadyError](err)
	switch {
	case notReady && c.Test && c.AfterPending:
		return modules.Outcome{Comment: err.Error()}, ErrPending
	case err != nil || decision.Act == nil:
		return decision.Outcome, err
	case c.Test:
		return decision.Outcome, ErrPending
	}
	return decision.Do(ctx)
}

// StateReturn gives what ApplyState has returned the shape that Salt's state functions return.
func StateReturn(args *value.Map, outcome modules.Outcome, err error) *value.Map {
	ret := value.MapOf("name", get(args, "name"), "result", !outcome.Failed, "changes", value.NewMap(), "comment", outcome.Comment) //nolint:staticcheck // users' Go modules may set it
	if errors.Is(err, ErrPending) {
		ret.Set("result", nil)
	} else if err != nil {
		ret.Set("result", false)
		ret.Set("comment", err.Error())
	}
	if outcome.Changes != nil {
		ret.Set("changes", outcome.Changes)
	}
	if len(outcome.Warnings) > 0 {
		ret.Set("warnings", value.Strings(outcome.Warnings))
	}
	value.Merge(ret, outcome.Extra, false)
	return ret
}

func get(m *value.Map, key string) value.Value {
	v, _ := m.Get(key)
	return v
}
