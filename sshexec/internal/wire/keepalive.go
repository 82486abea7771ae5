package wire

import (
	"fmt"
	"io"
	"time"

	"github.com/sshplan/sshplan/sshexec/internal/awake"
)

const (
	// A keepalive queues behind at most sshd's window of data, and is given time
	// for that to drain at slowestRate bytes a second.
	sshWindow   = 2 << 20
	slowestRate = 64 << 10
	writeChunk  = 256 << 10
)

// keepAlive closes the link once the host has been silent for about limit. It
// counts beats, not time, so a controller that slept asks before it judges.
func (s *Shell) keepAlive(limit time.Duration) {
	beat := limit / 4
	answered := make(chan struct{}, 1)
	answered <- struct{}{}
	var silence time.Duration
	for awake.Sleep(s.life, beat) {
		if s.heard.Swap(false) {
			silence = 0
			continue
		}
		select {
		case <-answered:
			if s.client != nil {
				go s.ping(answered)
			}
		default:
		}
		silence += beat
		if drain := time.Duration(min(s.backlog.Load(), sshWindow)/slowestRate) * time.Second; silence > limit+drain {
			s.Close(fmt.Errorf("the host was silent for %v", limit+drain))
		}
	}
}

func (s *Shell) ping(answered chan<- struct{}) {
	queued := s.backlog.Load()
	if _, _, err := s.client.SendRequest("keepalive@openssh.com", true, nil); err == nil {
		s.backlog.Store(max(0, s.backlog.Load()-queued))
		s.heard.Store(true)
		answered <- struct{}{}
	}
}

// Metered wraps a channel of this shell's connection, so that a long write on a
// slow link is not taken for silence.
func (s *Shell) Metered(w io.Writer) io.Writer { return meter{s, w} }

type meter struct {
	shell *Shell
	w     io.Writer
}

func (m meter) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		var n int
		n, err = m.w.Write(data[written:min(len(data), written+writeChunk)])
		written += n
		// Past the window, a write only goes through because the host took data.
		if m.shell.backlog.Add(int64(n)) > sshWindow && n > 0 {
			m.shell.heard.Store(true)
		}
	}
	return written, err
}
