// Package fanout is the one way in which work reaches hosts: it fixes a target's
// hosts, and runs one function on each through a window. That is a rollout.
// "apply", "exec", salt.state and salt.function all make one.
package fanout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/secret/mask"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// Request asks for one function to be run on the hosts of a target.
type Request struct {
	Record *record.Rollout
	// JID is the job's own for "apply" and "exec". A step's rollout gets a new one.
	JID string
	// Name is the step's ID, and Step its path.
	Name, Step string
	// Parent is the session of the plan, or of the host, whose step asks. It is nil for "apply" and "exec".
	Parent *session.Session
	// Redo, MayRepeat and OnAct are those of a staterun.StepCall.
	Redo      record.Redo
	MayRepeat bool
	OnAct     func()

	Function string
	Args     modules.Args
	// States, if set, is run in place of a function of the registry.
	States *staterun.Request
	Pillar *value.Map
	Test   bool
	// FalseFails makes a return of False a failure, as in a salt.function step.
	FalseFails bool
	// Judge, if set, names a function that must return true for a host's return.
	Judge string

	Target     value.Value
	TargetType string
	Subset     int
	Timeout    time.Duration
	Pace       Pace
}

// from returns the host whose state file asks, or nil if the rollout is not nested.
func (q *Request) from() *job.Node {
	if q.Parent == nil || q.Parent.Node.IsController {
		return nil
	}
	return q.Parent.Node
}

// Result is what came of a rollout.
type Result struct {
	JID     string
	Returns []result.Return // sorted by host
	Batched bool
	// Stopped says why some hosts were not started.
	Stopped string
	// Skipped holds the hosts that --skip or --skip-unreachable went on without.
	Skipped map[string]bool
	// Down holds the hosts that may be down or still at work.
	Down map[string]bool
	// LimitedAway is set if the target has hosts, and --limit left none.
	LimitedAway bool
}

// Run makes a rollout, or goes on with it. An error means that no host was started.
func Run(ctx context.Context, j *job.Job, q Request) (Result, error) {
	if err := q.Pace.Check(j.Project); err != nil {
		return Result{}, err
	}
	fixed, undecided, err := fixHosts(ctx, j, &q)
	if err != nil {
		return Result{}, err
	}
	q.JID = fixed.JID
	r := &run{Request: q, job: j, secrets: j.Secrets, returns: map[string]result.Return{}}
	if q.Parent != nil {
		r.secrets = q.Parent.Secrets
	}
	j.HideFunctionArguments(r.secrets, q.Function, q.Args)
	r.inherited, r.masked = r.secrets.Child(), sync.OnceValue(r.maskedReturns)
	r.result = Result{JID: q.JID, Batched: len(fixed.Sizes) > 0, LimitedAway: fixed.LimitedAway, Skipped: map[string]bool{}, Down: map[string]bool{}}
	declared, err := j.Registry.Function(q.Function)
	if q.States != nil {
		r.states = q.States
	} else if r.invalid = err; err == nil { // as in Salt, a fault of the call is each host's result
		if r.states, err = staterun.RequestOf(declared, q.Args); err != nil {
			r.invalid = fmt.Errorf("Passed invalid arguments to %s: %w", q.Function, err)
		}
	}
	window, err := r.prepare(ctx, fixed)
	if err != nil {
		return Result{}, err
	}
	earlier := j.Report.Returns(q.JID)
	described := &result.Rollout{
		Name: q.Name, Function: q.Function, Args: publicArgs(declared, q.Args), Hosts: fixed.IDs, Batch: fixed.Sizes,
		Target: value.Str(q.Target), TargetType: cmp.Or(q.TargetType, "compound"),
	}
	if described.Undoable = r.keeps(); described.Undoable {
		j.BeforeKeeping()
	}
	if from := q.from(); from != nil {
		described.From = from.ID()
	}
	j.Emit(r.secrets, result.Event{Kind: result.RolloutStarted, JID: q.JID, Step: q.Step, Rollout: described})
	if described.Undoable || j.Request.Undo != nil {
		j.SyncEvents() // an undo finds the hosts there, and a resume that they were undone
	}
	r.roll(ctx, window, r.sortHosts(fixed.IDs, earlier), undecided)
	for _, id := range fixed.IDs {
		r.result.Returns = append(r.result.Returns, r.returns[id])
	}
	return r.result, nil
}

// fixHosts picks a rollout's hosts for good. A resume only asks again those that could not be asked.
func fixHosts(ctx context.Context, j *job.Job, q *Request) (fixed record.Hosts, undecided map[string]error, err error) {
	target, err := j.ParseTarget(q.Target, q.TargetType)
	if err != nil {
		return fixed, nil, err
	}
	fixed, resumed := q.Record.Hosts()
	if resumed && len(fixed.Undecided) == 0 {
		return fixed, nil, nil
	}
	candidates := fixed.Undecided
	if !resumed {
		fixed.JID, candidates = cmp.Or(q.JID, journal.NewJID()), j.HostIDs()
	}
	picked := Selection{Hosts: candidates}.Narrow(ctx, j, target)
	if q.from() == nil && len(picked.Hosts) > 0 {
		picked = picked.Narrow(ctx, j, j.Limit)
		fixed.LimitedAway = !resumed && len(picked.Hosts) == 0
	}
	if resumed {
		picked.Hosts = append(picked.Hosts, slices.DeleteFunc(fixed.IDs, func(id string) bool {
			_, wasUndecided := slices.BinarySearch(fixed.Undecided, id)
			return wasUndecided
		})...)
	} else {
		picked.keepSome(q.Subset, j.Random(q.Record.Key()))
		window := q.Pace.Window(j.Project, len(picked.Hosts))
		fixed.Sizes, fixed.Holds = window.Sizes, window.Holds
	}
	slices.Sort(picked.Hosts)
	fixed.IDs, fixed.Undecided = picked.Hosts, slices.Sorted(maps.Keys(picked.Undecided))
	q.Record.SaveHosts(fixed)
	if q.Parent != nil {
		j.Record.Sync() // or a power cut could leave events under a JID that the resume does not know
	}
	return fixed, picked.Undecided, nil
}

// publicArgs returns arguments as Salt's events have them, less pillar and secrets.
func publicArgs(declared *modules.Signature, args modules.Args) *value.List {
	public := value.NewList()
	for i := range args.Positional.Len() {
		if declared != nil && signature.SecretAt(declared, i) {
			public.Append(mask.Hidden)
		} else {
			public.Append(args.Positional.Items[i])
		}
	}
	named := value.NewMap()
	for key, arg := range args.Named.All() {
		name := value.Str(key)
		// What a function only passes on, as state.single does, has no tag to go by.
		secret := strings.Contains(name, "password") || (declared != nil && signature.Secret(declared, name))
		if name != "pillar" && !secret {
			named.Set(key, arg)
		}
	}
	if named.Len() > 0 {
		public.Append(named)
	}
	return public
}
