package wire

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sshplan/sshplan/sshexec/internal/awake"
)

// A SetupError is a failure to start the shell that trying again cannot mend.
type SetupError struct{ message string }

func (e *SetupError) Error() string { return e.message }

const channelRetries = 6

// Start opens a session, and deals with any password or terminal. Begin comes next.
// The Launch must have passed Check. On failure the client is closed.
func Start(ctx context.Context, client *ssh.Client, l Launch) (*Shell, error) {
	s := newShell(client, l)
	s.client = client
	return s.finishStart(ctx, func() error { return s.start(ctx, l) })
}

func (s *Shell) finishStart(ctx context.Context, start func() error) (*Shell, error) {
	stop := context.AfterFunc(ctx, func() { s.Close(context.Cause(ctx)) })
	defer stop()
	if err := start(); err != nil {
		s.Close(err)
		if errors.As(err, new(*SetupError)) && ctx.Err() == nil {
			return nil, err
		}
		return nil, s.Err()
	}
	return s, nil
}

func (s *Shell) start(ctx context.Context, l Launch) error {
	channel, requests, err := openSession(ctx, s.client)
	if err != nil {
		return err
	}
	s.channel, s.input = channel, channel
	s.readFrom(channel, channel.Stderr())
	go s.watchExit(requests)
	go s.keepAlive(l.Silence)
	if l.OnTerminal() {
		if granted, err := channel.SendRequest("pty-req", true, rawTerminal()); err != nil {
			return ErrLost
		} else if !granted {
			return &SetupError{"the host refused a terminal, which 'tty' and a password for doas or su need; allow PermitTTY, or do without them"}
		}
	}
	if !l.converses() {
		return nil
	}
	if err := s.exec(l.Command()); err != nil {
		return err
	}
	return s.converse(l)
}

// openSession opens a session channel. sshd frees a closed session's slot a
// little late, so a refusal is tried again.
func openSession(ctx context.Context, client *ssh.Client) (ssh.Channel, <-chan *ssh.Request, error) {
	for attempt := 0; ; attempt++ {
		channel, requests, err := client.OpenChannel("session", nil)
		var refusal *ssh.OpenChannelError
		switch {
		case err == nil:
			return channel, requests, nil
		case !errors.As(err, &refusal):
			return nil, nil, ErrLost
		case attempt == channelRetries || !awake.Sleep(ctx, 10*time.Millisecond<<attempt):
			return nil, nil, &SetupError{fmt.Sprintf("the host refused a session (%v); check MaxSessions in its sshd_config", err)}
		}
	}
}

func rawTerminal() []byte {
	var modes []byte
	for _, mode := range []byte{ssh.ECHO, ssh.ICANON, ssh.ISIG, ssh.IEXTEN, ssh.IXON, ssh.ICRNL, ssh.OPOST} {
		modes = append(modes, mode, 0, 0, 0, 0)
	}
	return ssh.Marshal(struct {
		Term                         string
		Columns, Rows, Width, Height uint32
		Modes                        string
	}{Term: "dumb", Columns: 80, Rows: 24, Modes: string(append(modes, 0))})
}
