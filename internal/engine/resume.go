package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/steps"
	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
)

// ResumeOptions says how a job goes on. All else is as it was first asked for.
type ResumeOptions struct {
	// JID names the job; "" is the last one.
	JID           string
	AcceptChanges bool
	RerunUnknown  bool
	// RerunStep and KeepSucceeded settle a failed step whose onfail handler has
	// acted on hosts that had succeeded in it: they run again, or count as done.
	RerunStep, KeepSucceeded bool
	// Approve lets the job go on past the pause that it is at.
	Approve bool
	// Skip is a target of hosts to go on without.
	Skip string
	// The rest replace, or add to, the job's own options if they are set.
	Inventory         []string
	SSHConfig         string
	SSHCommand        string
	AcceptNewHostKeys bool
	AskSudoPassword   bool
	SkipUnreachable   bool
	MaxFail           string
	// Gate, if it is empty and not nil, takes the job's gate away.
	Gate                 *string
	GateTimeout, Timeout time.Duration
	Until, Reason        string
	Notify               []string
	Queue                bool

	GPGHome, VaultPasswordFile   string
	SecretCommand, PillarCommand string
}

// Resume goes on with a job that stopped. For one that has succeeded, it only returns the report.
// A [*HandledError] comes with a report if other steps had run by the time that it was found.
func (e *Engine) Resume(ctx context.Context, o ResumeOptions) (*result.Report, error) {
	if o.JID == "" && o.Approve {
		o.JID = e.lastPaused()
	}
	jid, err := e.resolveMeant(o.JID, "resume")
	if err != nil {
		return nil, err
	}
	files, err := e.Store.Reopen(jid)
	if err != nil {
		return nil, err
	}
	if e.Store.IsExported(jid) {
		return nil, errors.Join(fmt.Errorf("job %s was exported, and goes on where it is imported; to take it back, import its latest export here", jid), files.Close(false))
	}
	report, err := e.Store.Report(jid)
	if err != nil {
		return nil, errors.Join(err, files.Close(false))
	}
	if report.ExitStatus() == 0 {
		e.warn("job " + jid + " has succeeded, so there is nothing to resume")
		return report, files.Close(true)
	}
	j, err := e.reopen(ctx, job.Setup{JID: jid, Events: files, Report: report}, files, o)
	if err != nil {
		return nil, errors.Join(err, retireIfStale(files, err), files.Close(false))
	}
	defer j.Close()
	report = e.run(ctx, j, files)
	if handled, is := errors.AsType[*HandledError](j.Stopped()); is {
		return report, handled
	}
	return report, nil
}

// lastPaused returns the ID of the latest job that is paused, or "".
func (e *Engine) lastPaused() string {
	jids, _ := e.Store.JIDs() // the caller comes upon the same fault
	for _, jid := range slices.Backward(jids) {
		if e.Store.Status(jid) == journal.Paused {
			return jid
		}
	}
	return ""
}

// resolveMeant returns the job that a command names, or else the last one.
func (e *Engine) resolveMeant(named, command string) (string, error) {
	jid, err := e.Store.Resolve(named)
	if err == nil && named == "" {
		err = e.checkLastJobIsMeant(command)
	}
	return jid, err
}

// checkLastJobIsMeant refuses to guess if a function or a test run came after an unfinished
// rollout: those are how an operator looks into a failure, and mends it.
func (e *Engine) checkLastJobIsMeant(command string) error {
	jobs, err := e.Store.List()
	for i, listed := range slices.Backward(jobs) {
		if listed.Command == CommandExec || listed.Command == project.CommandCopy || listed.Test {
			continue
		}
		if last := jobs[len(jobs)-1]; i < len(jobs)-1 && listed.Status != journal.Succeeded {
			return fmt.Errorf("the last job is '%s %s', but '%s %s' before it did not succeed. Say which you mean:\n  plan %s %s  # %s\n  plan %s %s  # %s",
				last.Command, last.Subject, listed.Command, listed.Subject, command, listed.JID, listed.Command, command, last.JID, last.Command)
		}
		break
	}
	return err
}

// reopen loads a job's record and project. It writes nothing unless the job can go on.
func (e *Engine) reopen(ctx context.Context, s job.Setup, files *journal.Job, o ResumeOptions) (_ *job.Job, err error) {
	if s.Record, err = record.Load(s.JID, files, files.Kept()); err != nil {
		return nil, err
	}
	request, found := s.Record.Request()
	if !found {
		return nil, fmt.Errorf("job %s has nothing to resume from; run its command again", s.JID)
	}
	changed := changedSources(s.Record.Sources())
	if len(changed) > 0 && !o.AcceptChanges {
		return nil, fmt.Errorf("these files have changed since job %s read them:\n  %s\nPass --accept-changes to go on. "+
			"Hosts that start, or start over, then get the changes. The plan, and hosts that were interrupted, keep their states as they were: "+
			"to change those, start a new job",
			s.JID, strings.Join(slices.Sorted(maps.Keys(changed)), "\n  "))
	}
	if s.Project, err = e.open(ctx, o.over(request), project.NeedsAll); err != nil {
		return nil, err
	}
	s.Resumed, s.Resume = true, job.Resume{RerunUnknown: o.RerunUnknown, RerunStep: o.RerunStep, KeepSucceeded: o.KeepSucceeded, Approve: o.Approve}
	s.Resume.NoGate = o.Gate != nil && *o.Gate == ""
	s.Resume.AwaitsApproval = s.Report.Course().ErrorCode == diag.AwaitsApproval
	if err := cmp.Or(checkSecretSources(s), checkResume(ctx, s), s.Record.Err()); err != nil {
		return nil, err
	}
	if s.Resume.Skip, err = e.hostsToSkip(ctx, s.Project, o.Skip); err != nil {
		return nil, err
	}
	if err := e.checkNotUndone(s); err != nil {
		return nil, err
	}
	s.Resume.Skip = e.withWorkLeft(s, s.Resume.Skip)
	if err := e.takeOver(ctx, s.Project, s.JID, s.Record, o.Skip != "" || s.Options.SkipUnreachable); err != nil {
		return nil, err
	}
	s.MaskedReport = sync.OnceValue(func() *result.Report {
		masked := &result.Report{}
		for entry, err := range e.Store.Entries(s.JID) {
			if err == nil { // what cannot be read counts as all pillar
				masked.Add(entry.Event)
			}
		}
		return masked
	})
	j := e.newJob(s)
	j.SaveRequest(o.lasting(s.Options).over(request))
	for _, source := range changed {
		j.Record.SaveSource(source)
	}
	var hadDeadline bool
	if j.Deadline, hadDeadline = j.Record.Deadline().Load(); o.Until != "" {
		setDeadline(j)
	} else if hadDeadline && j.Deadline.IsZero() {
		e.warn("the job goes on without its old deadline; --until sets a new one")
	}
	e.setSkipped(j)
	for _, host := range s.Report.LeftInMidWork() {
		j.Fleet.SetDown(host, true)
	}
	// A process that was killed may have left entries that are not on the disk yet, and this one will act on them.
	j.Record.Sync()
	return j, nil
}

// checkResume refuses a plan that needs a decision of the operator's, before anything is announced.
func checkResume(ctx context.Context, s job.Setup) error {
	tape := s.Record.ReadOnly().Plan()
	if !tape.Steps().HasCalls() {
		return nil
	}
	dry := job.Offline(s.Project, &transport.Offline{})
	defer dry.Close()
	dry.Report, dry.Resume = s.Report, s.Resume
	args, err := steps.PlanOf(s.Project)
	if err != nil {
		return err
	}
	plan, err := steps.CompilePlan(ctx, session.Open(dry, dry.Controller, session.Terms{Tape: tape, Secrets: dry.Secrets}), args)
	if err != nil {
		return fmt.Errorf("the plan of job %s no longer compiles: %s", s.JID, dry.Secrets.Mask(err.Error()))
	}
	return plan.CheckResume()
}

// lasting returns the options that hold for later resumes too: a pause must not shed a safeguard.
// The way to the secrets is taken from the options in use, where its paths are absolute.
func (o ResumeOptions) lasting(used Options) ResumeOptions {
	return ResumeOptions{
		Gate: o.Gate, GateTimeout: o.GateTimeout, Reason: o.Reason, Notify: o.Notify,
		GPGHome: used.GPGHome, VaultPasswordFile: used.VaultPasswordFile, SecretCommand: used.SecretCommand, PillarCommand: used.PillarCommand,
	}
}

func (o ResumeOptions) over(r Request) Request {
	if o.AcceptChanges {
		r.Copy = r.Copy.Unstamped()
	}
	if len(o.Inventory) > 0 {
		r.Options.Inventory = o.Inventory
	}
	r.Options.SSHConfig = cmp.Or(o.SSHConfig, r.Options.SSHConfig)
	r.Options.SSHCommand = cmp.Or(o.SSHCommand, r.Options.SSHCommand)
	r.Options.GPGHome, r.Options.VaultPasswordFile = cmp.Or(o.GPGHome, r.Options.GPGHome), cmp.Or(o.VaultPasswordFile, r.Options.VaultPasswordFile)
	r.Options.SecretCommand, r.Options.PillarCommand = cmp.Or(o.SecretCommand, r.Options.SecretCommand), cmp.Or(o.PillarCommand, r.Options.PillarCommand)
	r.Options.MaxFail = cmp.Or(o.MaxFail, r.Options.MaxFail)
	r.Options.AcceptNewHostKeys = r.Options.AcceptNewHostKeys || o.AcceptNewHostKeys
	r.Options.AskSudoPassword = r.Options.AskSudoPassword || o.AskSudoPassword
	r.Options.SkipUnreachable = r.Options.SkipUnreachable || o.SkipUnreachable
	r.Options.Gate, r.Options.GateTimeout = *cmp.Or(o.Gate, &r.Options.Gate), cmp.Or(o.GateTimeout, r.Options.GateTimeout)
	r.Options.Until, r.Options.Timeout = cmp.Or(o.Until, r.Options.Until), cmp.Or(o.Timeout, r.Options.Timeout)
	r.Options.Reason, r.Options.Queue = cmp.Or(o.Reason, r.Options.Reason), r.Options.Queue || o.Queue
	if len(o.Notify) > 0 {
		r.Options.Notify = o.Notify
	}
	return r
}

// changedSources returns, by path and as they are now, the files that differ from their last record.
func changedSources(sources map[string]sls.Read) map[string]sls.Read {
	changed := map[string]sls.Read{}
	for name, source := range sources {
		if now := source.Current(); now != source {
			changed[name] = now
		}
	}
	return changed
}
