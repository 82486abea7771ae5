package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// ErrRunning says that another process is writing the job.
var ErrRunning = errors.New("is still running in another process")

// lockPatience outlasts a reader, which holds the lock for an instant to see whether the job runs.
const lockPatience = 500 * time.Millisecond

// lock claims a job. The system frees the lock when the process ends, however it ends.
func (s Store) lock(jid string) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	lock := flock.New(s.path(jid, lockFile), flock.SetPermissions(fileMode), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		_, err = lock.TryLockContext(ctx, lockPatience/20)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("job %s %w; watch it with `plan events %s --follow`", jid, ErrRunning, jid)
	}
	return lock, err
}

// Running reports whether a process is writing the job now.
func (s Store) Running(jid string) bool {
	lock := flock.New(s.path(jid, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
