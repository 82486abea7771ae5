package result

import (
	"encoding/json"
	"time"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/value"
)

// The types of this file are the stored forms of results, which docs/reference/jobs.md
// describes. Reading one back gives exactly what was written.

// StoredEvent is the JSON form of an Event, for a record that adds keys of its own.
type StoredEvent struct {
	Kind    Kind           `json:"kind"`
	Time    time.Time      `json:"time"`
	Step    string         `json:"step,omitempty"`
	JID     string         `json:"jid,omitempty"`
	Host    text           `json:"host,omitempty"`
	Text    text           `json:"text,omitempty"`
	Count   int            `json:"count,omitempty"`
	Errors  []text         `json:"errors,omitempty"`
	Code    diag.Code      `json:"code,omitempty"`
	Names   []text         `json:"names,omitempty"`
	Job     *storedJob     `json:"job,omitempty"`
	Rollout *storedRollout `json:"rollout,omitempty"`
	State   *storedState   `json:"state,omitempty"`
	Return  *storedReturn  `json:"return,omitempty"`
}

type storedJob struct {
	JID      string    `json:"jid"`
	Command  string    `json:"command"`
	Subject  text      `json:"subject"`
	User     text      `json:"user"`
	Test     bool      `json:"test,omitempty"`
	Batched  bool      `json:"batched,omitempty"`
	Resumed  bool      `json:"resumed,omitempty"`
	Reason   text      `json:"reason,omitempty"`
	Commit   string    `json:"commit,omitempty"`
	Dirty    bool      `json:"dirty,omitempty"`
	GitRoots text      `json:"git_roots,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
}

type storedRollout struct {
	Name       text   `json:"name,omitempty"`
	Function   string `json:"function"`
	Args       *Exact `json:"args,omitempty"`
	Target     text   `json:"target"`
	TargetType string `json:"target_type,omitempty"`
	Hosts      []text `json:"hosts"`
	Batch      []int  `json:"batch,omitempty"`
	From       text   `json:"from,omitempty"`
	Undoable   bool   `json:"undoable,omitempty"`
}

type storedState struct {
	Module      string         `json:"module"`
	ID          text           `json:"id"`
	Name        text           `json:"name"`
	Function    string         `json:"function"`
	SLS         text           `json:"sls,omitempty"`
	Verdict     Verdict        `json:"verdict,omitempty"`
	Comment     text           `json:"comment,omitempty"`
	Changes     *Exact         `json:"changes,omitempty"`
	Highstate   []storedReturn `json:"highstate,omitempty"`
	HighstateOf string         `json:"highstate_of,omitempty"`
	Warnings    []text         `json:"warnings,omitempty"`
	RunNum      int            `json:"run_num,omitempty"`
	Started     time.Time      `json:"started,omitzero"`
	Duration    time.Duration  `json:"duration_ns,omitempty"`
	NotRun      bool           `json:"not_run,omitempty"`
	SkipWatch   bool           `json:"skip_watch,omitempty"`
	Invalid     bool           `json:"invalid,omitempty"`
	JID         string         `json:"jid,omitempty"`
	Extra       *Exact         `json:"extra,omitempty"`
	Early       []string       `json:"early,omitempty"`
	Why         text           `json:"why,omitempty"`
	Skipped     bool           `json:"skipped,omitempty"`
	Acted       bool           `json:"acted,omitempty"`
	NewFiles    []storedFile   `json:"new_files,omitempty"`
}

type storedFile struct {
	Path     text   `json:"path"`
	Contents text   `json:"contents,omitempty"`
	Omitted  string `json:"omitted,omitempty"`
}

type storedReturn struct {
	Host     text          `json:"host"`
	Function string        `json:"function"`
	Status   Status        `json:"status"`
	Retcode  int           `json:"retcode"`
	Shape    Shape         `json:"shape"`
	Data     Exact         `json:"data,omitzero"`
	States   []storedState `json:"states,omitempty"`
	Errors   []text        `json:"errors,omitempty"`
	Cause    text          `json:"cause,omitempty"`
	Acted    bool          `json:"acted,omitempty"`
}

// Stored returns the event's JSON form.
func (e Event) Stored() StoredEvent {
	return StoredEvent{
		Kind: e.Kind, Time: e.Time, Step: e.Step, JID: e.JID, Host: text(e.Host), Text: text(e.Text), Count: e.Count, Errors: recast[text](e.Errors),
		Code: e.Code, Names: recast[text](e.Names),
		Job: ifSet(e.Job, Job.stored), Rollout: ifSet(e.Rollout, Rollout.stored), State: ifSet(e.State, State.stored), Return: ifSet(e.Return, Return.stored),
	}
}

// Event returns the event that was stored.
func (e StoredEvent) Event() Event {
	return Event{
		Kind: e.Kind, Time: e.Time, Step: e.Step, JID: e.JID, Host: string(e.Host), Text: string(e.Text), Count: e.Count, Errors: recast[string](e.Errors),
		Code: e.Code, Names: recast[string](e.Names),
		Job: ifSet(e.Job, storedJob.load), Rollout: ifSet(e.Rollout, storedRollout.load), State: ifSet(e.State, storedState.load), Return: ifSet(e.Return, storedReturn.load),
	}
}

func (j Job) stored() storedJob {
	return storedJob{j.JID, j.Command, text(j.Subject), text(j.User), j.Test, j.Batched, j.Resumed, text(j.Reason), j.Commit, j.Dirty, text(j.GitRoots), j.Deadline}
}

func (j storedJob) load() Job {
	return Job{j.JID, j.Command, string(j.Subject), string(j.User), j.Test, j.Batched, j.Resumed, string(j.Reason), j.Commit, j.Dirty, string(j.GitRoots), j.Deadline}
}

func (r Rollout) stored() storedRollout {
	return storedRollout{text(r.Name), r.Function, wrap(r.Args), text(r.Target), r.TargetType, recast[text](r.Hosts), r.Batch, text(r.From), r.Undoable}
}

func (r storedRollout) load() Rollout {
	return Rollout{string(r.Name), r.Function, unwrap[value.List](r.Args), string(r.Target), r.TargetType, recast[string](r.Hosts), r.Batch, string(r.From), r.Undoable}
}

// The literals of these conversions have no keys, so that a new field cannot be forgotten.
func (s State) stored() storedState {
	if s.HighstateOf != "" {
		s.Highstate = nil
	}
	return storedState{
		s.Module, text(s.ID), text(s.Name), s.Function, text(s.SLS), s.Verdict, text(s.Comment), wrap(s.Changes), each(s.Highstate, Return.stored),
		s.HighstateOf, recast[text](s.Warnings), s.RunNum, s.Started, s.Duration, s.NotRun, s.SkipWatch, s.Invalid, s.JID, wrap(s.Extra), s.Early,
		text(s.Why), s.Skipped, s.Acted, each(s.NewFiles, NewFile.stored),
	}
}

func (s storedState) load() State {
	return State{
		s.Module, string(s.ID), string(s.Name), s.Function, string(s.SLS), s.Verdict, string(s.Comment), unwrap[value.Map](s.Changes), each(s.Highstate, storedReturn.load),
		s.HighstateOf, recast[string](s.Warnings), s.RunNum, s.Started, s.Duration, s.NotRun, s.SkipWatch, s.Invalid, s.JID, unwrap[value.Map](s.Extra), s.Early,
		string(s.Why), s.Skipped, s.Acted, each(s.NewFiles, storedFile.load),
	}
}

func (f NewFile) stored() storedFile { return storedFile{text(f.Path), text(f.Contents), f.Omitted} }

func (f storedFile) load() NewFile { return NewFile{string(f.Path), string(f.Contents), f.Omitted} }

func (r Return) stored() storedReturn {
	return storedReturn{text(r.Host), r.Function, r.Status, r.Retcode, r.Shape, Exact{r.Data}, each(r.States, State.stored), recast[text](r.Errors), text(r.Cause), r.Acted}
}

func (r storedReturn) load() Return {
	return Return{string(r.Host), r.Function, r.Status, r.Retcode, r.Shape, r.Data.Value, each(r.States, storedState.load), recast[string](r.Errors), string(r.Cause), r.Acted}
}

// MarshalJSON writes the stored form, not Salt's.
func (e Event) MarshalJSON() ([]byte, error) { return json.Marshal(e.Stored()) }

// MarshalJSON writes the stored form, not Salt's.
func (j Job) MarshalJSON() ([]byte, error) { return json.Marshal(j.stored()) }

// MarshalJSON writes the stored form, not Salt's.
func (r Rollout) MarshalJSON() ([]byte, error) { return json.Marshal(r.stored()) }

// MarshalJSON writes the stored form, not Salt's.
func (s State) MarshalJSON() ([]byte, error) { return json.Marshal(s.stored()) }

// MarshalJSON writes the stored form, not Salt's.
func (r Return) MarshalJSON() ([]byte, error) { return json.Marshal(r.stored()) }

// UnmarshalJSON reads the stored form.
func (e *Event) UnmarshalJSON(data []byte) error { return decode(data, e, StoredEvent.Event) }

// UnmarshalJSON reads the stored form.
func (j *Job) UnmarshalJSON(data []byte) error { return decode(data, j, storedJob.load) }

// UnmarshalJSON reads the stored form.
func (r *Rollout) UnmarshalJSON(data []byte) error { return decode(data, r, storedRollout.load) }

// UnmarshalJSON reads the stored form.
func (s *State) UnmarshalJSON(data []byte) error { return decode(data, s, storedState.load) }

// UnmarshalJSON reads the stored form.
func (r *Return) UnmarshalJSON(data []byte) error { return decode(data, r, storedReturn.load) }

func decode[Stored, T any](data []byte, into *T, load func(Stored) T) error {
	var stored Stored
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*into = load(stored)
	return nil
}

func wrap[T value.Map | value.List](container *T) *Exact {
	if container == nil {
		return nil
	}
	return &Exact{container}
}

func unwrap[T value.Map | value.List](e *Exact) *T {
	if e == nil {
		return nil
	}
	container, _ := e.Value.(*T)
	return container
}

func ifSet[From, To any](from *From, convert func(From) To) *To {
	if from == nil {
		return nil
	}
	return new(convert(*from))
}

func each[From, To any](from []From, convert func(From) To) []To {
	if from == nil {
		return nil
	}
	to := make([]To, len(from))
	for i := range from {
		to[i] = convert(from[i])
	}
	return to
}

func recast[To, From ~string](from []From) []To {
	return each(from, func(s From) To { return To(s) })
}
