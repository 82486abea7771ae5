package staterun_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/tests/enginetest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

type errArgs struct {
	Name string `salt:"name"`
}

// addErrStates adds states that fail in each way, by their name, with a sentence of success beside the error.
func addErrStates(r *modules.Registry) {
	errs := map[string]error{"error": errors.New("broke"), "failed": modules.Failf("broke"), "missing": &modules.NotReadyError{Err: errors.New("no file")}}
	modules.AddState(r, modules.State[errArgs]{Name: "err.decide", Decide: func(_ context.Context, _ *modules.Call, a errArgs) (modules.Decision, error) {
		return modules.Decision{Outcome: modules.Outcome{Comment: "Is fine"}}, errs[a.Name]
	}})
	modules.AddState(r, modules.State[errArgs]{Name: "err.act", Decide: func(_ context.Context, _ *modules.Call, a errArgs) (modules.Decision, error) {
		return modules.Decision{Act: func(context.Context) (modules.Outcome, error) {
			return modules.Outcome{Comment: "Started it", Changes: modules.MapOf("half", true)}, errs[a.Name]
		}}, nil
	}})
}

func TestWhatAnErrorMakesOfAState(t *testing.T) {
	const pending = "pending: test.succeed_with_changes\nsettled: test.succeed_without_changes\nbetween: {test.nop: [require: [pending]]}\n"
	const untold = "null The changes cannot be told until the states that it requires have run: no file 0"
	for _, c := range []struct {
		state string
		test  bool
		want  string
	}{
		{"err.decide: [name: error]", false, "false broke 0"},
		{"err.act: [name: error]", false, "false broke 1"},
		{"err.act: [name: failed]", false, "false broke 1"},
		{"err.act: [name: error, check_cmd: ['true']]", false, "false broke 1"},
		{"err.act: [name: failed, check_cmd: ['true']]", false, "true check_cmd determined the state succeeded 1"},
		{"err.decide: [name: missing, require: [pending]]", true, untold},
		{"err.decide: [name: missing, watch: [between]]", true, untold},
		{"err.decide: [name: missing, require: [pending]]", false, "false no file 0"},
		{"err.decide: [name: missing, require: [settled]]", true, "false no file 0"},
		{"err.decide: [name: error, require: [pending]]", true, "false broke 0"},
	} {
		r := enginetest.New(t)
		r.Write("main.sls", pending+"last: {"+c.state+"}")
		f := r.Frame()
		addErrStates(f.Job().Registry)
		declared, err := f.Job().Registry.Function("state.sls")
		if err != nil {
			t.Fatal(err)
		}
		request, err := staterun.RequestOf(declared, modules.Args{Positional: value.NewList("main"), Named: value.MapOf("test", c.test)})
		if err != nil {
			t.Fatal(err)
		}
		ret, _ := request.Run(t.Context(), f, staterun.Options{Outermost: true})
		if len(ret.States) != 4 {
			t.Fatalf("%s: %+v", c.state, ret)
		}
		last := ret.States[3]
		enginetest.Equal(t, c.state, fmt.Sprintf("%s %s %d", last.Verdict, last.Comment, last.Changes.Len()), c.want)
	}
}
