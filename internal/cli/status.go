package cli

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/result"
)

// exitClosedPipe is what a shell reports of a program that SIGPIPE has ended.
const exitClosedPipe = 128 + 13

// statusOf ends a command that has printed a job's results, or failed to. A reader that has left early changes nothing.
func (s *session) statusOf(report *result.Report, printing error) error {
	status := report.ExitStatus()
	if s.DetailedExitcode {
		status = output.DetailedExitStatus(report)
	}
	if printing != nil && !s.readerIsGone(printing) {
		failed := complain(s.Stderr, printing)
		if report.ExitStatus() == 0 {
			status = failed
		}
	}
	if status == 0 {
		return nil
	}
	return exitStatus(status)
}

// readerIsGone reports whether an error is that of standard output being a closed pipe, as after "| head".
func (p Process) readerIsGone(err error) bool {
	write, isWrite := errors.AsType[*fs.PathError](err)
	stdout, isFile := p.Stdout.(*os.File)
	return isWrite && isFile && write.Path == stdout.Name() && errors.Is(write, syscall.EPIPE)
}
