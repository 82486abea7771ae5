package sshexec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/sshexec/internal/login"
	"github.com/sshplan/sshplan/sshexec/internal/wire"
)

// An UnreachableError says that the host could not be reached, and that nothing
// was sent to it but what is safe to repeat.
type UnreachableError struct{ Err error }

func (e *UnreachableError) Error() string { return e.Err.Error() }
func (e *UnreachableError) Unwrap() error { return e.Err }

// An UnknownOutcomeError says that a job may have run, wholly or in part, and
// that its status cannot be had.
type UnknownOutcomeError struct {
	// NewBoot: the host has booted since the job was sent.
	NewBoot bool
	// StillAway: patience ran out. The job may still be running, and can be attached later.
	StillAway bool
	Err       error
}

func (e *UnknownOutcomeError) Error() string { return "outcome unknown: " + e.Err.Error() }
func (e *UnknownOutcomeError) Unwrap() error { return e.Err }

// A LeaseError says that another job holds the host, or that the same Job does under
// another host name. Nothing was run. It may come wrapped in a fuller message.
type LeaseError struct{ Owner, Job string }

func (e *LeaseError) Error() string {
	return fmt.Sprintf("the host is in use by %s, in job %s; wait for that job to end", e.Owner, e.Job)
}

// ErrNotRun is matched by the error for a job that the host could not start.
var ErrNotRun = errors.New("the command was not run")

// ErrRebootCancelled says that a scheduled reboot was called off on the host.
var ErrRebootCancelled = errors.New("the scheduled reboot was cancelled on the host")

var (
	errPoolClosed = errors.New("the connection pool is closed")
	errNoBoot     = errors.New("the host has neither a boot ID nor a readable /proc/1/stat, so a reboot could not be told from a dropped link")
	// errClosedByUs ends a link that we close ourselves, which is no outage.
	errClosedByUs = errors.New("the connection was given up")
)

// A linkError is the loss of the link under a request. The request may have run.
type linkError struct{ error }

func (e linkError) Unwrap() error { return e.error }

// A startError is a shell that ended before it greeted us, so it ran nothing.
type startError struct {
	said string
	// become is sudo, doas or su, or empty.
	become string
}

func (e *startError) Error() string {
	said := strings.ToLower(e.said)
	message := "the host did not start /bin/sh"
	if e.said != "" {
		message += ": " + e.said
	}
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(said, phrase) })
	}
	switch {
	case e.become == "":
	case says("must have a tty", "tty is required", "must be run from a terminal"):
		return message + "; set 'tty: true' for this host"
	// The words of sudo, of sudo-rs, and of new and old doas.
	case says("password is required", "authentication is required", "authentication required", "authorization required"):
		return message + "; set sudo_password or pass --ask-sudo-password"
	case says(e.become+": not found", e.become+": command not found"):
		return message + "; install " + e.become + ", or set 'become' to another of sudo, doas and su"
	default:
		return message + "; check that the user may run /bin/sh through " + e.become
	}
	return message + "; check the user's login shell, and that sshd does not force a command"
}

// isPermanent reports whether trying again cannot help.
func isPermanent(err error) bool {
	var failed *login.Error
	var setup *wire.SetupError
	return errors.Is(err, errPoolClosed) || errors.As(err, &setup) || (errors.As(err, &failed) && failed.Kind == login.Config)
}

// rejected reports whether the host answered, but would not let us in.
func rejected(err error) bool {
	var failed *login.Error
	var start *startError
	return errors.As(err, &start) || (errors.As(err, &failed) && failed.Kind != login.Network)
}
