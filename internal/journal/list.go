package journal

import (
	"errors"
	"time"

	"github.com/sshplan/sshplan/internal/result"
)

// Status says how a job stands.
type Status string

// The statuses.
const (
	Running    Status = "running"
	Succeeded  Status = "succeeded"
	Failed     Status = "failed"
	Stopped    Status = "stopped"    // it ended in good order before its work was done
	Paused     Status = "paused"     // it waits for a person
	Exported   Status = "exported"   // it goes on somewhere else
	Died       Status = "died"       // its process ended without a word
	Unreadable Status = "unreadable" // damaged, or of a later version
)

// Summary is a job as a list shows it.
type Summary struct {
	result.Job
	Status Status
	// Started is the time of its first event, and Written that of the last write.
	Started, Written time.Time
}

// List describes all jobs, oldest first. It reads one line of each.
func (s Store) List() ([]Summary, error) {
	jids, err := s.JIDs()
	summaries := make([]Summary, len(jids))
	for i, jid := range jids {
		summaries[i] = s.summarize(jid)
	}
	return summaries, err
}

func (s Store) summarize(jid string) Summary {
	first, err := s.firstEvent(jid)
	summary := Summary{Status: s.Status(jid), Started: first.Time}
	if first.Job != nil {
		summary.Job = *first.Job
	}
	summary.JID = jid
	if info, err := s.disk().Stat(s.path(jid, eventsFile)); err == nil {
		summary.Written = info.ModTime()
	}
	if err != nil {
		summary.Status = Unreadable
	}
	return summary
}

// Status says how a job stands. It is not Unreadable, as the events are not read.
func (s Store) Status(jid string) Status {
	if s.Running(jid) {
		return Running
	}
	if s.IsExported(jid) {
		return Exported
	}
	lines, err := s.openLines(jid, statusFile)
	if err != nil {
		return Died
	}
	defer lines.close()
	text, _ := lines.next() // a line that is torn is no status
	switch status := Status(text); status {
	case Succeeded, Failed, Stopped, Paused:
		return status
	}
	return Died
}

func (s Store) size(jid string) int64 {
	info, err := s.disk().Stat(s.path(jid, eventsFile))
	if err != nil {
		return 0
	}
	return info.Size()
}

// Prune deletes the jobs that were last written before a time, but none that runs or is paused, and returns their IDs.
func (s Store) Prune(before time.Time) ([]string, error) {
	jobs, err := s.List()
	if err != nil {
		return nil, err
	}
	var pruned []string
	for _, job := range jobs {
		if job.Status == Running || job.Status == Paused || !job.Written.Before(before) {
			continue
		}
		switch err := s.remove(job.JID); {
		case err == nil:
			pruned = append(pruned, job.JID)
		case !errors.Is(err, ErrRunning):
			return pruned, err
		}
	}
	return pruned, nil
}

// remove deletes the events last of the data, so that a job which is only partly removed is still listed.
func (s Store) remove(jid string) error {
	lock, err := s.lock(jid)
	if err != nil {
		return err
	}
	for _, file := range []string{resumeFile, sealedFile, printedFile, eventsFile} {
		if err == nil {
			err = s.removeIfThere(jid, file)
		}
	}
	if err := errors.Join(err, lock.Close()); err != nil {
		return err
	}
	return s.disk().RemoveAll(s.path(jid, ""))
}
