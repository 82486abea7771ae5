package journal

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"
)

const followInterval = 100 * time.Millisecond

// Follow calls show with each event of a job, from its first, and returns when
// no process writes the job any more. With the empty ID it follows every job
// that runs now or later, until ctx ends.
func (s Store) Follow(ctx context.Context, jid string, show func(jid string, e Entry) error) error {
	f := follower{store: s, show: show, read: map[string]*lineReader{}, sizes: map[string]int64{}}
	defer f.close()
	poll := f.pollAll
	if jid != "" {
		if _, err := s.Resolve(jid); err != nil {
			return err
		}
		poll = func() (bool, error) { return f.poll(jid) }
	} else if err := f.skipEnded(); err != nil {
		return err
	}
	for {
		if more, err := poll(); !more || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followInterval):
		}
	}
}

type follower struct {
	store Store
	show  func(string, Entry) error
	read  map[string]*lineReader // the jobs that are open
	// sizes holds, for each job that is not running, how far it need not be read again.
	sizes map[string]int64
}

func (f *follower) skipEnded() error {
	jids, err := f.store.JIDs()
	for _, jid := range jids {
		if f.store.Running(jid) {
			continue
		}
		if lines, err := f.store.openLines(jid, eventsFile); err == nil {
			f.sizes[jid], _ = wholeLinesEnd(lines.file) // if that fails, so will reading it
			lines.close()
		}
	}
	return err
}

func (f *follower) pollAll() (bool, error) {
	jids, err := f.store.JIDs()
	for _, jid := range jids {
		if size, ended := f.sizes[jid]; ended && f.store.size(jid) == size {
			continue
		}
		if _, err := f.poll(jid); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
	}
	return true, err
}

// poll shows a job's news and reports whether more may come.
func (f *follower) poll(jid string) (bool, error) {
	running := f.store.Running(jid) // asked first, so that nothing written before the end is missed
	lines := f.read[jid]
	if lines == nil {
		var err error
		if lines, err = f.store.openLines(jid, eventsFile); err != nil {
			return false, err
		}
		lines.seek(f.sizes[jid])
		f.read[jid] = lines
		delete(f.sizes, jid)
	}
	for {
		record, err := lines.nextRecord()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = f.show(jid, Entry{record.Tag, record.Event()})
		}
		if err != nil {
			return false, err
		}
	}
	if !running {
		f.sizes[jid] = lines.offset
		lines.close()
		delete(f.read, jid)
	}
	return running, nil
}

func (f *follower) close() {
	for _, lines := range f.read {
		lines.close()
	}
}
