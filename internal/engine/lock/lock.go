// Package lock is the protocol by which a job, or a person, keeps other jobs from
// changing a host. Unlike a lease, a lock outlasts its holder's process.
package lock

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

// DefaultTerm is how long a lock holds unless it is renewed.
const DefaultTerm = 24 * time.Hour

const handPrefix = "manual-"

// HandJob returns what stands for the job in the locks that a person takes by hand.
// People who share a login have state folders of their own.
func HandJob(owner, stateDir string) string {
	return fmt.Sprintf("%s%.6x", handPrefix, sha256.Sum256([]byte(owner+"\n"+stateDir)))
}

// Lock is one claim on a host.
type Lock struct {
	Job, Owner, Reason string
	Since, Expires     time.Time
}

// ByHand reports whether a person took the lock, and no job.
func (l Lock) ByHand() bool { return strings.HasPrefix(l.Job, handPrefix) }

// String gives its facts, after the word "locked".
func (l Lock) String() string {
	text := "by " + l.Owner
	if !l.ByHand() {
		text += " for job " + l.Job
	}
	if l.Reason != "" {
		text += " (" + l.Reason + ")"
	}
	return text + " until " + l.Expires.Local().Format("2006-01-02 15:04 MST")
}

// HeldError says that another job, or a person, has locked a host.
type HeldError struct {
	Host string
	Lock Lock
}

func (e *HeldError) Error() string {
	return fmt.Sprintf("%s is locked %v; --queue waits for it, and 'plan unlock' frees it", e.Host, e.Lock)
}

// LostError says that a job's own lock is no longer on a host.
type LostError struct{ Host string }

func (e *LostError) Error() string {
	return "the job has lost its lock on " + e.Host + ": it was freed by hand, or taken over"
}

// StaleError says that another copy of the job has gone on with it.
type StaleError struct{ Host, Owner string }

func (e *StaleError) Error() string {
	return fmt.Sprintf("this copy of the job is stale: %s records that %s has taken the job over. Go on there, or have it exported again", e.Host, e.Owner)
}
