package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// forgetting ends the subject of a job that only removes kept data.
const forgetting = " --forget"

// UndoOptions says which job is taken back, and how.
type UndoOptions struct {
	// JID names the job; "" is the last one that changed hosts.
	JID string
	// Force also puts back what has changed since. Forget only removes what the hosts keep.
	Force, Forget bool
	// Options are those of the new job. It reaches the hosts as the old one did, unless they say otherwise.
	Options Options
}

// Undo runs a new job that takes another back. It returns as Start does.
func (e *Engine) Undo(ctx context.Context, o UndoOptions) (*result.Report, error) {
	jid, err := e.jobToUndo(o.JID)
	if err != nil {
		return nil, err
	}
	report, err := e.Store.Report(jid)
	if err = cmp.Or(err, e.checkUndoable(jid, report)); err != nil {
		return nil, err
	}
	request := Request{Command: project.CommandUndo, Subject: jid, Options: o.Options}
	request.Undo = &project.Undo{JID: jid, Hosts: hostsToUndo(report), Force: o.Force, Forget: o.Forget}
	if o.Forget {
		request.Subject += forgetting
	}
	if len(request.Undo.Hosts) == 0 {
		return nil, fmt.Errorf("job %s got as far as no host, so nothing is kept of it", jid)
	}
	var way Options
	if saved, err := e.Store.WayToHosts(jid); err == nil && json.Unmarshal(saved, &way) == nil { // an imported job has none
		request.Options = request.Options.ReachingAs(way)
	}
	return e.Start(ctx, request)
}

func isUndoable(report *result.Report) bool {
	return slices.ContainsFunc(report.Outcomes(), func(o result.Outcome) bool { return o.Undoable })
}

// jobToUndo passes over the jobs with which an operator looks into a failure, and never over one that applied states.
func (e *Engine) jobToUndo(named string) (string, error) {
	if named != "" {
		return e.Store.Resolve(named)
	}
	jobs, err := e.Store.List()
	for _, listed := range slices.Backward(jobs) {
		if listed.Test || listed.Command == project.CommandUndo {
			continue
		}
		if listed.Command != CommandExec {
			return listed.JID, nil
		}
		if report, err := e.Store.Report(listed.JID); err != nil || isUndoable(report) {
			return listed.JID, err
		}
	}
	return "", cmp.Or(err, fmt.Errorf("there is no job in %s that could be undone", e.Store.Dir))
}

func (e *Engine) checkUndoable(jid string, report *result.Report) error {
	if report == nil {
		return nil
	}
	switch course, status := report.Course(), e.Store.Status(jid); {
	case status == journal.Running:
		return fmt.Errorf("job %s is still running", jid)
	case status == journal.Exported:
		return fmt.Errorf("job %s was exported, and can be undone where it is imported", jid)
	case course.Test:
		return fmt.Errorf("job %s was a test run, which changed nothing", jid)
	case course.Command == project.CommandUndo:
		return fmt.Errorf("job %s is an undo itself; to have the changes back, run the first job's command again", jid)
	case !isUndoable(report):
		return fmt.Errorf("job %s (%s %s) ran without --undoable, so its hosts have kept nothing", jid, course.Command, course.Subject)
	}
	return nil
}

// hostsToUndo leaves out those that the job is known not to have touched. One that it has left locked is in, to be freed.
func hostsToUndo(report *result.Report) []string {
	course, hosts := report.Course(), map[string]bool{}
	for _, o := range report.Outcomes() {
		for _, ret := range o.Returns {
			// The return of a resumed job does not say what an earlier process has done there.
			untouched := !course.Resumed && len(ret.States) == 0 && (ret.Status == result.NotStarted || (ret.Status == result.Unreachable && runsStates(o)))
			isLocked := course.Locked > 0 && ret.Status == result.NotStarted
			if !course.Finished || isLocked || (!untouched && (o.Undoable || mayHaveChanged(o, ret))) {
				hosts[ret.Host] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(hosts))
}

func runsStates(o result.Outcome) bool { return strings.HasPrefix(o.Function, "state.") }

func mayHaveChanged(o result.Outcome, ret result.Return) bool {
	if runsStates(o) || ret.Status == result.NotStarted {
		return ret.Status == result.Unknown || slices.ContainsFunc(ret.States, func(s result.State) bool { return s.Changed() && s.Verdict != result.WouldChange })
	}
	return !fanout.OnlyLooks(o.Function)
}

// runUndo makes the one rollout of a job that takes another back.
func runUndo(ctx context.Context, j *job.Job) {
	asked := j.Request.Undo
	known, err := knownChanges(j)
	if err != nil {
		j.Stop(err)
		return
	}
	u := staterun.Undo{JID: asked.JID, Force: asked.Force, Forget: asked.Forget, Known: func(host string) []staterun.KnownChange { return known[host] }}
	_, err = fanout.Run(ctx, j, fanout.Request{
		Record: j.Record.Rollout(), JID: j.JID, Target: value.Strings(asked.Hosts), TargetType: "list", Timeout: j.Options.Timeout, Test: j.Command.Test,
		Function: staterun.UndoFunction, Args: modules.Args{Positional: value.NewList(asked.JID), Named: value.NewMap()}, States: u.Request(),
	})
	if err != nil {
		j.Stop(err)
	}
}

// knownChanges returns, by host, what the report of the job that is undone says was changed.
func knownChanges(j *job.Job) (map[string][]staterun.KnownChange, error) {
	report, err := j.Others.Report(j.Request.Undo.JID)
	if err != nil {
		return nil, fmt.Errorf("the job that is undone cannot be read: %w", err)
	}
	// The changes of these need not be any of the host's, or are those of an undo.
	leavesTrace := func(s result.State) bool {
		traits := j.Registry.Traits(s.Module + "." + s.Function)
		return s.Changed() && !traits.NeedsNoHost && !traits.CallsFunctions && !traits.SendsRequests && !traits.UsersCode && s.Module != "salt" && s.Module != "undo"
	}
	known := map[string][]staterun.KnownChange{}
	for _, o := range report.Outcomes() {
		for _, ret := range o.Returns {
			if !mayHaveChanged(o, ret) {
				continue
			}
			change := staterun.KnownChange{Run: o.JID, Name: o.Name, IsSure: slices.ContainsFunc(ret.States, leavesTrace)}
			if !o.Undoable {
				change.Unkept = "it was not undoable"
			}
			known[ret.Host] = append(known[ret.Host], change)
		}
	}
	return known, nil
}

// checkNotUndone refuses to resume a job that counts on changes which have been taken back, or on data that was removed.
// A host may still be skipped or, if it had failed in the job's only rollout, start over.
func (e *Engine) checkNotUndone(s job.Setup) error {
	if !isUndoable(s.Report) {
		return nil
	}
	harmless := map[string]bool{}
	for _, host := range slices.Concat(s.Resume.Skip, s.Record.Skipped()) {
		harmless[host] = true
	}
	for _, ret := range s.Report.Returns(s.JID) {
		harmless[ret.Host] = harmless[ret.Host] || (ret.Status == result.Failed && s.Report.Course().Finished)
	}
	jobs, err := e.Store.List()
	for _, later := range jobs {
		if later.Command != project.CommandUndo || later.Test || strings.TrimSuffix(later.Subject, forgetting) != s.JID {
			continue
		}
		report, err := e.Store.Report(later.JID)
		if err != nil {
			return err
		}
		var hosts []string
		for _, ret := range report.Returns(later.JID) {
			mayHaveActed := ret.Changed() || !report.Course().Finished || ret.Status == result.Unknown || ret.Status == result.Paused
			if mayHaveActed && (!harmless[ret.Host] || later.Subject != s.JID) {
				hosts = append(hosts, ret.Host)
			}
		}
		if hosts != nil {
			return errors.New("job " + s.JID + " cannot go on, as 'plan undo " + later.Subject + "' has worked on " + strings.Join(hosts, ", ") + "; start a new job")
		}
	}
	return err
}

// saveWayToHosts lets a later undo reach the hosts, though success deletes the record that has the job's request.
func (e *Engine) saveWayToHosts(j *job.Job) {
	way, err := json.Marshal(Options{}.ReachingAs(j.Request.Options))
	if err = cmp.Or(err, e.Store.SaveWayToHosts(j.JID, way)); err != nil {
		j.Warn("an undo of this job will need its inventory named again: " + err.Error())
	}
}
