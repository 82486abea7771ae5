package requisite

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// recorder calls no state: one whose ID starts with "fail" fails, and any other has changes.
type recorder struct {
	*Graph
	calls []string
}

func (r *recorder) Call(_ context.Context, call Call) Result {
	done := Result{State: r.Blank(call.State), Calls: 1}
	if done.Verdict = result.False; !strings.HasPrefix(done.ID, "fail") {
		done.Verdict, done.Changes = result.True, value.MapOf("did", "it")
	}
	r.calls = append(r.calls, fmt.Sprint(done.ID, slices.Concat(call.Failures, call.Changes)))
	return done
}

func (*recorder) Skipped(_ Call, instead result.State) result.State { return instead }
func (*recorder) ChangedEarlier(int, Call) bool                     { return false }
func (*recorder) Watches(int) bool                                  { return false }
func (*recorder) FailsHard(int) bool                                { return false }
func (*recorder) Halted() bool                                      { return false }
func (*recorder) Excerpt(value.Origin) string                       { return "" }
func (*recorder) Finished(Call, *result.State)                      {}

// graphOf reads states such as "check require deploy".
func graphOf(lines ...string) *Graph {
	var states []sls.State
	for _, line := range lines {
		words := strings.Fields(line)
		state := sls.State{Module: "test", Function: "nop", ID: words[0], Name: words[0]}
		for pair := range slices.Chunk(words[1:], 2) {
			state.Requisites = append(state.Requisites, sls.Requisite{Kind: pair[0], Module: "id", Pattern: pair[1]})
		}
		states = append(states, state)
	}
	return NewGraph(states)
}

func TestAHandlerKnowsWhatFiredIt(t *testing.T) {
	g := graphOf("build", "fail require build", "check require fail", "rollback onfail check", "notify onchanges rollback", "undrain", "idle onfail build")
	r := &recorder{Graph: g}
	outcome := g.Run(t.Context(), r)
	got := fmt.Sprint(r.calls, outcome.NotRun, g.HandlersOf(1))
	if want := "[build[] fail[] rollback[2 1] notify[3] undrain[]] [2] [false false false true true false false]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
