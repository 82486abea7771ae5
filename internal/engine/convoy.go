package engine

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/probes"
	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

// A convoy is full at this many actions, or at this many bytes of them.
const convoyLength, convoySize = 64, 1 << 20

// A convoy is the actions of consecutive states that each make a new path. They share one
// request, in which the host runs them in order. Each state is called from within the action
// of the one before it, so all are announced, and on the tape, before anything is sent.
type convoy struct {
	commands []sshexec.Command
	size     int
	// names holds each part of each path, in lower case, as some file systems ignore case.
	names map[string]bool

	outputs []sshexec.Output
	err     error
}

func (c *convoy) add(made string, action modules.Action) (place int) {
	for name := range strings.SplitSeq(strings.ToLower(made), "/") {
		c.names[name] = true
	}
	c.commands = append(c.commands, sshexec.Command{Script: action.Script, Stdin: action.Stdin})
	c.size += len(action.Script) + len(action.Stdin)
	return len(c.commands) - 1
}

// spares reports whether a missing path is still missing after the convoy. Links can
// give a folder many paths, but none of them changes the name of what is made in it.
func (c *convoy) spares(missing string) bool {
	return missing == path.Clean(missing) && !c.names[strings.ToLower(path.Base(missing))]
}

// isPlain reports whether nothing of the state's own runs before or after its function.
func (d *declaration) isPlain() bool {
	return len(d.onlyif)+len(d.unless)+len(d.creates)+len(d.checkCmd) == 0 && d.retry == nil && !d.reloadGrains && !d.reloadPillar
}

// mayTravelInConvoy reports whether an action is all that the turn does. A resumed run goes one state at a time.
func (t *turn) mayTravelInConvoy(action modules.Action) bool {
	return t.onlyCreates != "" && t.counts == nil && t.mayAct && t.unknown == nil && t.lost == nil && !t.tape.Resumed() &&
		action.Repeatable && action.Timeout == 0 && len(action.Then) == 0 && t.run.declarations[t.state].isPlain()
}

func (t *turn) actInConvoy(ctx context.Context, action modules.Action) (modules.Output, error) {
	t.uses++
	key := t.nextKey("act:" + action.Name)
	if t.convoy == nil {
		t.convoy = &convoy{names: map[string]bool{}}
	}
	c := t.convoy
	place := c.add(t.onlyCreates, action)
	if call, found := t.follower(ctx); found {
		t.run.callEarly(ctx, call)
	}
	if t.convoy == c {
		t.node.changes.Add(1)
		// The next convoy may be longer, which keeps both round trips and wasted probes few.
		t.dispatch(ctx, probes.Merge(t.run.lookAhead.firstProbes(ctx, t.state, min(4*len(c.commands), convoyLength))))
	}
	if t.sharedWith = len(c.commands) - 1; c.err != nil {
		return modules.Output{}, c.err
	}
	out := moduleOutput(c.outputs[place])
	t.tape.Note(key, savedAction{Output: saveOutput(out)})
	return out, nil
}

// follower returns the call of the next state, if what that decides now it would also decide after the convoy.
func (t *turn) follower(ctx context.Context) (requisite.Call, bool) {
	r, c := t.run, t.convoy
	if len(c.commands) >= convoyLength || c.size >= convoySize || r.FailsHard(t.state) || r.mustStop() {
		return requisite.Call{}, false
	}
	call, certain := t.called.Next()
	if !certain || !r.declarations[call.State].isPlain() {
		return call, false
	}
	found := r.scout(ctx, call.State)
	return call, found.onlyCreates != "" && !found.templateLooked && c.spares(found.onlyCreates)
}

// callEarly calls a state ahead of the walk, and keeps the result for that.
func (r *stateRun) callEarly(ctx context.Context, call requisite.Call) {
	done := r.Call(ctx, call)
	if r.early == nil {
		r.early = map[int]requisite.Result{}
	}
	r.early[call.State] = done
}

// dispatch sends the convoy that is waiting, with probes behind it.
func (v *visit) dispatch(ctx context.Context, next probes.Request) {
	c := v.convoy
	v.convoy = nil
	c.outputs, c.err = v.repeatable(ctx, slices.Concat(c.commands, commands(next)))
	at := v.node.changes.Add(1)
	if c.err == nil {
		_ = v.store(at, next, c.outputs[len(c.commands):]) // what cannot be read is asked for again
	}
}
