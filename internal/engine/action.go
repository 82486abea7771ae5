package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/sshplan/sshplan/internal/engine/probes"
	"github.com/sshplan/sshplan/internal/engine/replay"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

const (
	collectedKey  = "collected"
	unknownPrefix = "Outcome unknown: "
)

// savedAction is how far an action has got. The last one noted counts.
type savedAction struct {
	Sent    time.Time    `json:"sent,omitzero"`
	Boot    sshexec.Boot `json:"boot,omitempty"`
	Witness string       `json:"witness,omitempty"`
	Output  *savedOutput `json:"output,omitempty"`
	Unknown string       `json:"unknown,omitempty"`
}

// savedOutput keeps bytes, as JSON would mend text that is not UTF-8.
type savedOutput struct {
	Stdout    []byte `json:"stdout,omitempty"`
	Stderr    []byte `json:"stderr,omitempty"`
	Status    int    `json:"status,omitempty"`
	PID       int    `json:"pid,omitempty"`
	TimedOut  bool   `json:"timed_out,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
}

func saveOutput(o modules.Output) *savedOutput {
	return &savedOutput{[]byte(o.Stdout), []byte(o.Stderr), o.Status, o.PID, o.TimedOut, o.Truncated}
}

func (s *savedOutput) output() modules.Output {
	return modules.Output{Stdout: string(s.Stdout), Stderr: string(s.Stderr), Status: s.Status, PID: s.PID, TimedOut: s.TimedOut, Truncated: s.Truncated}
}

func moduleOutput(o sshexec.Output) modules.Output {
	return modules.Output{Stdout: o.Stdout, Stderr: o.Stderr, Status: o.Status, PID: o.PID, TimedOut: o.TimedOut, Truncated: o.Truncated}
}

// unknownError says that an action may or may not have been done.
type unknownError struct{ message string }

func (e unknownError) Error() string { return e.message }

func (t *turn) Act(ctx context.Context, action modules.Action) (modules.Output, error) {
	if err := t.permit(action.Harmless); err != nil {
		return modules.Output{}, err
	}
	out, err := t.perform(ctx, action)
	if isA[unknownError](err) {
		t.unknown = err
	}
	return out, err
}

func (t *turn) permit(harmless bool) error {
	switch err := t.interfere(); {
	case err != nil:
		return err
	case !t.mayAct && !harmless:
		return errOnlyTesting
	case t.node.isController && !t.mayActLocally:
		return errNotLocal
	}
	return t.lost
}

// perform gives an action's result: from the tape if it has one, or else from the host.
func (t *turn) perform(ctx context.Context, action modules.Action) (modules.Output, error) {
	key := t.nextKey("act:" + action.Name)
	saved, _ := replay.Last[savedAction](t.tape, key)
	switch {
	case saved.Output != nil:
		t.acted = true
		return saved.Output.output(), nil
	case t.node.isController && t.job.rerunsUnknown():
		saved = savedAction{}
	case saved.Unknown != "":
		return modules.Output{}, unknownError{saved.Unknown}
	}
	next := probes.Merge(append(t.probesAfterAction(ctx, action), action.Then...))
	var done sshexec.JobResult
	var err error
	if action.Repeatable && action.Timeout == 0 {
		done, err = t.repeatable(ctx, action, next)
	} else {
		done, err = t.durable(ctx, key, saved, action, next)
	}
	at := t.node.changes.Add(1)
	if err != nil {
		return modules.Output{}, err
	}
	out := moduleOutput(done.Output)
	t.tape.Note(key, savedAction{Output: saveOutput(out)})
	_ = t.store(at, next, done.Then) // what cannot be read is asked for again
	return out, nil
}

func (t *turn) repeatable(ctx context.Context, action modules.Action, next probes.Request) (done sshexec.JobResult, err error) {
	// What the state saw must be on record first: a resumed run would find the change made, and report none.
	if err := t.job.flush(t.tape); err != nil {
		return done, t.lose(err)
	}
	err = t.send(ctx, func() error {
		outputs, err := t.link.Run(ctx, append([]sshexec.Command{{Script: action.Script, Stdin: action.Stdin}}, commands(next)...)...)
		if err == nil {
			done = sshexec.JobResult{Output: outputs[0], Then: outputs[1:]}
		}
		return err
	})
	return done, err
}

func (t *turn) durable(ctx context.Context, key string, saved savedAction, action modules.Action, next probes.Request) (done sshexec.JobResult, err error) {
	job := sshexec.Job{
		ID: t.actionID(key), Command: sshexec.Command{Script: action.Script, Stdin: action.Stdin},
		Timeout: action.Timeout, Then: commands(next), FirstSent: saved.Sent, Boot: saved.Boot, Witness: saved.Witness,
	}
	job.OnWitness = func(witness string) {
		saved.Witness = witness
		t.tape.Note(key, saved)
		_ = t.job.flush(t.tape) // the next commit reports a failure
	}
	if t.job.WatchOutput && !action.Quiet {
		job.OnOutput = func(text string) { t.emit(result.Event{Kind: result.Printed, Text: text}) }
	}
	isNew := saved.Sent.IsZero()
	err = t.send(ctx, func() error {
		if isNew {
			saved = savedAction{Sent: time.Now(), Boot: t.link.LastBoot()}
			if host, ok := t.link.(interface{ Witness() string }); ok {
				saved.Witness = host.Witness()
			}
			t.tape.Note(key, saved)
		}
		if err := t.commit(); err != nil {
			return err
		}
		done, err = t.link.RunJob(ctx, job)
		if isNew && (isA[*sshexec.UnreachableError](err) || isA[*sshexec.LeaseError](err)) {
			t.tape.Note(key, savedAction{}) // it never left
		}
		return err
	})
	switch {
	case err == nil:
		t.collect(job.ID)
	case isA[*sshexec.UnknownOutcomeError](err) || !isNew && isAway(err):
		err = t.outcomeUnknown(key, job.ID, err, action.Recovery)
	default:
		return done, err
	}
	t.acted = true
	return done, err
}

func (t *turn) outcomeUnknown(key, id string, cause error, recovery string) error {
	why := cause
	unknown, isUnknown := errors.AsType[*sshexec.UnknownOutcomeError](cause)
	if isUnknown {
		why = unknown.Err
	}
	if isAway(cause) {
		return unknownError{fmt.Sprintf(unknownPrefix+"%v. 'plan resume %s' collects the result.", why, t.job.jid)}
	}
	err := unknownError{fmt.Sprintf(unknownPrefix+"%v. Check the host; the action is not repeated unless you pass --rerun-unknown to 'plan resume'.", why)}
	if recovery != "" {
		err.message += "\n" + recovery
	}
	t.tape.Note(key, savedAction{Unknown: err.message})
	t.collect(id)
	if unknown.NewBoot {
		t.node.setGrains(nil)
	}
	return err
}

// collect notes that a job's files may go with the next commit.
func (v *visit) collect(id string) {
	v.collected = append(v.collected, id)
	v.tape.Note(collectedKey, id)
}

// actionID is the same in every process that works on the job, and differs for every other action.
func (v *visit) actionID(key string) string {
	return v.job.jid + "-" + digest(v.tape.Name(), key)
}

func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write([]byte(part))
		hash.Write([]byte{0})
	}
	return hex.EncodeToString(hash.Sum(nil)[:10])
}
