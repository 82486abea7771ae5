package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sshplan/sshplan/internal/result"
)

// Version is that of the format which this package writes, and the highest that it reads.
const Version = 1

// line is one line of the events file.
type line struct {
	Version int    `json:"v"`
	Tag     string `json:"tag"`
	result.StoredEvent
	// Printed is the offset in the printed file of this event as the operator saw it, if that differs.
	Printed *int64 `json:"printed,omitempty"`
}

// Job is a journal that is open for writing, and locked. Its methods may be called at once.
type Job struct {
	store           Store
	jid             string
	lock            io.Closer
	events, printed log
	kept            kept

	started      atomic.Bool
	isPlan       atomic.Bool
	ranToItsEnd  atomic.Bool
	paused       atomic.Bool
	needed       atomic.Bool // something was done on the strength of what was kept
	folderSynced sync.Once
	closed       atomic.Bool
}

// Create starts the journal of a new job.
func (s Store) Create(jid string) (*Job, error) {
	if err := checkJID(jid); err != nil {
		return nil, err
	}
	err := s.makeFolder(s.jobsDir())
	if err == nil {
		err = s.disk().Mkdir(s.path(jid, ""), folderMode)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the job's journal: %w; set PLAN_STATE_DIR to a folder that you can write", err)
	}
	return s.open(jid)
}

// makeFolder is os.MkdirAll, and makes the new folders outlast a power cut.
func (s Store) makeFolder(path string) error {
	parent := filepath.Dir(path)
	err := s.disk().Mkdir(path, folderMode)
	if errors.Is(err, fs.ErrNotExist) && parent != path {
		if err = s.makeFolder(parent); err == nil {
			err = s.disk().Mkdir(path, folderMode)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	s.disk().SyncDir(parent)
	return err
}

// Reopen locks a job's journal to go on with it, and drops a torn last line.
// The error is ErrRunning if another process has it.
func (s Store) Reopen(jid string) (*Job, error) {
	jid, err := s.Resolve(jid)
	if err != nil {
		return nil, err
	}
	if _, err := s.firstEvent(jid); err != nil {
		return nil, err
	}
	j, err := s.open(jid)
	if err != nil {
		return nil, err
	}
	j.needed.Store(true) // an earlier process may have acted
	if err := j.unseal(); err != nil {
		return nil, errors.Join(err, j.Close(false))
	}
	return j, nil
}

func (s Store) open(jid string) (*Job, error) {
	lock, err := s.lock(jid)
	if err != nil {
		return nil, err
	}
	j := &Job{store: s, jid: jid, lock: lock}
	for name, l := range map[string]*log{eventsFile: &j.events, printedFile: &j.printed, resumeFile: &j.kept.plain, sealedFile: &j.kept.sealed} {
		l.disk, l.path = s.disk(), s.path(jid, name)
	}
	if err := j.events.open(); err != nil {
		return nil, errors.Join(unwritable(err), lock.Close())
	}
	return j, nil
}

func unwritable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write the job's journal: %w", err)
}

// Append records an event and hands it to the system. public holds no pillar;
// printed is the event as the operator sees it, or nil if that is the same.
// Commands' running output is not stored.
func (j *Job) Append(public result.Event, printed *result.Event) error {
	if public.Kind == result.Printed {
		return nil
	}
	if err := j.note(public); err != nil {
		return unwritable(err)
	}
	record := line{Version: Version, Tag: tag(j.jid, j.isPlan.Load(), public), StoredEvent: public.Stored()}
	if printed != nil {
		offset, err := appendJSON(&j.printed, printed.Stored())
		if err != nil {
			return err
		}
		record.Printed = &offset
	}
	_, err := appendJSON(&j.events, &record)
	return err
}

// note follows the job's start and end. A job that starts again loses its old status.
func (j *Job) note(e result.Event) error {
	switch {
	case e.Kind == result.JobStarted && e.Job != nil:
		j.started.Store(true)
		j.isPlan.Store(e.Job.IsPlan())
		return j.store.removeIfThere(j.jid, statusFile)
	case e.Kind == result.JobFinished:
		j.ranToItsEnd.Store(e.Text == "")
		j.paused.Store(result.Course{Finished: true, ErrorCode: e.Code}.Paused())
	}
	return nil
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func appendJSON(to *log, record any) (int64, error) {
	buf := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buf)
	buf.Reset()
	encoder := json.NewEncoder(buf)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(record); err != nil {
		return 0, unwritable(err)
	}
	offset, err := to.append(buf.Bytes())
	return offset, unwritable(err)
}

// Sync returns once all that was appended and kept is on the disk. Callers share one fsync of each file that has news.
func (j *Job) Sync() error {
	return errors.Join(unwritable(errors.Join(j.printed.sync(), j.events.sync())), j.SyncKept())
}

// SyncKept is Sync for the records of Keep alone.
func (j *Job) SyncKept() error {
	j.needed.Store(true)
	err := j.kept.sync()
	j.folderSynced.Do(func() {
		j.store.disk().SyncDir(j.store.jobsDir())
		j.store.disk().SyncDir(j.store.Dir) // the process that made the folder of all jobs may have died before it synced
	})
	return unwritable(err)
}

// Close records how the job ended and frees it. Success deletes what was kept
// for "resume". A second call does nothing.
func (j *Job) Close(succeeded bool) error {
	if j.closed.Swap(true) {
		return nil
	}
	var errs []error
	// The events must say that the job is done before the means to resume it go.
	if succeeded && j.needed.Load() {
		errs = append(errs, j.printed.sync(), j.events.sync())
	}
	if _, _, err := j.events.state(); err != nil || errors.Join(errs...) != nil {
		succeeded = false
	}
	if !succeeded {
		errs = []error{j.Sync()}
	}
	errs = append(errs, j.events.close(), j.printed.close(), j.kept.close())
	status := Stopped
	switch {
	case succeeded:
		status = Succeeded
		errs = append(errs, j.store.removeIfThere(j.jid, resumeFile), j.store.removeIfThere(j.jid, sealedFile))
	case j.ranToItsEnd.Load():
		status = Failed
	case j.paused.Load():
		status = Paused
	}
	// A job that was reopened, but never started again, keeps the status that it had.
	if j.started.Load() {
		errs = append(errs, j.writeStatus(status))
	}
	return errors.Join(append(errs, j.lock.Close())...)
}

// writeStatus syncs only a pause: after a power cut the job would pass for dead, and its locks for abandoned.
func (j *Job) writeStatus(status Status) error {
	return j.store.writeFile(j.jid, statusFile, strings.NewReader(string(status)+"\n"), status == Paused)
}

func (s Store) writeFile(jid, name string, content io.Reader, sync bool) error {
	return s.writePath(s.path(jid, name), content, sync)
}

func (s Store) writePath(path string, content io.Reader, sync bool) error {
	file, err := s.disk().OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	if _, err = io.Copy(io.NewOffsetWriter(file, 0), content); err == nil && sync {
		err = file.Sync()
		s.disk().SyncDir(filepath.Dir(path))
	}
	return errors.Join(err, file.Close())
}

func (s Store) removeIfThere(jid, file string) error {
	if err := s.disk().Remove(s.path(jid, file)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
