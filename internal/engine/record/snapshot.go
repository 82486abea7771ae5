package record

import (
	"encoding/json"
	"fmt"
	"sync"

	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/result"
)

const (
	snapshotKey = "snapshot"
	renderedKey = "rendered:"
	textKey     = "text/"
)

// texts stores each distinct text once for the whole job, as most hosts get the same files.
type texts struct {
	mu    sync.Mutex
	saved map[string]bool // by digest
	// last spares hosts that share a compilation the hashing of it.
	last       *sls.Compiled
	lastDigest string
}

// unsavedSnapshot is stored only if its tape is, which a run that changes nothing never needs.
type unsavedSnapshot struct{ *sls.Compiled }

type savedSnapshot struct {
	Files []savedFile `json:"files"`
	Order []int       `json:"order"`
}

type savedFile struct {
	sls.Rendering
	Digest string `json:"text"`
}

// saveSnapshot writes the texts that the job does not have yet, and returns the snapshot's digest.
func (j *Job) saveSnapshot(compiled *sls.Compiled) string {
	// It is held over the write, so that nobody refers to a text before it is in the file.
	j.texts.mu.Lock()
	defer j.texts.mu.Unlock()
	if j.texts.last == compiled || j.file == nil {
		return j.texts.lastDigest
	}
	if j.texts.saved == nil {
		j.texts.saved = map[string]bool{}
	}
	var notes []line[any]
	add := func(text string) string {
		name := digest(text)
		if !j.texts.saved[name] && j.tape.lastAt(textKey+name) == 0 {
			j.texts.saved[name], notes = true, append(notes, line[any]{Tape: jobTape, Key: textKey + name, Data: result.Exact{Value: text}})
		}
		return name
	}
	snapshot := compiled.Snapshot()
	saved := savedSnapshot{Order: snapshot.Order}
	for _, file := range snapshot.Files {
		saved.Files = append(saved.Files, savedFile{Rendering: file, Digest: add(file.Text)})
	}
	list, _ := json.Marshal(saved) // strings and numbers always encode
	j.texts.last, j.texts.lastDigest = compiled, add(string(list))
	j.write(notes)
	return j.texts.lastDigest
}

func (j *Job) text(name string) (string, error) {
	saved, _ := last[result.Exact](j.tape, textKey+name)
	text, isText := saved.Value.(string)
	if !isText {
		return "", fmt.Errorf("%w: a rendered file is missing", ErrDamaged)
	}
	return text, nil
}

// Snapshot returns the rendered files that an earlier process compiled in this scope, or nil.
func (s *Scope) Snapshot() (*sls.Snapshot, error) {
	name, found := last[string](s.tape, s.prefix+snapshotKey)
	if !found {
		return nil, nil
	}
	list, err := s.tape.job.text(name)
	if err != nil {
		return nil, err
	}
	var saved savedSnapshot
	if err := json.Unmarshal([]byte(list), &saved); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	snapshot := &sls.Snapshot{Order: saved.Order}
	for _, file := range saved.Files {
		if file.Text, err = s.tape.job.text(file.Digest); err != nil {
			return nil, err
		}
		snapshot.Files = append(snapshot.Files, file.Rendering)
	}
	return snapshot, nil
}

// NoteSnapshot fixes the states of this scope for good.
func (s *Scope) NoteSnapshot(compiled *sls.Compiled) {
	s.tape.note(s.prefix+snapshotKey, unsavedSnapshot{compiled})
}

// Render returns the text of one template: from the tape, or else from render,
// which is given a scope for what the template asks of the host.
func (s *Scope) Render(file string, render func(*Scope) (string, error)) (string, error) {
	key := s.prefix + renderedKey + file
	if text, found := last[string](s.tape, key); found {
		return text, nil
	}
	inner := s.tape.scope(key)
	text, err := render(inner)
	if err != nil {
		return "", err
	}
	// Until the snapshot is noted, only a template that has run a command needs its text kept.
	if len(inner.actions) > 0 {
		s.tape.note(key, text)
	}
	return text, nil
}
