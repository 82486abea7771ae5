package requisite

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/result"
	_ "github.com/sshplan/sshplan/internal/tests/seeded"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
)

// recorder calls no state: one whose ID starts with "fail" fails, one with "same" has no changes, and any other has some.
type recorder struct {
	*Graph
	calls []string
}

func (r *recorder) Call(_ context.Context, call Call) Result {
	done := Result{State: r.Blank(call.State), Calls: 1}
	if done.Verdict = result.False; !strings.HasPrefix(done.ID, "fail") {
		done.Verdict, done.Changes = result.True, value.MapOf("did", "it")
	}
	if strings.HasPrefix(done.ID, "same") {
		done.Changes = nil
	}
	r.calls = append(r.calls, fmt.Sprint(done.ID, slices.Concat(call.Failures, call.Changes)))
	return done
}

func (*recorder) Skipped(_ Call, instead result.State) result.State { return instead }
func (*recorder) ChangedEarlier(int, Call) bool                     { return false }
func (*recorder) HasEarlierChange(int) bool                         { return false }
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

func TestResultsSayWhatFiredOrSkippedThem(t *testing.T) {
	lines := []string{
		"conf", "same", "fail", "reload onchanges conf onchanges same", "idle onchanges_any same", "rescue onfail fail",
		"spared onfail_all fail onfail_all conf", "restart listen conf listen same", "drain prereq later", "later", "all onchanges n*",
	}
	for i := range 2 * mostNamed {
		lines = append(lines, fmt.Sprint("n", i))
	}
	g, why := graphOf(lines...), map[string]string{}
	for _, s := range g.Run(t.Context(), &recorder{Graph: g}).States {
		if s.Why != "" {
			why[s.ID] = strings.ReplaceAll(s.Why, " (test.nop)", "")
		}
	}
	want := map[string]string{
		"reload": "fired by the change of conf", "restart": "fired by the change of conf", "rescue": "fired by the failure of fail",
		"idle": "skipped by onchanges: same did not change", "spared": "skipped by onfail: conf did not fail", "drain": "skipped by prereq: later would not change",
		"all": "fired by the change of n0, n1, n2, n3, n4, n5, n6, n7, n8, n9 and others",
	}
	if !maps.Equal(why, want) {
		t.Errorf("got %q", why)
	}
}

// A requisite on a glob must mean what one on each of its matches means.
func TestAGlobIsItsMatches(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ids := make([]string, rapid.IntRange(2, 9).Draw(t, "states"))
		for i := range ids {
			ids[i] = fmt.Sprint(rapid.SampledFrom([]string{"fail", "same", "new"}).Draw(t, "result"), i, rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "file"))
		}
		var byGlob, byID []string
		for _, id := range ids {
			short, long := id, id
			for range rapid.IntRange(0, 2).Draw(t, "requisites") {
				kind := rapid.SampledFrom(slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return kind == prerequired })).Draw(t, "kind")
				pattern := rapid.SampledFrom([]string{"*a", "*b", "same*", "new?[ab]", "fail*c"}).Draw(t, "pattern")
				for _, other := range ids {
					if glob.Match(pattern, other) {
						long += " " + kind + " " + other
					}
				}
				if slices.ContainsFunc(ids, func(other string) bool { return glob.Match(pattern, other) }) {
					short += " " + kind + " " + pattern
				}
			}
			byGlob, byID = append(byGlob, short), append(byID, long)
		}
		if got, want := story(graphOf(byGlob...)), story(graphOf(byID...)); got != want {
			t.Fatalf("%q gives\n%s\nwant\n%s", byGlob, got, want)
		}
	})
}

func story(g *Graph) string {
	r := &recorder{Graph: g}
	outcome := g.Run(context.Background(), r)
	order, cyclic := g.Order()
	text := fmt.Sprint(r.calls, outcome.NotRun, order, cyclic)
	for _, state := range outcome.States {
		text += fmt.Sprintln(state.ID, state.Verdict, state.Comment)
	}
	return text
}

func BenchmarkRequisitesOnAGlob(b *testing.B) {
	for _, size := range []int{500, 5000} {
		var lines []string
		for i := range size / 2 {
			lines = append(lines, fmt.Sprintf("same%d", i), fmt.Sprintf("new%d require same* watch same* listen same*", i))
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				g := graphOf(lines...)
				g.Order()
				g.Run(b.Context(), &recorder{Graph: g})
			}
		})
	}
}

func TestFailuresOnAGlobCostNoMoreThanTheirStates(t *testing.T) {
	for _, requisite := range []string{"require old*", "require old000x"} {
		bytesFor := func(size int) uint64 {
			lines := []string{"rescue onfail new*", "fail", "old require fail"}
			for i := range size {
				lines = append(lines, fmt.Sprintf("old%04d", i), fmt.Sprintf("new%04d %s", i, requisite))
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			g := graphOf(lines...)
			g.Run(t.Context(), &recorder{Graph: g})
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if few, many := bytesFor(100), bytesFor(1000); many > 15*few {
			t.Errorf("%s: %d bytes for 100 states, and %d for 1,000", requisite, few, many)
		}
	}
}
