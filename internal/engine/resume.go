package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/replay"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/result"
)

const (
	jobTape    = "job"
	requestKey = "request"
	sourceKey  = "source"
	// resumeVersion changes when keys or records change so that an older file would be misread.
	resumeVersion = 1
)

type savedRequest struct {
	Version int     `json:"version"`
	Request Request `json:"request"`
}

// ResumeOptions says how a job goes on. All else is as it was first asked for.
type ResumeOptions struct {
	// JID names the job; "" is the last one.
	JID           string
	AcceptChanges bool
	RerunUnknown  bool
	// RerunStep and KeepSucceeded settle a failed step whose onfail handler has
	// acted on hosts that had succeeded in it: they run again, or count as done.
	RerunStep, KeepSucceeded bool
	// The rest replace, or add to, the job's own options if they are set.
	Inventory         []string
	SSHConfig         string
	AcceptNewHostKeys bool
	AskSudoPassword   bool
	SkipUnreachable   bool
	MaxFail           string
}

// Resume goes on with a job that stopped. For one that has succeeded, it only returns the report.
func (e *Engine) Resume(ctx context.Context, o ResumeOptions) (*result.Report, error) {
	jid, err := e.Store.Resolve(o.JID)
	if err == nil && o.JID == "" {
		err = e.checkLastJobIsMeant()
	}
	if err != nil {
		return nil, err
	}
	record, err := e.Store.Reopen(jid)
	if err != nil {
		return nil, err
	}
	report, err := e.Store.Report(jid)
	if err != nil {
		return nil, errors.Join(err, record.Close(false))
	}
	if report.ExitStatus() == 0 {
		if e.Observe != nil {
			e.Observe(result.Event{Kind: result.Warned, Text: "job " + jid + " has succeeded, so there is nothing to resume"})
		}
		return report, record.Close(true)
	}
	j, err := e.reopenJob(ctx, jid, record, report, o)
	if err != nil {
		return nil, errors.Join(err, record.Close(false))
	}
	defer j.close()
	return j.run(ctx), nil
}

// checkLastJobIsMeant refuses to guess if a function or a test run came after an unfinished
// rollout: those are how an operator looks into a failure, and mends it.
func (e *Engine) checkLastJobIsMeant() error {
	jobs, err := e.Store.List()
	for i, job := range slices.Backward(jobs) {
		if job.Command == CommandExec || job.Test {
			continue
		}
		if last := jobs[len(jobs)-1]; i < len(jobs)-1 && job.Status != journal.Succeeded {
			return fmt.Errorf("the last job is '%s %s', but '%s %s' before it did not succeed. Say which you mean:\n  plan resume %s  # %s\n  plan resume %s  # %s",
				last.Command, last.Subject, job.Command, job.Subject, job.JID, job.Command, last.JID, last.Command)
		}
		break
	}
	return err
}

func (e *Engine) reopenJob(ctx context.Context, jid string, record *journal.Job, report *result.Report, o ResumeOptions) (*job, error) {
	log := replay.New(record)
	if err := log.Load(record.Kept()); err != nil {
		return nil, err
	}
	tape := log.Tape(jobTape)
	saved, found := replay.Last[savedRequest](tape, requestKey)
	switch {
	case !found:
		return nil, fmt.Errorf("job %s has nothing to resume from; run its command again", jid)
	case saved.Version > resumeVersion:
		return nil, fmt.Errorf("job %s was started by a later release of plan; resume it with that", jid)
	}
	changed := changedSources(replay.All[sls.Read](tape, sourceKey))
	if len(changed) > 0 && !o.AcceptChanges {
		return nil, fmt.Errorf("these files have changed since job %s read them:\n  %s\nPass --accept-changes to go on with them as they are now",
			jid, strings.Join(slices.Sorted(maps.Keys(changed)), "\n  "))
	}
	work, err := e.openWorkspace(ctx, o.over(saved.Request))
	if err != nil {
		return nil, err
	}
	j := newJob(work, jid, record, &o)
	j.log, j.tape, j.report = log, tape, report
	for _, source := range changed {
		j.noteSource(source)
	}
	return j, nil
}

func (o ResumeOptions) over(r Request) Request {
	if len(o.Inventory) > 0 {
		r.Options.Inventory = o.Inventory
	}
	r.Options.SSHConfig = cmp.Or(o.SSHConfig, r.Options.SSHConfig)
	r.Options.MaxFail = cmp.Or(o.MaxFail, r.Options.MaxFail)
	r.Options.AcceptNewHostKeys = r.Options.AcceptNewHostKeys || o.AcceptNewHostKeys
	r.Options.AskSudoPassword = r.Options.AskSudoPassword || o.AskSudoPassword
	r.Options.SkipUnreachable = r.Options.SkipUnreachable || o.SkipUnreachable
	return r
}

func (j *job) rerunsUnknown() bool { return j.resumed != nil && j.resumed.RerunUnknown }

func (j *job) noteSource(source sls.Read) {
	j.tape.Note(sourceKey, source)
	_ = j.flush(j.tape) // a failure stops the job
}

// changedSources returns, by path and as they are now, the files that differ from their last record.
func changedSources(sources []sls.Read) map[string]sls.Read {
	latest, changed := map[string]sls.Read{}, map[string]sls.Read{}
	for _, source := range sources {
		latest[source.Path] = source
	}
	for path, source := range latest {
		if now := source.Current(); now != source {
			changed[path] = now
		}
	}
	return changed
}
