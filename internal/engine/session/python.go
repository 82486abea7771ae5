package session

import (
	"context"
	"fmt"
	"time"

	"github.com/sshplan/sshplan/internal/python"
	"github.com/sshplan/sshplan/sshexec"
)

// stopPatience bounds the wait for a host that may be going down. Python ends with it then.
const stopPatience = 5 * time.Second

// Python returns the process that runs a tree's own code for the session. Its first turn starts it.
func (s *Session) Python() *python.Process {
	if s.python == nil {
		s.python = &python.Process{ID: s.Tape.PythonID(), OnController: s.Node.IsController}
	}
	return s.python
}

// LeftInPython says that a call of Python may have begun, and has not ended. If the host
// has gone away, its outcome is then unknown: as merely unreachable, allow_fail would cover it.
func (s *Session) LeftInPython() {
	if IsAway(s.fate.Lost) && s.fate.Unknown == nil {
		s.NoteUnknown(s.stillAway(fmt.Errorf("Python may still be at work; %w", s.fate.Lost)))
	}
}

// stopPython leaves the process on a host whose work is cut short: it may be in the middle of a call, which a resume goes on with.
func (s *Session) stopPython() {
	used := (s.python != nil && s.python.Used) || s.Tape.UsedPython()
	if !used || (!s.Node.IsController && (s.fate.Lost != nil || s.fate.Down)) {
		return
	}
	// Until then, the process has the only safe copy of the quick turns' replies.
	if s.commit() != nil && !s.Node.IsController {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), stopPatience)
	defer cancel()
	if _, err := s.link.Run(ctx, sshexec.Command{Script: s.Python().StopScript()}); err != nil && s.fate.Reached && s.Node.DueReboot() == nil {
		s.warn("Python may be left on the host for a day: " + err.Error())
	}
}
