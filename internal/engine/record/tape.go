package record

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/secret"
)

const hiddenKey = "hidden"

// Tape is the part of the record that belongs to the job, a plan, or one try of a host.
// It is safe for concurrent use.
type Tape struct {
	job  *Job
	name string
	// lineage names the same work across all its tries.
	lineage string
	loaded  *entries

	mu      sync.Mutex
	notes   []line[any]
	written bool
	// groups counts those that this process has noted.
	groups int
	// newSecrets, if set, gives the secrets that are not on the tape yet.
	newSecrets func() []secret.Text
}

var noEntries = &entries{}

func (j *Job) open(name, lineage string) *Tape {
	return &Tape{job: j, name: name, lineage: lineage, loaded: cmp.Or(j.loaded[name], noEntries)}
}

// Resumed reports whether an earlier process wrote to the tape.
func (t *Tape) Resumed() bool { return len(t.loaded.byKey) > 0 }

// Written reports whether any process has written to the tape.
func (t *Tape) Written() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.written || t.Resumed()
}

// note adds an entry, which the next Save writes. The data must not change before that.
func (t *Tape) note(key string, data any) Position {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.notes = append(t.notes, line[any]{Tape: t.name, Key: key, Data: data})
	return t.job.next()
}

func (t *Tape) save(key string, data any) Position {
	at := t.note(key, data)
	t.Save()
	return at
}

// discard drops the latest unwritten notes whose keys have a prefix.
func (t *Tape) discard(prefix string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	keep := len(t.notes)
	for keep > 0 && strings.HasPrefix(t.notes[keep-1].Key, prefix) {
		keep--
	}
	t.notes = slices.Delete(t.notes, keep, len(t.notes))
}

// Save writes the notes, so that they outlive this process.
func (t *Tape) Save() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.notes) > 0 && t.newSecrets != nil {
		if texts := t.newSecrets(); len(texts) > 0 {
			t.job.next()
			t.notes = slices.Insert(t.notes, 0, line[any]{Tape: t.name, Key: hiddenKey, Data: texts})
		}
	}
	for i := range t.notes {
		if snapshot, is := t.notes[i].Data.(unsavedSnapshot); is {
			t.notes[i].Data = t.job.saveSnapshot(snapshot.Compiled)
		}
	}
	t.job.write(t.notes)
	t.notes, t.written = nil, t.written || len(t.notes) > 0
}

// Release drops the notes that were never needed, once the tape's work is over.
func (t *Tape) Release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.notes = nil
}

// Commit writes the notes, so that they outlive a power cut. If it fails, nothing more may be done.
func (t *Tape) Commit() error {
	t.Save()
	t.job.Sync()
	return t.job.Err()
}

// Hidden returns the texts that earlier processes found in hosts' results, and had to hide.
func (t *Tape) Hidden() []secret.Text { return slices.Concat(all[[]secret.Text](t, hiddenKey)...) }

// Secrets returns those that earlier processes noted on any tape, each once.
func (j *Job) Secrets() []secret.Text {
	found := secret.NewScope(nil)
	for name := range j.loaded {
		found.Hide(slices.DeleteFunc(j.open(name, "").Hidden(), func(text secret.Text) bool { return !text.Secret })...)
	}
	return found.Own()
}

// KeepSecrets has new secrets written ahead of the entries that may hold them. A resume
// then hides them too, though it renders no template again, and pillar may have changed.
func (t *Tape) KeepSecrets(newSecrets func() []secret.Text) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.newSecrets = newSecrets
}

// CommitHidden records texts to hide, before a result that holds them is announced.
func (t *Tape) CommitHidden(texts []secret.Text) {
	if len(texts) > 0 {
		t.save(hiddenKey, texts)
		t.job.Sync()
	}
}

// Collectable returns the IDs of the hosts' jobs whose outcome is on the tape, so that their files may go.
func (t *Tape) Collectable() []string {
	var ids []string
	for _, key := range t.loaded.sorted {
		if !strings.Contains(key, "/"+actionKind) {
			continue
		}
		if action := t.action(key); action.durable && (action.Ended() || t.hasResultAbove(key)) {
			ids = append(ids, action.ID)
		}
	}
	return ids
}

// HasUncollected reports whether an earlier process sent a job whose outcome is not on the tape, or may have left Python in mid-call.
func (t *Tape) HasUncollected() bool {
	return slices.ContainsFunc(t.loaded.sorted, func(key string) bool {
		return strings.Contains(key, "/"+actionKind) && (t.action(key).Sent != nil || isTurn(key)) && !t.hasResultAbove(key)
	})
}

// hasResultAbove reports whether a call that a key is inside of has its result, which makes its actions' own needless.
func (t *Tape) hasResultAbove(key string) bool {
	for i, char := range key {
		if char == '/' && t.lastAt(key[:i]) > 0 {
			return true
		}
	}
	return false
}

// actionID is the same in every process that works on the job, and differs for every other action.
func (t *Tape) actionID(key string) string { return t.job.jid + "-" + digest(t.name, key) }

// keysUnder returns the keys of earlier processes that start with a prefix.
func (t *Tape) keysUnder(prefix string) []string {
	keys := t.loaded.sorted
	start, _ := slices.BinarySearch(keys, prefix)
	keys = keys[start:]
	return keys[:sort.Search(len(keys), func(i int) bool { return !strings.HasPrefix(keys[i], prefix) })]
}

// lastAt returns the position of a key's last entry, or 0.
func (t *Tape) lastAt(key string) Position {
	if saved := t.loaded.byKey[key]; len(saved) > 0 {
		return saved[len(saved)-1].at
	}
	return 0
}

// all returns what earlier processes noted under a key, in order.
func all[T any](t *Tape, key string) []T {
	var list []T
	for _, e := range t.loaded.byKey[key] {
		list = append(list, decode[T](t, e))
	}
	return list
}

// last returns the last of what earlier processes noted under a key.
func last[T any](t *Tape, key string) (data T, found bool) {
	if saved := t.loaded.byKey[key]; len(saved) > 0 {
		return decode[T](t, saved[len(saved)-1]), true
	}
	return data, false
}

// decode fails the record if it cannot read an entry, so that nothing is done on its strength.
func decode[T any](t *Tape, e entry) T {
	var data T
	if err := json.Unmarshal(e.data, &data); err != nil {
		t.job.Fail(fmt.Errorf("%w: line %d: %w", ErrDamaged, e.at, err))
	}
	return data
}
