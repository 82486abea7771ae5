package job

import (
	"time"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/secret"
	"github.com/sshplan/sshplan/internal/secret/mask"
	"github.com/sshplan/sshplan/internal/value"
)

// Emit records an event, then shows it. The scope says what must be hidden in it.
func (j *Job) Emit(secrets *secret.Scope, e result.Event) {
	// What did not run stays true when the operator has left, and is what they most need to know.
	afterLeaving := j.Left() && (e.Kind == result.NotRun || e.Kind == result.MayHaveRun)
	if j.Events == nil || (j.Left() && !afterLeaving) {
		return
	}
	e.Time = time.Now()
	pillarMask, secretMask := secrets.Maskers()
	if ret := e.Return; ret != nil && secretMask != nil && j.Registry.Traits(ret.Function).ReturnsSecrets {
		e.Return = new(ret.WithBooleansMasked(secretMask.Apply))
	}
	if secrets.HasSecrets() {
		e = e.WithChanges(secretMask.HideReplaced)
	}
	printed, _ := e.Masked(secretMask.Apply)
	public, hadPillar := printed.MaskedButNames(pillarMask.Apply)
	// Once either file has failed, neither is written, so that events never get ahead of the record.
	if j.Record.Err() == nil || afterLeaving {
		stored, withheld := j.withoutSecretReturn(public)
		var private *result.Event
		if hadPillar || withheld {
			private = &printed
		}
		j.written(j.Events.Append(stored, private))
	} else if j.Left() {
		return // the operator has left just now, and the report must not get ahead of the journal
	}
	j.Report.Add(printed)
	if j.Observe != nil {
		j.Observe(public)
	}
	if j.Notice != nil {
		j.Notice(public)
	}
}

// withoutSecretReturn hides all that a function such as pillar.items returned, since masking leaves short values and keys.
func (j *Job) withoutSecretReturn(e result.Event) (result.Event, bool) {
	switch ret, step := e.Return, e.State; {
	case ret != nil && ret.Answered() && j.Registry.Traits(ret.Function).ReturnsSecrets:
		e.Return = new(*ret)
		e.Return.Data = mask.Hidden
	case step != nil && step.Changes.Has("ret") && j.Registry.Traits(step.Name).ReturnsSecrets:
		e.State = new(*step)
		e.State.Changes = value.MapOf("ret", mask.Hidden)
	default:
		return e, false
	}
	return e, true
}

// SyncEvents returns once the events so far would outlive a power cut. Call it
// before an entry of the record that stands for them, as a step's result does for its hosts' returns.
func (j *Job) SyncEvents() {
	if j.Events != nil && j.Record.Err() == nil {
		j.written(j.Events.Sync())
	}
}

func (j *Job) written(err error) {
	if err != nil {
		j.Record.Fail(record.Unwritable(err))
	}
}
