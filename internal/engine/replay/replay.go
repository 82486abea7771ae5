// Package replay keeps what a job needs in order to go on after a stop: what
// each host's run saw and did, written before anything is done on its strength.
// A resumed run reads the same answers back, comes to the same decisions, and so
// arrives at the action that it had left running.
package replay

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
)

// File is where records are kept.
type File interface {
	Keep(records ...[]byte) error
}

// Log holds the tapes of one job.
type Log struct {
	file  File
	mu    sync.Mutex
	saved map[string]map[string][]json.RawMessage // by tape, then key
}

type record[T any] struct {
	Tape string `json:"tape"`
	Key  string `json:"key"`
	Data T      `json:"data"`
}

// New returns an empty log that writes to file.
func New(file File) *Log {
	return &Log{file: file, saved: map[string]map[string][]json.RawMessage{}}
}

// Load reads the records of earlier runs.
func (l *Log) Load(lines iter.Seq2[[]byte, error]) error {
	for line, err := range lines {
		if err != nil {
			return err
		}
		var r record[json.RawMessage]
		if err := json.Unmarshal(line, &r); err != nil {
			return fmt.Errorf("the resume file is damaged: %w", err)
		}
		if l.saved[r.Tape] == nil {
			l.saved[r.Tape] = map[string][]json.RawMessage{}
		}
		l.saved[r.Tape][r.Key] = append(l.saved[r.Tape][r.Key], r.Data)
	}
	return nil
}

// Tape returns the tape of that name, with what earlier runs wrote to it.
func (l *Log) Tape(name string) *Tape {
	l.mu.Lock()
	defer l.mu.Unlock()
	return &Tape{name: name, file: l.file, saved: l.saved[name], played: map[string]int{}}
}

// Tape is a set of records by key. It is safe for concurrent use.
type Tape struct {
	name   string
	file   File
	saved  map[string][]json.RawMessage // read-only
	mu     sync.Mutex
	played map[string]int
	notes  []record[any]
	err    error
}

// Name returns the name that the tape was opened by.
func (t *Tape) Name() string { return t.name }

// Resumed reports whether an earlier run wrote to the tape.
func (t *Tape) Resumed() bool { return len(t.saved) > 0 }

// Note adds a record, which the next Flush writes. The data must not change before that.
func (t *Tape) Note(key string, data any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.notes = append(t.notes, record[any]{Tape: t.name, Key: key, Data: data})
}

// Discard drops the latest unwritten notes whose keys have a prefix.
func (t *Tape) Discard(prefix string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	keep := len(t.notes)
	for keep > 0 && strings.HasPrefix(t.notes[keep-1].Key, prefix) {
		keep--
	}
	t.notes = slices.Delete(t.notes, keep, len(t.notes))
}

// Flush writes the notes. It fails for good once a record could not be read or written.
func (t *Tape) Flush() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err != nil || len(t.notes) == 0 {
		return t.err
	}
	lines := make([][]byte, len(t.notes))
	for i, note := range t.notes {
		if lines[i], t.err = json.Marshal(note); t.err != nil {
			return t.err
		}
	}
	t.notes = nil
	t.err = t.file.Keep(lines...)
	return t.err
}

// All returns what earlier runs noted under a key, in order.
func All[T any](t *Tape, key string) []T {
	var all []T
	for _, raw := range t.saved[key] {
		all = append(all, decode[T](t, raw))
	}
	return all
}

// Last returns the last of what earlier runs noted under a key.
func Last[T any](t *Tape, key string) (data T, found bool) {
	if saved := t.saved[key]; len(saved) > 0 {
		return decode[T](t, saved[len(saved)-1]), true
	}
	return data, false
}

// Next plays back the records of a key, one a call.
func Next[T any](t *Tape, key string) (data T, found bool) {
	saved := t.saved[key]
	if len(saved) == 0 {
		return data, false
	}
	t.mu.Lock()
	position := t.played[key]
	t.played[key]++
	t.mu.Unlock()
	if position >= len(saved) {
		return data, false
	}
	return decode[T](t, saved[position]), true
}

// decode leaves a failure for Flush to report, which comes before any action.
func decode[T any](t *Tape, raw json.RawMessage) T {
	var data T
	if err := json.Unmarshal(raw, &data); err != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.err = fmt.Errorf("the resume file is damaged: %w", err)
	}
	return data
}
