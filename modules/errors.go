package modules

import "fmt"

// FailedError says that a state did its work, and the work failed, as a command does that
// exits with 1. Unlike with other errors, the state's check_cmd then still has the last word.
type FailedError struct{ Err error }

func (e *FailedError) Error() string { return e.Err.Error() }

func (e *FailedError) Unwrap() error { return e.Err }

// Failf returns a [*FailedError], formatted as by [fmt.Errorf].
func Failf(format string, args ...any) error { return &FailedError{fmt.Errorf(format, args...)} }

// NotReadyError says that a state lacks something that another could provide, such as a file, user or
// program. If Decide returns it in a test run, while a required state is pending, the state predicts a change.
type NotReadyError struct{ Err error }

func (e *NotReadyError) Error() string { return e.Err.Error() }

func (e *NotReadyError) Unwrap() error { return e.Err }
