package carry

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

func state(id string, verdict result.Verdict, changes ...value.Value) result.State {
	return result.State{Module: "test", ID: id, Name: id, Function: "nop", Verdict: verdict, Comment: id + " ran", Changes: value.MapOf(changes...)}
}

func skipped(id string) result.State {
	s := state(id, result.True)
	s.NotRun, s.Comment = true, "State was not run"
	return s
}

func TestAChangeIsPendingUntilItsReactorSucceedsAfterIt(t *testing.T) {
	changed, same := state("conf", result.True, "diff", "+a"), state("conf", result.True)
	restarted, refused := state("restart", result.True, "pid", 1), state("restart", result.False)
	for name, c := range map[string]struct {
		tries   [][]result.State
		pending bool
	}{
		"nothing changed":             {[][]result.State{{same, refused}}, false},
		"the reactor was refused":     {[][]result.State{{changed, refused}}, true},
		"the reactor never came":      {[][]result.State{{changed}}, true},
		"the reactor acted":           {[][]result.State{{changed, restarted}}, false},
		"it acted before":             {[][]result.State{{restarted, changed}}, true},
		"it was refused twice":        {[][]result.State{{changed, refused}, {same, refused}}, true},
		"a try had no states":         {[][]result.State{{changed, refused}, nil}, true},
		"it acted in a later try":     {[][]result.State{{changed, refused}, {same, restarted}}, false},
		"it changed again":            {[][]result.State{{changed, restarted}, {changed, refused}}, true},
		"being skipped is not acting": {[][]result.State{{changed, skipped("restart")}}, true},
	} {
		var set *Set
		for _, try := range c.tries {
			stored, err := json.Marshal(set.With(Try{States: try}))
			if set = nil; err == nil {
				err = json.Unmarshal(stored, &set)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if got := set.Pending(&same, &refused); got != c.pending {
			t.Errorf("%s: pending is %t", name, got)
		}
	}
}

func TestEarlierChangesStayInTheResults(t *testing.T) {
	set := (*Set)(nil).With(Try{States: []result.State{
		state("conf", result.True, "diff", "+a"),
		state("pkg", result.False, "vim", value.MapOf("old", "1", "new", "2"), "git", value.MapOf("old", "", "new", "1")),
		state("build", result.True, "stdout", "built"),
		state("gone", result.True, "diff", "+g"),
		state("renamed", result.False, "retcode", 1),
	}})
	ret := set.Into(result.FromStates("web1", "state.sls", []result.State{
		state("conf", result.True, "diff", "+b"), state("pkg", result.True, "vim", value.MapOf("old", "2", "new", "3")), skipped("build"),
	}))
	var got []string
	for _, s := range ret.States {
		got = append(got, fmt.Sprint(s.ID, " ", s.NotRun, " ", s.Changes, " ", strings.TrimSuffix(s.Comment, "\n"+Note)))
	}
	want := []string{
		`conf false {'diff': '+a\n+b'} conf ran`,
		`pkg false {'vim': {'old': '1', 'new': '3'}, 'git': {'old': '', 'new': '1'}} pkg ran`,
		`build false {'stdout': 'built'} build ran`,
		`gone false {'diff': '+g'} gone ran`,
	}
	if !slices.Equal(got, want) || ret.Status != result.Succeeded {
		t.Errorf("%s:\n%s", ret.Status, strings.Join(got, "\n"))
	}

	away := set.Into(result.Absent("web1", "state.sls", result.Unreachable, "no route"))
	if last := away.States[len(away.States)-1]; !away.Changed() || !last.Failed() || !strings.Contains(last.Comment, "[Not connected] no route") {
		t.Errorf("a host that is away has %+v", away)
	}
}
