package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// ErrRunning says that another process is writing the job.
var ErrRunning = errors.New("is still running in another process")

// lockPatience outlasts a reader, which holds the lock for an instant to see whether the job runs.
const lockPatience = 500 * time.Millisecond

// lock claims a job. The system frees the lock when the process ends, however it ends.
func (s Store) lock(jid string) (io.Closer, error) {
	lock, err := s.disk().Lock(s.path(jid, lockFile))
	if errors.Is(err, ErrRunning) {
		return nil, fmt.Errorf("job %s %w; watch it with `plan events %s --follow`", jid, err, jid)
	}
	return lock, err
}

// Running reports whether a process is writing the job now.
func (s Store) Running(jid string) bool { return s.disk().Locked(s.path(jid, lockFile)) }

func (osFS) Lock(path string) (io.Closer, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	lock := flock.New(path, flock.SetPermissions(fileMode), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		_, err = lock.TryLockContext(ctx, lockPatience/20)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, ErrRunning
	}
	return lock, err
}

func (osFS) Locked(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
