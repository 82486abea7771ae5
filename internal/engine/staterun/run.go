// Package staterun runs a list of states in a session: their guards, retries and
// look-ahead, and what the record has of each. A plan is such a list too, run on
// the controller, whose states are mostly [Step]s.
package staterun

import (
	"context"
	"path"
	"strconv"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/carry"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// RefusalAdvice ends the faults for which a run does not start.
const RefusalAdvice = "Nothing was run. Correct the faults above, or pass --lenient to run in spite of them."

// Options says how a run stands to its session.
type Options struct {
	// Outermost is set unless a state or a template has started the run. Only then are its states announced.
	Outermost bool
	// Earlier is what earlier tries have changed on the host.
	Earlier *carry.Set
}

// Run is a list of states with their arguments read. It is the requisite.Runner of their walk.
type Run struct {
	*requisite.Graph
	Session      *session.Session
	View         *call.View
	Declarations []Declaration

	options   Options
	scope     *record.Scope
	depth     int
	lookAhead *lookAhead
	peers     peerIndex
	// inner holds what the state runs inside this one have changed.
	inner       []carry.Inner
	aggregation aggregation
	required    map[*requisite.Targets][]modules.RequiredState
	lastJoined  joinedLists
	// plan is nil on a host.
	plan *planProgress
}

// New reads the states that a compiler has given.
func New(c call.Compiler, states []sls.State, o Options) *Run {
	r := &Run{
		Graph: requisite.NewGraph(states), Session: c.Session, View: c.View, Declarations: make([]Declaration, len(states)),
		options: o, scope: c.Host.Scope(), depth: c.Depth,
	}
	for i := range states {
		r.Declarations[i] = declare(c.Job(), &states[i])
		r.Declarations[i].warnOfSaltCall(c.Job(), &states[i])
		c.Job().HideStateArguments(c.Session.Secrets, r.Declarations[i].Name, states[i].Args)
	}
	return r
}

// Refusals returns why the states may not run: arguments that would be dropped.
// Running without a misspelt "unless" or "require" could do real harm.
func (r *Run) Refusals() []string {
	j := r.Session.Job
	var messages []string
	for i := range r.Declarations {
		for _, unknown := range r.Declarations[i].Unknown {
			if j.Options.Lenient {
				j.Warn(unknown.Error() + " (ignored)")
			} else {
				messages = append(messages, j.Tree.WithExcerpt(diag.Locate(unknown, r.States[i].Origin)).Error())
			}
		}
	}
	if r.isPlanOnAHost() && !j.Options.Lenient {
		messages = append(messages, r.States[0].Origin.File+" has only steps, so it looks like a plan, and each host would run all of it. Use 'plan run'.")
	}
	if len(messages) > 0 {
		messages = append(messages, RefusalAdvice)
	}
	return messages
}

func (r *Run) isPlanOnAHost() bool {
	if r.Session.Job.Request.Command != project.CommandApply || r.Session.From != nil || !r.options.Outermost {
		return false
	}
	appliesStates := false
	for i := range r.Declarations {
		step := r.Declarations[i].Step
		if step == nil {
			return false
		}
		appliesStates = appliesStates || step.Kind() == AppliesStates
	}
	return appliesStates
}

// Execute runs the states, and returns their results in the order that they ran.
func (r *Run) Execute(ctx context.Context) []result.State {
	s := r.Session
	if err := r.scope.CheckCalls(r.callKeys); err != nil {
		_ = s.Lose(err)
		return nil
	}
	r.lookAhead = newLookAhead(r)
	if s.Node.IsController {
		if err := r.openPlan(); err != nil {
			s.Job.Stop(err)
			return nil
		}
	} else if fate := s.Fate(); !fate.Reached && !fate.Resumed {
		// The request that takes the lease can as well bring the first answers.
		s.Prefetch(ctx, r.lookAhead.from(ctx, 0))
	}
	if s.Touch(ctx) != nil {
		return nil
	}
	outcome := r.Run(ctx, r)
	s.FinishGroups(ctx, r.scope)
	r.announceNotRun(outcome.NotRun)
	if r.plan != nil {
		r.plan.noteHandled()
	}
	return outcome.States
}

var modes = []requisite.Mode{requisite.Apply, requisite.Predict, requisite.Watch, requisite.Listen}

// callKeys yields the key of every call that the run could make.
func (r *Run) callKeys(yield func(record.CallKey) bool) {
	for state := range r.States {
		for _, mode := range modes {
			if !yield(r.callKey(requisite.Call{State: state, Mode: mode})) {
				return
			}
		}
	}
}

func (r *Run) callKey(c requisite.Call) record.CallKey {
	blank := r.blank(c)
	return record.CallKey{State: blank.Key(), Mode: string(c.Mode)}
}

func (r *Run) blank(c requisite.Call) result.State {
	state := r.Blank(c.State)
	if c.Mode == requisite.Listen {
		state.ID, state.Function = "listener_"+state.ID, "mod_watch"
	}
	return state
}

// Frame returns that of a call of a state, on one kind of host.
func (r *Run) Frame(state int, host session.Host) *call.Frame {
	declared, d := &r.States[state], &r.Declarations[state]
	about := &call.State{SLS: declared.SLS, ID: declared.ID, Saltenv: d.saltenv, Templates: &d.templates, Peers: r.peersOn(host)}
	about.Required = r.requiredBy(state)
	return &call.Frame{Session: r.Session, Host: host, View: r.View, Depth: r.depth, State: about}
}

func (r *Run) Excerpt(at value.Origin) string { return r.Session.Job.Tree.Excerpt(at) }

func (r *Run) Watches(state int) bool { return r.Declarations[state].Bound.OnWatch != nil }

func (r *Run) FailsHard(state int) bool { return r.Declarations[state].Failhard && !r.View.Test }

// Halted is true for a plan once the job is stopping. A host's run goes on, so that it is not left half done.
func (r *Run) Halted() bool {
	s := r.Session
	return s.Fate().Lost != nil || s.Job.Left() || (s.Node.IsController && s.Job.Stopping())
}

func (r *Run) HasEarlierChange(state int) bool {
	return r.cameEarly(state) || (r.options.Earlier != nil && r.options.Earlier.Has(new(r.Blank(state))))
}

func (r *Run) ChangedEarlier(state int, c requisite.Call) bool {
	if r.cameEarly(state) {
		return true
	}
	if r.options.Earlier == nil {
		return false
	}
	return r.options.Earlier.Pending(new(r.Blank(state)), new(r.blank(c)))
}

func (r *Run) Finished(c requisite.Call, state *result.State) {
	r.Declarations[c.State].templates = call.Templates{}
	r.peers.finished(c, state)
	r.aggregation.noteEarly(state)
	r.announce(c, result.StateFinished, result.StepFinished, r.options.Earlier.Merged(*state))
}

func (r *Run) announce(c requisite.Call, ofState, ofStep result.Kind, state result.State) {
	switch {
	case !r.options.Outermost || c.Mode == requisite.Predict:
	case r.Session.Node.IsController:
		if state.HighstateOf != "" {
			state.Highstate = nil // each host's return was announced, under that host's own masks
		}
		r.Session.Emit(result.Event{Kind: ofStep, Step: r.stepPath(c), State: &state})
	default:
		r.Session.Emit(result.Event{Kind: ofState, State: &state, Count: len(r.States)})
	}
}

// announceNotRun names the states that did not run, so that a host which is left out of service is seen.
// Those that a group has taken to the host are named apart, since the host may have got further than the walk.
func (r *Run) announceNotRun(states []int) {
	if !r.options.Outermost {
		return
	}
	labels, sent := map[result.Kind][]string{}, r.Session.SentAhead()
	for _, state := range states {
		if r.plan != nil && r.plan.hasBegun(state) {
			continue
		}
		kind := result.NotRun
		if len(sent) > 0 && sent[r.scope.Call(r.callKey(requisite.Call{State: state, Mode: requisite.Apply})).Attempt().Name()] {
			kind = result.MayHaveRun
		}
		labels[kind] = append(labels[kind], new(r.Blank(state)).Label())
	}
	for _, kind := range []result.Kind{result.MayHaveRun, result.NotRun} {
		if len(labels[kind]) > 0 {
			r.Session.Emit(result.Event{Kind: kind, Step: r.Session.Step, Names: labels[kind]})
		}
	}
}

// stepPath places a step in the job's plan.
func (r *Run) stepPath(c requisite.Call) string {
	if !r.Session.Node.IsController {
		return r.Session.Step // a nested step is part of its host's work
	}
	index := c.State
	if c.Mode == requisite.Listen {
		index += len(r.States)
	}
	return path.Join(r.Session.Step, strconv.Itoa(index))
}
