// Package wire runs one long-lived sh on an SSH connection or through an ssh command, and splits what it
// prints into replies. It notices a dead link, but never reconnects.
package wire

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// ErrLost is why a Shell ended when its connection or channel closed.
var ErrLost = errors.New("the connection was closed")

// An ExitError is why a Shell ended when its process did, or never started.
type ExitError struct {
	// Said is the last that was printed outside of any reply.
	Said string
	// Status is the exit status, or 0 if there is none.
	Status int
}

func (e *ExitError) Error() string {
	return "the shell ended: " + cmp.Or(e.Said, "it gave no reason")
}

// A Shell is one sh process on a host. It owns its connection.
type Shell struct {
	// Token marks this shell's frames. It goes in the shell variable plan_token.
	Token string

	link  io.Closer
	input io.Writer
	// client and channel are nil if the link is a Process.
	client  *ssh.Client
	channel ssh.Channel

	launch  Launch
	life    context.Context
	end     context.CancelCauseFunc
	readers sync.WaitGroup

	pulsing sync.Once
	heard   atomic.Bool  // since the keepalive last looked
	backlog atomic.Int64 // bytes written since the last reply or answered keepalive

	mu      sync.Mutex
	lastID  int
	replies map[int]*Reply
	noise   []byte
	onNoise chan struct{}
}

// Done is closed when the shell or its link has ended.
func (s *Shell) Done() <-chan struct{} { return s.life.Done() }

// Err says why the shell ended, or is nil.
func (s *Shell) Err() error { return context.Cause(s.life) }

// Close ends the connection, with cause as Err unless it has ended already.
func (s *Shell) Close(cause error) {
	s.end(cause)
	s.link.Close()
}

// Client returns the connection, for further channels, or nil if the link is a Process.
func (s *Shell) Client() *ssh.Client { return s.client }

// Expect returns a Reply with a new ID, which keeps up to limit bytes of each stream of each command.
func (s *Shell) Expect(limit int) *Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	r := &Reply{ID: s.lastID, limit: limit, ends: 2, done: make(chan struct{}), noted: make(chan struct{})}
	if s.launch.OnTerminal() {
		r.ends = 1
	}
	s.replies[r.ID] = r
	return r
}

// Drop ends a Reply that will never come.
func (s *Shell) Drop(r *Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.replies[r.ID] != nil {
		delete(s.replies, r.ID)
		r.dropped = true
		close(r.done)
	}
}

// Write sends to the shell's input. Only one goroutine may write at a time.
func (s *Shell) Write(data []byte) (int, error) {
	return s.Metered(s.input).Write(data)
}

// Wait returns nil once the reply is whole, or else why it never will be.
func (s *Shell) Wait(ctx context.Context, r *Reply) error {
	select {
	case <-r.done:
	case <-s.Done():
	case <-ctx.Done():
	}
	if r.Whole() {
		return nil
	}
	return cmp.Or(context.Cause(ctx), s.Err())
}

func newShell(link io.Closer, launch Launch) *Shell {
	s := &Shell{Token: rand.Text()[:16], link: link, launch: launch, replies: map[int]*Reply{}, onNoise: make(chan struct{}, 1)}
	s.life, s.end = context.WithCancelCause(context.Background())
	return s
}

func (s *Shell) readFrom(stdout, stderr io.Reader) {
	s.readers.Go(func() { s.read(stdout) })
	s.readers.Go(func() { s.read(stderr) })
}

func (s *Shell) read(stream io.Reader) {
	var section *Section
	data := func(text []byte) {
		s.heard.Store(true)
		if section != nil {
			section.add(text)
		} else if len(text) > 0 {
			s.addNoise(text)
		}
	}
	frame := func(line []byte) { section = s.dispatch(string(line), section) }
	_ = scan(stream, fmt.Appendf(nil, "\x1e%s ", s.Token), data, frame) // watchExit says why it ended
}

func (s *Shell) dispatch(frame string, section *Section) *Section {
	number, frame, _ := strings.Cut(frame, " ")
	kind, text, _ := strings.Cut(frame, " ")
	if number == "0" {
		s.takeOwnFrame(kind)
		return section
	}
	id, _ := strconv.Atoi(number)
	s.mu.Lock()
	defer s.mu.Unlock()
	reply := s.replies[id]
	if reply == nil {
		return section
	}
	section, whole := reply.take(kind, text, section)
	if whole {
		delete(s.replies, id)
		close(reply.done)
		s.noise = nil
		s.backlog.Store(0)
	}
	return section
}

// watchExit ends the Shell with its channel. A background process can hold the
// channel open, so the exit status counts too.
func (s *Shell) watchExit(requests <-chan *ssh.Request) {
	exited := false
	var exit struct{ Status uint32 }
	for request := range requests {
		if exited = strings.HasPrefix(request.Type, "exit-"); exited {
			if request.Type == "exit-status" {
				_ = ssh.Unmarshal(request.Payload, &exit) // then there is none
			}
			break
		}
		_ = request.Reply(false, nil) // a broken link closes requests
	}
	go ssh.DiscardRequests(requests)
	s.endAfterOutput(func() error {
		if exited {
			return &ExitError{Said: s.lastWords(), Status: int(exit.Status)}
		}
		return ErrLost
	})
}

func (s *Shell) endAfterOutput(cause func() error) {
	defer time.AfterFunc(time.Second, func() { s.Close(cause()) }).Stop()
	s.readers.Wait()
	s.Close(cause())
}
