package session

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/probes"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

// A group is one job on the host that has the actions of several states. It is
// sent when the first of them comes to its action. The walk then goes on as ever,
// and each call is played the answers and outputs of its parts: see [Live.nextPart].
//
// The job is followed by a coroutine, which runs only while a call waits for a part.
type group struct {
	*record.Group
	// parts is nil for a group that an earlier process sent.
	parts []sshexec.Part
	then  probes.Request

	pull   func() (sshexec.Progress, bool)
	stop   func()
	cancel context.CancelCauseFunc
	// What the job gave, once pull has no more.
	result sshexec.JobResult
	err    error

	// queued counts the parts that have ended, and were handed to their calls.
	queued int
	// running is the part that the host is at, or -1.
	running int
	// streams has what that part has printed so far.
	streams *partStreams
}

// A playback is a part that has run, or may have, and that its call has yet to come to.
type playback struct {
	*record.Part
	fate record.PartFate
	// streams is nil unless the part's output is to be announced.
	streams *partStreams
}

func (p playback) hasActed() bool { return p.Action != "" && p.fate.Output != nil }

// loadGroups takes up what earlier processes have sent.
func (s *Session) loadGroups() {
	for _, saved := range s.Tape.Groups() {
		for _, fate := range saved.Fates {
			s.queue(saved, fate, nil)
		}
		if !saved.Job.Ended() {
			s.group = &group{Group: saved, running: -1}
		}
	}
}

func (s *Session) queue(g *record.Group, fate record.PartFate, streams *partStreams) {
	if fate.Part >= len(g.Parts) {
		_ = s.Lose(&record.DepartureError{What: "the host has run a part that its group does not have"})
		return
	}
	if s.playbacks == nil {
		s.playbacks = map[string][]playback{}
	}
	if part := &g.Parts[fate.Part]; !s.Tape.IsClosed(part.Call) {
		s.playbacks[part.Call] = append(s.playbacks[part.Call], playback{part, fate, streams})
	}
}

// Grouping reports whether neighbouring states may share a job.
func (s *Session) Grouping() bool {
	return !s.Job.Options.NoGrouping && !s.Node.IsController && !s.groupsFail && !s.Undoable()
}

// startGroup begins a group with the call's first action, if others can follow that.
func (h *Live) startGroup(ctx context.Context, action modules.Action) error {
	s := h.session
	isPlayingBack := s.group != nil || len(s.playbacks) > 0 || h.scope.Resumed()
	if !s.Grouping() || h.prefetch == nil || h.hasActed || isPlayingBack || !canShare(action) {
		return nil
	}
	plan := &GroupPlan{session: s, written: probes.Written{}, leaves: probes.Cache{}}
	h.prefetch.Rehearse(ctx, h.scope, plan)
	if !plan.trim() || plan.parts[0].Action != action.Name {
		return nil
	}
	if err := s.beforeNewAction(ctx, false); err != nil {
		return err
	}
	// The call itself has noted the answers that led here.
	plan.parts[0].action, plan.parts[0].Answers = action, nil
	g := &group{running: -1}
	var saved []record.Part
	var effects []*modules.Effect
	for _, part := range plan.parts {
		saved = append(saved, part.Part)
		g.parts = append(g.parts, sshexec.Part{
			Command: sshexec.Command{Script: part.action.Script, Stdin: part.action.Stdin},
			Premise: strings.Join(part.tests, " && "), Repeatable: part.Repeatable, Guard: part.isGuard, Next: part.Next, Else: part.Else,
		})
		if part.Action != "" {
			effects = append(effects, part.action.Effect)
		}
	}
	for _, state := range plan.states {
		state.Scope.NoteVersion(state.Version)
	}
	s.outdate(effects...)
	g.Group, g.then, s.group = s.Tape.NoteGroup(saved), probes.Merge(h.prefetch.After(ctx, len(plan.states))), g
	return nil
}

// follow starts the coroutine. It outlasts the call that starts it, and so has a context of its own.
func (s *Session) follow(ctx context.Context, g *group) {
	ctx, g.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	g.pull, g.stop = iter.Pull(func(yield func(sshexec.Progress) bool) {
		wanted := true
		parts := &sshexec.Group{Parts: g.parts, Stream: s.Job.WatchOutput, OnProgress: func(p sshexec.Progress) { wanted = wanted && yield(p) }}
		g.result, g.err = s.sendJob(ctx, g.Job, sshexec.Job{Group: parts, Then: commands(g.then)})
	})
}

// advance waits for news of the group.
func (s *Session) advance(ctx context.Context) error {
	g := s.group
	if g.pull == nil {
		s.follow(ctx, g)
	}
	defer context.AfterFunc(ctx, func() { g.cancel(context.Cause(ctx)) })()
	if progress, goesOn := g.pull(); goesOn {
		s.takeProgress(progress)
		return nil
	}
	defer s.dropGroup()
	s.takeProgress(g.result.Parts)
	return s.endGroup(g)
}

func (s *Session) dropGroup() {
	g := s.group
	if g == nil {
		return
	}
	if g.pull != nil {
		g.cancel(nil)
		g.stop()
	}
	if s.group = nil; g.Job.Sent != nil && !g.Job.Ended() {
		s.uncollectedParts = g.Parts
	}
}

// SentAhead returns the scope names of the calls whose actions a group has run, or may have, and that have not come to them.
// [Session.FinishGroups] must have been called.
func (s *Session) SentAhead() map[string]bool {
	parts := s.uncollectedParts
	if s.group != nil {
		parts = s.group.Parts
	}
	calls := map[string]bool{}
	for _, part := range parts {
		if part.Action != "" {
			calls[part.Call] = true
		}
	}
	for call, queued := range s.playbacks {
		if slices.ContainsFunc(queued, func(p playback) bool { return p.Action != "" }) {
			calls[call] = true
		}
	}
	return calls
}

func (s *Session) takeProgress(progress sshexec.Progress) {
	g := s.group
	streamsOf := func(part int) *partStreams {
		if part == g.running && g.streams != nil {
			return g.streams
		}
		return s.newPartStreams()
	}
	for _, ended := range progress.Ended[min(g.queued, len(progress.Ended)):] {
		s.queue(g.Group, record.PartFate{Part: ended.Part, Output: new(moduleOutput(ended.Output))}, streamsOf(ended.Part))
		g.queued++
	}
	g.streams = streamsOf(progress.Running)
	g.streams.add(progress.Stdout, progress.Stderr)
	g.running = progress.Running
}

// endGroup records what became of each part, unless a resume has yet to find that out.
func (s *Session) endGroup(g *group) error {
	at, progress := s.Node.MayHaveChanged(), g.result.Parts
	var fates []record.PartFate
	for _, ended := range progress.Ended {
		fates = append(fates, record.PartFate{Part: ended.Part, Output: new(moduleOutput(ended.Output))})
	}
	unknown, isUnknown := errors.AsType[*sshexec.UnknownOutcomeError](g.err)
	switch {
	case g.err == nil || errors.Is(g.err, sshexec.ErrNotRun):
		// A host that cannot run a group's first part may still run it alone.
		s.groupsFail = len(fates) == 0 && g.parts != nil
		s.restartCache(at, g.then, g.result.Then)
	case IsAway(g.err) && g.Job.Sent != nil:
		s.fate.Acted = true
		away := s.stillAway(causeOf(g.err))
		s.NoteUnknown(away)
		return away
	case isUnknown:
		for _, fate := range fatesInDoubt(g.Parts, progress, unknown) {
			s.queue(g.Group, fate, nil)
			fates = append(fates, fate)
		}
		if unknown.NewBoot {
			s.Node.ForgetGrains()
		}
	default:
		return s.Lose(g.err)
	}
	g.NoteFates(fates)
	s.collected, s.fate.Acted = append(s.collected, g.Job.ID), s.fate.Acted || len(fates) > 0
	return nil
}

// fatesInDoubt judges the parts that may have run, in a group that has no status.
// Those that are safe to repeat are repeated, unless a part before them is unknown.
func fatesInDoubt(parts []record.Part, progress sshexec.Progress, cause *sshexec.UnknownOutcomeError) (fates []record.PartFate) {
	runsOnce := func(i int) bool { return parts[i].Action != "" && !parts[i].Repeatable }
	unknown := func(i int) record.PartFate {
		return record.PartFate{Part: i, Unknown: unknownForGood(cause.Err, parts[i].Recovery).Error()}
	}
	// A crash can take the end of the log. But that is synced before a part that runs once, and before the next action,
	// unless that is a guard. A guard may be asked again, as a test run or a watch does too.
	isSynced := false
	for _, ended := range progress.Ended {
		isSynced = runsOnce(ended.Part) || (isSynced && parts[ended.Part].Action == "")
	}
	next, hasStarted := max(progress.Running, 0), progress.Running >= 0
	switch isWhole := progress.Final && !cause.NewBoot; {
	case !hasStarted && (isWhole || len(progress.Ended) > 0):
		return nil
	case hasStarted && progress.Final && runsOnce(next):
		return []record.PartFate{unknown(next)}
	case isWhole || (progress.Final && isSynced && parts[next].Action == ""):
		return []record.PartFate{{Part: next}}
	}
	for ; !runsOnce(next); next = parts[next].Next {
		if fates = append(fates, record.PartFate{Part: next}); parts[next].Next == 0 {
			return fates
		}
	}
	// Without a log, every later part may have run.
	for ; next < len(parts) && !progress.Final; next++ {
		if parts[next].Action != "" {
			fates = append(fates, unknown(next))
		}
	}
	return fates
}
