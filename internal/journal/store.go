// Package journal keeps the append-only record of each job: its events as JSON
// Lines, and what only the operator's own output and "resume" may see.
// docs/reference/jobs.md describes the format.
package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"
)

// The files in a job's folder.
const (
	eventsFile  = "events.jsonl"
	printedFile = "printed.jsonl"
	resumeFile  = "resume.jsonl"
	// sealedFile takes the place of resumeFile in a job with secrets.
	sealedFile = "sealed.jsonl"
	statusFile = "status"
	lockFile   = "lock"
	// exportedFile is there while the job may not go on in this folder.
	exportedFile = "exported"

	folderMode = 0o700
	fileMode   = 0o600
)

// Store is the folder that holds all jobs.
type Store struct {
	Dir string
	// KeyFile holds the key that jobs with secrets are sealed to. Empty means a file in Dir.
	KeyFile string
	// FS is the disk that Dir is on; nil is the machine's own.
	FS FS
}

// Open returns the store in a folder, or in the default one if that is "", with the key of $PLAN_KEY_FILE.
func Open(dir string) (s Store, err error) {
	if s = (Store{Dir: dir, KeyFile: os.Getenv("PLAN_KEY_FILE")}); dir == "" {
		s.Dir, err = DefaultDir()
	}
	return s, err
}

// DefaultDir returns $PLAN_STATE_DIR, or else the folder "plan" in the user's XDG state folder.
func DefaultDir() (string, error) {
	if dir := os.Getenv("PLAN_STATE_DIR"); dir != "" {
		return dir, nil
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "plan"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no folder to keep jobs in: %w; set PLAN_STATE_DIR", err)
	}
	return filepath.Join(home, ".local", "state", "plan"), nil
}

var (
	jidPattern = regexp.MustCompile(`^[0-9]{20}$`)

	lastJID struct {
		sync.Mutex
		microseconds int64
	}
)

// NewJID returns a job ID as Salt makes them: the time in UTC as 20 digits. Each is higher than the one before.
func NewJID() string {
	lastJID.Lock()
	defer lastJID.Unlock()
	lastJID.microseconds = max(lastJID.microseconds+1, time.Now().UnixMicro())
	return strings.Replace(time.UnixMicro(lastJID.microseconds).UTC().Format("20060102150405.000000"), ".", "", 1)
}

func (s Store) jobsDir() string { return filepath.Join(s.Dir, "jobs") }

func (s Store) path(jid, file string) string { return filepath.Join(s.jobsDir(), jid, file) }

func checkJID(jid string) error {
	if !jidPattern.MatchString(jid) {
		return fmt.Errorf("%q is not a job ID, which has 20 digits; `plan jobs` lists them", jid)
	}
	return nil
}

// Resolve checks that a job exists and returns its ID. The empty ID stands for the last job.
func (s Store) Resolve(jid string) (string, error) {
	if jid == "" {
		jids, err := s.JIDs()
		if err != nil {
			return "", err
		}
		if len(jids) == 0 {
			return "", fmt.Errorf("there are no jobs in %s yet", s.Dir)
		}
		return jids[len(jids)-1], nil
	}
	if err := checkJID(jid); err != nil {
		return "", err
	}
	_, err := s.disk().Stat(s.path(jid, eventsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("there is no job %s in %s; `plan jobs` lists them", jid, s.Dir)
	}
	return jid, err
}

// JIDs returns the IDs of all jobs, oldest first.
func (s Store) JIDs() ([]string, error) {
	entries, err := s.disk().ReadDir(s.jobsDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var jids []string
	for _, entry := range entries {
		if !jidPattern.MatchString(entry.Name()) {
			continue
		}
		// A job that is only just being made has no events file yet.
		if _, err := s.disk().Stat(s.path(entry.Name(), eventsFile)); !errors.Is(err, fs.ErrNotExist) {
			jids = append(jids, entry.Name())
		}
	}
	return jids, nil
}
