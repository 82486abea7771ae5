package wire

import (
	"context"
	"fmt"
	"io"
	"time"
)

// A Process is an ssh command that has logged in, and runs a Launch's Command.
type Process interface {
	io.ReadWriteCloser
	Stderr() io.Reader
	// Wait returns the exit status: the shell's, or 255 or less than 0 if the link ended.
	Wait() int
}

// Adopt is [Start] for a shell that a Process carries. On failure the Process is closed.
func Adopt(ctx context.Context, p Process, l Launch) (*Shell, error) {
	s := newShell(p, l)
	s.input = p
	s.readFrom(p, p.Stderr())
	go func() {
		status := p.Wait()
		s.endAfterOutput(func() error {
			if status >= 0 && status != 255 {
				return &ExitError{Said: s.lastWords(), Status: status}
			}
			if said := s.lastWords(); said != "" {
				return fmt.Errorf("%w (%s)", ErrLost, said)
			}
			return ErrLost
		})
	}()
	return s.finishStart(ctx, func() error { return s.converse(l) })
}

// Pulse is how often the shell must send a frame of the kind "pulse" with the ID 0, or 0 if
// it need not. Through a Process we cannot send keepalives, and the shell reads nothing while it is busy.
func (s *Shell) Pulse() time.Duration {
	if s.client != nil {
		return 0
	}
	return max(time.Second, (s.launch.Silence / 4).Truncate(time.Second))
}

// takeOwnFrame handles a frame that is about the shell itself.
func (s *Shell) takeOwnFrame(kind string) {
	switch kind {
	case "pulse":
		s.heard.Store(true)
		s.backlog.Store(0) // a pulse does not queue behind what we send
		s.pulsing.Do(func() { go s.keepAlive(max(s.launch.Silence, 3*s.Pulse())) })
	case "exit": // ssh tells of it only when no background process holds the channel open
		go s.endAfterOutput(func() error { return &ExitError{Said: s.lastWords()} })
	}
}
