package staterun

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
)

// UndoFunction is what a job that takes another back is said to run.
const UndoFunction = "state.undo"

// Undo is a run that takes back what a job has done. Its states are made from what the host has kept, one for each state that changed it.
type Undo struct {
	// JID names the job, and Run one of its rollouts or, if it is empty, all.
	JID, Run      string
	Force, Forget bool
	// Known, if set, says what the job's own report has of a host.
	Known func(host string) []KnownChange
}

// KnownChange is a rollout that has changed a host, or may have.
type KnownChange struct {
	Run string
	// Name is its step's, or "".
	Name string
	// IsSure is set if it has changed what a host keeps or lists.
	IsSure bool
	// Unkept says why the host has nothing of it, or is empty if it should.
	Unkept string
}

// Request returns it as the work of a rollout.
func (u Undo) Request() *Request { return &Request{function: UndoFunction, undo: &u} }

// run is [Request.Run] for an undo.
func (u *Undo) run(ctx context.Context, f *call.Frame) result.Return {
	c := f.Compiler(f.Host.Scope().States(), call.RenderOptions{}, false)
	_, _ = c.Facts().Pillar(ctx) // only so that it is hidden; a broken one must not stop an undo
	if u.Forget {
		return result.FromStates(f.Host.ID(), UndoFunction, u.forget(ctx, c))
	}
	states, _, err := u.execute(ctx, c)
	if err != nil {
		if c.Host.Scope().HasCalls() {
			_ = f.Session.Lose(err)
		}
		return result.FromErrors(f.Host.ID(), UndoFunction, []string{err.Error()}, result.RetcodeError)
	}
	return result.FromStates(f.Host.ID(), UndoFunction, states)
}

// AfterFailure puts back what a rollout has done in a session that has failed. It returns no states if the host has
// kept nothing. undone holds the keys, as of carry.Name, of the states that are wholly taken back.
func AfterFailure(ctx context.Context, f *call.Frame, scope *record.Scope) (states []result.State, undone map[string]bool) {
	u := &Undo{JID: f.Job().JID, Run: f.Session.JID}
	states, undone, err := u.execute(ctx, f.Compiler(scope, call.RenderOptions{}, false))
	if err != nil {
		return []result.State{u.conclusion(result.False, "The host was not put back. "+err.Error())}, nil
	}
	return states, undone
}

func (u *Undo) execute(ctx context.Context, c call.Compiler) (states []result.State, undone map[string]bool, err error) {
	store, isResumed := undo.Store{JID: u.JID}, c.Host.Scope().Resumed()
	out, err := c.Module().Look(ctx, modules.Probe{Name: "undo.survey", Script: store.Survey(u.Run)})
	var entries []*undo.Entry
	if err = cmp.Or(err, out.Err()); err == nil {
		entries, err = undo.ParseSurvey(out.Stdout)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("What it keeps for job %s cannot be read: %w", u.JID, err)
	}
	if len(entries) == 0 && u.Run != "" {
		return nil, nil, nil
	}
	steps := slices.DeleteFunc(undo.Steps(entries, u.Force, isResumed), isSettled)
	list, seen := make([]madeState, len(steps)), map[string]int{}
	for i, step := range steps {
		label := step[0].Label
		state := sls.State{Module: "undo", Function: "restored", ID: cmp.Or(label.ID, label.Function), Name: cmp.Or(label.Name, label.Function), SLS: label.SLS}
		if step[0].IsLast() {
			state.Function = "mod_watch"
		}
		key := state.Function + "\x00" + state.ID + "\x00" + state.Name
		if seen[key]++; seen[key] > 1 {
			state.ID = fmt.Sprintf("%s (%d)", state.ID, seen[key])
		}
		list[i] = madeState{state, restoring{store: store, step: step, by: "job " + c.Job().JID}.decide}
	}
	states = executeMade(ctx, c, list)
	if len(states) < len(list) || c.Session.Fate().Lost != nil {
		return states, nil, nil //nolint:nilerr // the session's fate reports the loss
	}
	last := u.conclude(c, entries, states)
	c.Session.Emit(result.Event{Kind: result.StateFinished, State: &last, Count: len(states) + 1})
	return result.AppendState(states, last), whollyUndone(entries, steps, states), nil
}

// isSettled reports whether there is nothing to do about a step, and nothing to say.
func isSettled(step undo.Step) bool {
	return !slices.ContainsFunc(step, func(item undo.Item) bool {
		return (item.Expected != undo.Done && item.Expected != undo.Idle) || item.Cannot != ""
	})
}

func whollyUndone(entries []*undo.Entry, steps []undo.Step, states []result.State) map[string]bool {
	undone := map[string]bool{}
	for _, e := range entries {
		undone[e.Label.Key] = true
	}
	for i, step := range steps {
		if states[i].Failed() || len(states[i].Warnings) > 0 {
			delete(undone, step[0].Label.Key)
		}
	}
	return undone
}

func (u *Undo) forget(ctx context.Context, c call.Compiler) []result.State {
	state := sls.State{Module: "undo", Function: "forgotten", ID: "kept data", Name: u.JID}
	return executeMade(ctx, c, []madeState{{state, func(ctx context.Context, c *modules.Call) (modules.Decision, error) {
		store := undo.Store{JID: u.JID}
		out, err := c.Look(ctx, modules.Probe{Name: "undo.kept", Script: store.IsThere()})
		if err = cmp.Or(err, out.Err()); err != nil || out.Stdout == "" {
			return modules.Decision{Outcome: modules.Outcome{Comment: "The host keeps nothing for job " + u.JID + "."}}, err
		}
		changes := modules.MapOf("removed", out.Stdout)
		return modules.Decision{
			Outcome: modules.Outcome{Comment: "What the host keeps for job " + u.JID + " would be removed.", Changes: changes},
			Act: func(ctx context.Context) (modules.Outcome, error) {
				if err := c.Do(ctx, modules.Action{Name: "forget", Script: store.Forget(), Repeatable: true}); err != nil {
					return modules.Outcome{}, err
				}
				return modules.Outcome{Comment: "Job " + u.JID + " can no longer be undone on this host.", Changes: changes}, nil
			},
		}, nil
	}}})
}

// madeState is a state that no file declares, and no module.
type madeState struct {
	sls.State
	decide func(context.Context, *modules.Call) (modules.Decision, error)
}

// executeMade returns the results in the order of the list.
func executeMade(ctx context.Context, c call.Compiler, list []madeState) []result.State {
	r := New(c, nil, Options{Outermost: true})
	states := make([]sls.State, len(list))
	for i, made := range list {
		states[i] = made.State
		r.Declarations = append(r.Declarations, Declaration{Name: made.Module + "." + made.Function, Exists: true, Bound: modules.BoundState{Decide: made.decide}})
	}
	r.Graph = requisite.NewGraph(states)
	return r.Execute(ctx)
}
