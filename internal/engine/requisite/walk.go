package requisite

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// Mode says why a state is called.
type Mode string

// The modes.
const (
	Apply   Mode = "apply"
	Predict Mode = "predict" // as a test, for a prereq
	Watch   Mode = "watch"   // its watch action, in place of its own result
	Listen  Mode = "listen"  // its watch action, at the end of the run
)

// Call asks for one state to be run.
type Call struct {
	State   int
	Mode    Mode
	Watched []string
	// Failures and Changes hold the states whose failure, or whose change, is the reason for the call.
	Failures, Changes []int
	// AfterPending is set if a state that this one needs, directly or not, has only predicted its change.
	AfterPending bool
	// Progress is set for the mode Apply.
	Progress Progress
}

// Result is a state's result, and what the walk needs besides.
type Result struct {
	result.State
	// Calls counts attempts: each takes a run number.
	Calls int
	// Excused marks a failure that the operator chose to go past. Requisites take it for success.
	Excused bool
}

// ending is all that requisites need of a result.
type ending struct {
	verdict                  result.Verdict
	changed, notRun, excused bool
}

// endingOf leaves out a change that its state has marked with skip_req, which is reported but fires nothing.
func endingOf(r Result) *ending {
	skips, _ := r.Extra.Get("skip_req")
	return &ending{r.Verdict, r.Changed() && skips != true, r.NotRun, r.Excused}
}

func (e *ending) failed() bool { return e.verdict == result.False }

// Runner calls states for a walk.
type Runner interface {
	Call(ctx context.Context, call Call) Result
	// Skipped gives what is reported of a state that its requisites keep from being called. Other states still see instead.
	Skipped(call Call, instead result.State) result.State
	// HasEarlierChange reports whether a state has a change that its result does not show: one of an
	// earlier try, or one that another state has made for it.
	HasEarlierChange(state int) bool
	// ChangedEarlier reports whether a state has such a change that a call has not yet acted on.
	ChangedEarlier(state int, call Call) bool
	// Watches reports whether a state has a watch action.
	Watches(state int) bool
	// FailsHard reports whether the state's failure ends the run.
	FailsHard(state int) bool
	// Halted reports whether nothing more may run.
	Halted() bool
	// Excerpt returns the text around a place in a file, or "".
	Excerpt(at value.Origin) string
	// Finished is told each result that the run will return.
	Finished(call Call, r *result.State)
}

// Outcome is what came of a walk.
type Outcome struct {
	// States holds the results, in the order that they came.
	States []result.State
	// NotRun lists the states that a failed requisite, or the end of the walk, kept from being called.
	NotRun []int
}

// Run runs the states.
func (g *Graph) Run(ctx context.Context, runner Runner) Outcome {
	n := len(g.States)
	w := &walk{Graph: g, runner: runner, results: make([]*ending, n), predictions: map[int]*ending{}, active: make([]bool, n), afterPending: make([]bool, n)}
	w.ordered, w.cursors, w.summaries = make([]result.State, 0, n), make([]cursor, g.lists), map[summaryKey]summary{}
	for state := 0; state < n && !w.stopped(); state++ {
		w.run(ctx, state)
	}
	w.failedHard = false // Salt calls listeners even then: what did change still needs its restart.
	for _, state := range w.listeners() {
		if !w.stopped() {
			w.notifyListener(ctx, state)
		}
	}
	for state := range n {
		if w.results[state] == nil {
			w.notRun = append(w.notRun, state)
		}
	}
	return Outcome{States: w.ordered, NotRun: w.notRun}
}

// Blank returns a result that holds a state's names and the time.
func (g *Graph) Blank(state int) result.State {
	s := &g.States[state]
	return result.State{Module: s.Module, Function: s.Function, ID: s.ID, Name: s.Name, SLS: s.SLS, Started: time.Now()}
}

type walk struct {
	*Graph
	runner       Runner
	results      []*ending
	predictions  map[int]*ending // nil while one is being made
	active       []bool
	afterPending []bool
	cursors      []cursor
	summaries    map[summaryKey]summary
	stateLabels  []string
	ordered      []result.State
	notRun       []int
	calls        int
	failedHard   bool
}

func (w *walk) stopped() bool { return w.failedHard || w.runner.Halted() }

func (w *walk) run(ctx context.Context, state int) {
	if w.results[state] != nil {
		return
	}
	w.active[state] = true
	defer func() { w.active[state] = false }()
	verdict := w.prepare(ctx, state, Apply)
	if w.stopped() {
		return
	}
	call := Call{State: state, Mode: Apply, Failures: verdict.failures, Changes: verdict.changes, AfterPending: w.afterPending[state], Progress: w}
	if verdict.instead != nil {
		if verdict.instead.Failed() {
			w.notRun = append(w.notRun, state)
		}
		w.results[state] = endingOf(Result{State: *verdict.instead})
		w.finish(call, Result{State: w.runner.Skipped(call, *verdict.instead), Calls: 1})
		w.failedHard = verdict.instead.Failed() && w.runner.FailsHard(state)
		return
	}
	r := w.runner.Call(ctx, call)
	// Salt also lets the watch action replace a failure, which would hide it.
	if len(verdict.watched) > 0 && !r.Changed() && !r.SkipWatch && !r.Failed() {
		w.calls += r.Calls
		call = Call{State: state, Mode: Watch, Watched: w.labels(verdict.watched), Changes: verdict.watched, AfterPending: call.AfterPending}
		r = w.runner.Call(ctx, call)
	}
	w.finish(call, w.explained(call, r))
	w.results[state] = endingOf(r)
}

// prepare runs a state's requisites, and judges them.
func (w *walk) prepare(ctx context.Context, state int, mode Mode) judgement {
	if comment := w.notFound(state); comment != "" {
		return w.refuse(state, comment)
	}
	edges := w.edgesFor(state, mode)
	for _, e := range edges {
		open := e.targets.States
		if e.kind != prereq {
			open = w.open(e.targets)
			w.afterPending[state] = w.afterPending[state] || w.cursors[e.targets.index].pending
		}
		for _, target := range open {
			_, predicting := w.predictions[target]
			switch {
			case w.resultOf(e, target) != nil:
			case e.kind == prereq && !predicting:
				w.predict(ctx, target)
			case e.kind == prereq || w.active[target]:
				return w.refuse(state, "Recursive requisite found")
			default:
				w.run(ctx, target)
			}
			if w.stopped() {
				return judgement{}
			}
			w.afterPending[state] = w.afterPending[state] || (e.kind != prereq && w.isPending(target))
		}
	}
	return w.judge(state, edges)
}

// edgesFor returns the edges that have a say in whether a state is called.
func (w *walk) edgesFor(state int, mode Mode) []edge {
	return slices.DeleteFunc(slices.Clone(w.edges[state]), func(e edge) bool {
		return e.kind == listen || (e.kind == prerequired && mode == Predict)
	})
}

// isPending reports whether a state, or one that it needs, has only predicted its change.
func (w *walk) isPending(state int) bool {
	r := w.results[state]
	return w.afterPending[state] || (r != nil && r.verdict == result.WouldChange)
}

func (w *walk) predict(ctx context.Context, state int) {
	w.predictions[state] = nil
	verdict := w.prepare(ctx, state, Predict)
	switch {
	case w.stopped():
	case verdict.instead != nil:
		w.predictions[state] = endingOf(Result{State: *verdict.instead})
	default:
		r := w.runner.Call(ctx, Call{State: state, Mode: Predict, AfterPending: w.afterPending[state]})
		if len(verdict.watched) > 0 && r.Verdict == result.True && !r.SkipWatch {
			r.Verdict = result.WouldChange
		}
		w.predictions[state] = endingOf(r)
	}
}

func (w *walk) resultOf(e edge, target int) *ending {
	if e.kind == prereq {
		return w.predictions[target]
	}
	return w.results[target]
}

func (w *walk) finish(call Call, r Result) {
	w.calls += r.Calls
	r.RunNum = w.calls - 1
	w.ordered = append(w.ordered, r.State)
	w.runner.Finished(call, &r.State)
	w.failedHard = w.failedHard || (r.Failed() && !r.Excused && w.runner.FailsHard(call.State))
}

// changed reports whether one of an edge's targets has a change for a call to act on.
func (w *walk) changed(e edge, target int, call Call) bool {
	r := w.resultOf(e, target)
	return r != nil && (r.changed || w.runner.ChangedEarlier(target, call))
}

// heard returns the targets whose changes fire an edge, if it is a listen.
func (w *walk) heard(state int, e edge) (targets []int) {
	if e.kind != listen {
		return nil
	}
	for _, target := range w.summarize(e).notable {
		if w.changed(e, target, Call{State: state, Mode: Listen}) {
			targets = append(targets, target)
		}
	}
	return targets
}

func (w *walk) labels(states []int) []string {
	labels := make([]string, len(states))
	for i, state := range states {
		if w.stateLabels == nil {
			w.stateLabels = make([]string, len(w.States))
		}
		if w.stateLabels[state] == "" {
			w.stateLabels[state] = w.States[state].Module + ": " + w.States[state].ID
		}
		labels[i] = w.stateLabels[state]
	}
	return labels
}

// listeners sorts the states as Salt's call_listen does: by the first state that has a listen or listen_in that fired for them.
func (w *walk) listeners() []int {
	states, places := make([]int, len(w.States)), make([]int, len(w.States))
	for state, edges := range w.edges {
		states[state], places[state] = state, len(states)
		for _, e := range edges {
			heard := w.heard(state, e)
			if len(heard) == 0 {
				continue
			}
			declaredOn := state
			if e.turned {
				declaredOn = slices.Min(heard)
			}
			places[state] = min(places[state], declaredOn)
		}
	}
	slices.SortStableFunc(states, func(a, b int) int { return places[a] - places[b] })
	return states
}

func (w *walk) notifyListener(ctx context.Context, state int) {
	call := Call{State: state, Mode: Listen, AfterPending: w.afterPending[state]}
	for _, missing := range w.missing[state] {
		if missing.Kind == listen {
			w.finish(call, Result{State: listenError(missing), Calls: 1})
		}
	}
	for _, e := range w.edges[state] {
		call.Changes = append(call.Changes, w.heard(state, e)...)
	}
	call.AfterPending = call.AfterPending || slices.ContainsFunc(call.Changes, w.isPending)
	if call.Watched = w.labels(call.Changes); len(call.Watched) > 0 {
		w.finish(call, w.explained(call, w.runner.Call(ctx, call)))
	}
}

// listenError has the shape that Salt's State.call_listen gives.
func listenError(missing sls.Requisite) result.State {
	return result.State{
		Module: "Listen_Error", Function: "Listen_Error", ID: "listen_" + missing.Pattern, Name: "listen_" + missing.Module,
		Verdict: result.False, Invalid: true, Started: time.Now(),
		Comment: fmt.Sprintf("Referenced state %s: %s does not exist", missing.Module, missing.Pattern),
		Extra:   value.MapOf("name", "listen_"+missing.Module+":"+missing.Pattern),
	}
}

func (w *walk) notFound(state int) string {
	var lines strings.Builder
	for _, r := range w.missing[state] {
		if isNeeded(r) {
			lines.WriteString("\n" + strings.TrimPrefix(r.Origin.String()+": ", ": ") + w.Explain(r))
			if excerpt := w.runner.Excerpt(r.Origin); excerpt != "" {
				lines.WriteString("\n" + excerpt)
			}
		}
	}
	if lines.Len() == 0 {
		return ""
	}
	return "The following requisites were not found:" + lines.String()
}
