package fanout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/lock"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/pins"
	"github.com/sshplan/sshplan/internal/result"
)

// surveyPace bounds how often a group is asked: once in this time for each of its members.
const surveyPace = 100 * time.Millisecond

// clock gives a time of day, with its date unless that is today's.
func clock(t time.Time) string {
	if t = t.Local(); t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format(time.DateTime)
}

// operator is the rollout.Operator of a run.
type operator struct {
	*run
	// ctx is that of the work, which outlasts the job's stop.
	ctx     context.Context
	window  rollout.Window
	members []member
	gate    gate

	groupsOf   map[string][]int
	surveyedAt []time.Time
	// out holds the members that were dead or locked when they were last asked.
	out map[string]error
}

func (r *run) newOperator(ctx context.Context, window rollout.Window, members []member) *operator {
	o := &operator{
		run: r, ctx: ctx, window: window, members: members,
		groupsOf: map[string][]int{}, surveyedAt: make([]time.Time, len(window.Groups)), out: map[string]error{},
	}
	for i, g := range window.Groups {
		for _, id := range g.Members {
			o.groupsOf[id] = append(o.groupsOf[id], i)
		}
	}
	return o
}

// title names the rollout in a sentence.
func (o *operator) title() string { return "'" + cmp.Or(o.Name, o.Function) + "'" }

func (o *operator) Work(host, wave int) rollout.Outcome {
	m, ctx := o.members[host], o.ctx
	// Without its lock, another controller could count it as free.
	if len(o.window.Groups) > 0 && m.next != takeUp && o.job.Locks.Wants(m.id) {
		o.mu.Lock()
		cause := cmp.Or(o.out[m.id], errors.New("it could not be locked"))
		o.mu.Unlock()
		o.finishUntried(m, absence(m.id, o.Function, cause))
		return rollout.Outcome{Failed: o.counts(m.id), Unfit: "cannot be reached"}
	}
	if set := o.pinsFor(wave); set != nil {
		ctx = pins.With(ctx, set.For(m.id))
	}
	return o.runHost(ctx, m)
}

// pinsFor returns the versions that a wave's hosts are held to, or nil.
func (o *operator) pinsFor(wave int) *pins.Set {
	if o.policy.VersionsOf != rollout.Canary {
		return o.pins
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pins == nil {
		o.pins, _ = o.job.Record.Pins(o.Record.Key())
	}
	if o.pins == nil && wave > 0 {
		succeeded := slices.DeleteFunc(slices.Collect(maps.Values(o.returns)), func(ret result.Return) bool { return ret.Status != result.Succeeded })
		o.pins = job.Tested("the first wave", succeeded)
		o.job.Record.SavePins(o.Record.Key(), o.pins)
		o.job.WarnIfNoneTested(o.pins)
	}
	return o.pins
}

func (o *operator) Survey(host int) map[string]string {
	groups, own := make([]int, len(o.window.Groups)), ""
	for i := range groups {
		groups[i] = i
	}
	found := map[string]string{}
	if host != rollout.Everyone {
		own = o.members[host].id
		groups = o.groupsOf[own]
	}
	// A lock comes before the look at others', so that of two controllers at least one sees the other.
	lockedLate := own != "" && o.job.Locks.Wants(own)
	if lockedLate {
		o.ask([]string{own}, found)
	}
	toAsk := map[string]bool{}
	for _, i := range groups {
		members := o.window.Groups[i].Members
		if own != "" && !lockedLate && time.Since(o.surveyedAt[i]) < time.Duration(len(members))*surveyPace {
			continue
		}
		o.surveyedAt[i] = time.Now()
		for _, id := range members {
			// Asking a dead host takes long, so that is left until nothing else can start.
			if id != own && !o.isKnown(id) && (own == "" || o.out[id] == nil) {
				toAsk[id] = true
			}
		}
	}
	o.ask(slices.Sorted(maps.Keys(toAsk)), found)
	return found
}

// isKnown reports whether a host counts toward the limits whatever it would say.
func (o *operator) isKnown(id string) bool {
	return o.job.Skipped[id] || o.job.Fleet.IsDown(id) || o.job.Fleet.IsAtWork(id)
}

func (o *operator) ask(hosts []string, found map[string]string) {
	replies := o.job.Locks.Survey(o.ctx, hosts)
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, reply := range replies {
		o.out[reply.Host], found[reply.Host] = reply.Err, ""
		if held, isHeld := errors.AsType[*lock.HeldError](reply.Err); isHeld {
			found[reply.Host] = "is locked " + held.Lock.String()
		} else if reply.Err != nil {
			found[reply.Host] = "cannot be reached (" + reply.Err.Error() + ")"
		}
	}
}

func (o *operator) Hold(hold int, isLate func(time.Time) bool) {
	j, h, id := o.job, o.window.Holds[hold], o.Record.HoldID(hold, o.Redo)
	if h.Bake == 0 {
		j.AwaitApproval(id, fmt.Sprintf("wave %d of %s", h.Wave+1, o.title()))
		return
	}
	end := j.BakeEnd(id, h.Bake)
	if isLate(end) {
		o.pauseAtDeadline(fmt.Sprintf("wave %d of %s bakes until %s", h.Wave, o.title(), clock(end)))
	} else if time.Until(end) > 0 {
		o.wait(fmt.Sprintf("wave %d to bake, until %s", h.Wave, clock(end)))
		job.Sleep(j.Admitting(), time.Until(end))
	}
}

// wait announces that no host of the rollout starts for now.
func (r *run) wait(what string) {
	r.job.Emit(r.secrets, result.Event{Kind: result.Waiting, JID: r.JID, Step: r.Step, Text: what})
}

func (o *operator) Late(longest time.Duration) {
	if time.Now().After(o.window.Deadline) {
		o.pauseAtDeadline("that has passed")
	} else {
		o.pauseAtDeadline(fmt.Sprintf("a host of %s takes up to %v", o.title(), longest.Round(100*time.Millisecond)))
	}
}

// pauseAtDeadline spends the deadline, so that a plain resume goes on.
func (r *run) pauseAtDeadline(why string) {
	j := r.job
	j.Stop(&job.PauseError{Why: "the window ends at " + clock(r.deadline) + ", and " + why})
	if job.PauseCode(j.Stopped()) != diag.Paused {
		return // the operator is told of something else
	}
	if r.Pace.Until != nil {
		r.Record.Deadline().Save(time.Time{})
	}
	if !j.Deadline.IsZero() && !j.Deadline.After(r.deadline) {
		j.Record.Deadline().Save(time.Time{})
	}
}

func (o *operator) LeaveOut(left rollout.Left) {
	if len(left.Hosts) == len(o.members) && o.window.Failed > o.window.MaxFail {
		left.Reason = fmt.Sprintf("%d of the hosts cannot be reached; --skip-unreachable goes on without them", o.window.Failed)
	}
	if left.Blocked != nil {
		left.Reason += ": " + strings.TrimSuffix(left.Blocked[left.Hosts[0]], ".")
	}
	o.noteBehindSkipped(left)
	o.announceStop(left.Reason)
	for _, host := range left.Hosts {
		o.leaveOut(o.members[host], cmp.Or(left.Blocked[host], left.Reason))
	}
}

// noteBehindSkipped records the blocked hosts that share a group with a skipped one. A resume must not wait for them to lift the skip.
func (o *operator) noteBehindSkipped(left rollout.Left) {
	hasSkipped := map[int]bool{}
	for id := range o.job.Skipped {
		for _, group := range o.groupsOf[id] {
			hasSkipped[group] = true
		}
	}
	var behind []string
	for _, host := range left.Hosts {
		if id := o.members[host].id; left.Blocked != nil && slices.ContainsFunc(o.groupsOf[id], func(group int) bool { return hasSkipped[group] }) {
			behind = append(behind, id)
		}
	}
	if behind != nil {
		o.job.Record.SaveBehindSkipped(behind)
	}
}
