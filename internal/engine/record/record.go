// Package record owns a job's resume file: every key, and the form of every entry.
//
// The file is a list of entries, each of a tape and a key. The job has a tape, and
// so has each plan and each try of a host. What is about to be done is noted and
// committed first, so a resumed job, which plays the tape back, comes to the same
// decisions and arrives at the action that was left running.
//
// Any prefix of the file is a safe state. Two rules make it so: an entry never
// relies on a later one, and nothing outside is done on the strength of an entry
// before [Tape.Commit] has returned. After one failed write nothing more is
// written and every Commit fails, so the methods that only note or save return no error.
//
// The keys are a stored format: jobs of every release must resume.
package record

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/sshexec"
)

// Version is that of the entries which this package writes. It reads all earlier ones.
const Version = 3

// File is where entries are kept, one line each.
type File interface {
	Keep(lines ...[]byte) error
	// SyncKept returns once all that was kept would outlive a power cut.
	SyncKept() error
	// Seal encrypts what was kept, and all that will be.
	Seal() error
}

// Position orders the entries of a job. The first is 1.
type Position int64

// ErrDamaged says that an entry cannot be read.
var ErrDamaged = errors.New("the resume file is damaged")

// Job is the record of one job. It is safe for concurrent use.
type Job struct {
	jid    string
	file   File
	loaded map[string]*entries // by tape; read-only
	tape   *Tape
	last   atomic.Int64 // Position

	failure   atomic.Pointer[error]
	onFailure func(error)

	texts     texts
	carried   sync.Map // by lineage: the carried of this process
	variables sync.Map // the names that this process has saved
}

// entries is what earlier processes wrote to one tape.
type entries struct {
	byKey  map[string][]entry
	sorted []string // the keys
	// version and lastAt are those of the latest entry.
	version int
	lastAt  Position
}

type entry struct {
	data    json.RawMessage
	at      Position
	version int
}

type line[T any] struct {
	Tape string `json:"tape"`
	Key  string `json:"key"`
	Data T      `json:"data"`
}

const (
	jobTape      = "job"
	planTape     = "plan"
	requestKey   = "request"
	sourceKey    = "source"
	dueRebootKey = "reboot/"
)

// New returns the empty record of a new job.
func New(jid string, file File) *Job {
	j := &Job{jid: jid, file: file, loaded: map[string]*entries{}}
	j.tape = j.open(jobTape, jobTape)
	return j
}

// Load returns the record of a job, with the lines that earlier processes wrote.
func Load(jid string, file File, lines iter.Seq2[[]byte, error]) (*Job, error) {
	j, version := New(jid, file), 1
	for text, err := range lines {
		if err != nil {
			return nil, err
		}
		var l line[json.RawMessage]
		if err := json.Unmarshal(text, &l); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		if l.Tape == jobTape && l.Key == requestKey {
			// It gives the version of itself and of all that follows.
			var head struct{ Version int }
			if err := json.Unmarshal(l.Data, &head); err != nil {
				return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
			}
			if version = head.Version; version > Version {
				return nil, fmt.Errorf("job %s was started by a later release of plan; resume it with that", jid)
			}
		}
		if j.loaded[l.Tape] == nil {
			j.loaded[l.Tape] = &entries{byKey: map[string][]entry{}}
		}
		tape := j.loaded[l.Tape]
		tape.version, tape.lastAt = version, j.next()
		tape.byKey[l.Key] = append(tape.byKey[l.Key], entry{l.Data, tape.lastAt, version})
	}
	for _, tape := range j.loaded {
		tape.sorted = slices.Sorted(maps.Keys(tape.byKey))
	}
	j.tape = j.open(jobTape, jobTape)
	return j, nil
}

// ReadOnly returns a copy that has what earlier processes wrote, and keeps nothing new.
func (j *Job) ReadOnly() *Job {
	c := &Job{jid: j.jid, loaded: j.loaded}
	c.last.Store(j.last.Load())
	c.tape = c.open(jobTape, jobTape)
	return c
}

func (j *Job) next() Position { return Position(j.last.Add(1)) }

// OnFailure has f told of the first failure to read or write. Call it before the record is shared.
func (j *Job) OnFailure(f func(error)) { j.onFailure = f }

// Fail ends all writing, and makes every later Commit fail with the first cause.
func (j *Job) Fail(cause error) {
	if j.failure.CompareAndSwap(nil, &cause) && j.onFailure != nil {
		j.onFailure(cause)
	}
}

// Err returns why nothing more is written, or nil.
func (j *Job) Err() error {
	if cause := j.failure.Load(); cause != nil {
		return *cause
	}
	return nil
}

// Unwritable words the failure of a write to any of a job's files.
func Unwritable(err error) error {
	return fmt.Errorf("the journal cannot be written, so nothing new starts: %w (free some space, or set PLAN_STATE_DIR)", err)
}

func (j *Job) write(notes []line[any]) {
	if len(notes) == 0 || j.file == nil || j.Err() != nil {
		return
	}
	lines := make([][]byte, len(notes))
	var err error
	for i := 0; i < len(notes) && err == nil; i++ {
		lines[i], err = json.Marshal(notes[i])
	}
	if err == nil {
		err = j.file.Keep(lines...)
	}
	if err != nil {
		j.Fail(Unwritable(err))
	}
}

// Sync returns once all that was saved would outlive a power cut. It serves before
// an event is announced: if it fails, no event is written either.
func (j *Job) Sync() {
	if j.file != nil && j.Err() == nil {
		if err := j.file.SyncKept(); err != nil {
			j.Fail(Unwritable(err))
		}
	}
}

// Seal says that the job has a secret, so that no entry may be on the disk in clear.
func (j *Job) Seal() {
	if j.file != nil && j.Err() == nil {
		if err := j.file.Seal(); err != nil {
			j.Fail(Unwritable(err))
		}
	}
}

type savedRequest struct {
	Version int             `json:"version"`
	Request project.Request `json:"request"`
}

// Request returns the command that started the job.
func (j *Job) Request() (project.Request, bool) {
	saved, found := last[savedRequest](j.tape, requestKey)
	return saved.Request, found
}

// SaveRequest must be each process's first entry, as it says which version the rest have.
func (j *Job) SaveRequest(request project.Request) {
	j.tape.save(requestKey, savedRequest{Version: Version, Request: request})
}

// SaveSource records a file that the job reads.
func (j *Job) SaveSource(source sls.Read) { j.tape.save(sourceKey, source) }

// DueReboot is a reboot that was asked for and has not been seen. All work on the host waits for it.
type DueReboot struct {
	From      sshexec.Boot  `json:"from"`
	At        time.Time     `json:"at"`
	Timeout   time.Duration `json:"timeout"`
	Scheduled bool          `json:"scheduled,omitempty"`
}

// DueReboot returns the reboot that an earlier process left due on a host, or nil.
func (j *Job) DueReboot(host string) *DueReboot {
	due, _ := last[*DueReboot](j.tape, dueRebootKey+host)
	return due
}

// SaveDueReboot records that a reboot is due or, with nil, that none is.
func (j *Job) SaveDueReboot(host string, due *DueReboot) { j.tape.save(dueRebootKey+host, due) }

// Plan returns the tape of the job's plan.
func (j *Job) Plan() *Tape { return j.open(planTape, planTape) }

// Unrecorded returns a tape that keeps nothing, for work that is no part of the
// job's record, such as asking a host whether it matches a target. Its actions are always new ones.
func Unrecorded(jid string) *Tape { return New(jid, nil).open(rand.Text(), "") }

func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write([]byte(part))
		hash.Write([]byte{0})
	}
	return hex.EncodeToString(hash.Sum(nil)[:digestLength/2])
}

const digestLength = 20
