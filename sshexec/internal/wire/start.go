package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"

	"golang.org/x/crypto/ssh"

	"github.com/sshplan/sshplan/sshexec/internal/awake"
)

// Launch says how to start a Shell.
type Launch struct {
	// Tag is a plain word that shows in the shell's arguments, so that a later shell can find it.
	Tag                    string
	Sudo, TTY              bool
	SudoUser, SudoPassword string
	// Silence is how long the host may leave keepalives unanswered.
	Silence time.Duration
}

// A SetupError is a failure to start the shell that trying again cannot mend.
type SetupError struct{ message string }

func (e *SetupError) Error() string { return e.message }

const (
	maxNoise       = 4096
	channelRetries = 6
)

var userName = regexp.MustCompile(`^[\pL\pN_#][\pL\pN_.@$ -]*$`)

// Start opens a session, and deals with any password or terminal. Begin comes next.
// On failure the client is closed.
func Start(ctx context.Context, client *ssh.Client, l Launch) (*Shell, error) {
	s := newShell(client, l)
	stop := context.AfterFunc(ctx, func() { s.Close(context.Cause(ctx)) })
	defer stop()
	if err := s.start(ctx, l); err != nil {
		s.Close(err)
		return nil, s.Err()
	}
	return s, nil
}

func (s *Shell) start(ctx context.Context, l Launch) error {
	if l.SudoUser != "" && !userName.MatchString(l.SudoUser) {
		return &SetupError{fmt.Sprintf("sudo_user %q is not a user name", l.SudoUser)}
	}
	if strings.ContainsAny(l.SudoPassword, "\r\n") {
		return &SetupError{"the sudo password has a line break, which sudo cannot read"}
	}
	channel, requests, err := openSession(ctx, s.client)
	if err != nil {
		return err
	}
	s.channel = channel
	s.readers.Go(func() { s.read(channel) })
	s.readers.Go(func() { s.read(channel.Stderr()) })
	go s.watchExit(requests)
	go s.keepAlive(l.Silence)
	if l.TTY {
		if granted, err := channel.SendRequest("pty-req", true, rawTerminal()); err != nil {
			return ErrLost
		} else if !granted {
			return &SetupError{"the host refused a terminal; remove 'tty' from the inventory, or allow PermitTTY"}
		}
	}
	if !l.converses() {
		return nil
	}
	if err := s.exec(l.command()); err != nil {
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

func (l Launch) converses() bool { return l.TTY || (l.Sudo && l.SudoPassword != "") }

// command is read by the login shell, so it keeps to what sh, tcsh and fish agree on.
// "sudo -n" never reads its input, which makes it safe to write ahead.
func (l Launch) command() string {
	shell := "/bin/sh -s " + l.Tag
	switch {
	case l.TTY:
		// A shell that starts with its output on a terminal is interactive, and BusyBox reads +i as -i. Begin restores the output.
		shell = "/bin/sh -c 'stty raw -echo -iexten; echo ready-$0; exec /bin/sh -s $0 3>&1 >/dev/null 2>&1' " + l.Tag
	case l.converses():
		shell = "/bin/sh -c 'echo ready-$0; exec /bin/sh -s $0' " + l.Tag
	}
	if !l.Sudo {
		return "exec " + shell
	}
	sudo := "exec sudo -H -n "
	if l.SudoPassword != "" {
		sudo = "exec sudo -H -S -p password-" + l.Tag + " "
	}
	if l.SudoUser != "" {
		sudo += "-u '" + l.SudoUser + "' "
	}
	return sudo + shell
}

// converse gives sudo the password only when it asks, and only once.
func (s *Shell) converse(l Launch) error {
	for answered := false; ; {
		select {
		case <-s.onNoise:
		case <-s.Done():
			return s.Err()
		}
		switch {
		case s.takeNoise("ready-" + l.Tag):
			return nil
		case !s.takeNoise("password-" + l.Tag):
		case answered:
			return &SetupError{"sudo refused the password; check sudo_password"}
		default:
			answered = true
			if _, err := s.Write([]byte(l.SudoPassword + "\n")); err != nil {
				return ErrLost
			}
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

// Noise is what rc files, PAM and sudo print outside of any reply. Only its end is kept.
func (s *Shell) addNoise(text []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noise = append(s.noise[max(0, len(s.noise)-maxNoise):], text...)
	select {
	case s.onNoise <- struct{}{}:
	default:
	}
}

// takeNoise drops the noise up to word, if that was printed.
func (s *Shell) takeNoise(word string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, after, found := bytes.Cut(s.noise, []byte(word))
	if found {
		s.noise = after
	}
	return found
}

func (s *Shell) lastWords() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := strings.ToValidUTF8(string(s.noise[max(0, len(s.noise)-400):]), "")
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
