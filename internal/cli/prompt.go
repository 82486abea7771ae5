package cli

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/term"

	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/output/words"
)

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// asker returns a way to ask for a password, or nil if standard input is no terminal.
func (s *session) asker(progress output.Progress) func(prompt string) (string, error) {
	if !isTerminal(s.Stdin) {
		return nil
	}
	var oneAtATime sync.Mutex
	return func(prompt string) (answer string, err error) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		progress.Pause(func() {
			fmt.Fprint(s.Stderr, words.Clean(prompt))
			answer, err = s.readPassword(int(s.Stdin.(*os.File).Fd()))
			fmt.Fprintln(s.Stderr)
		})
		return answer, err
	}
}

// readPassword gives up at an interrupt, and leaves the terminal as it was.
func (s *session) readPassword(terminal int) (string, error) {
	before, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	type reading struct {
		password []byte
		err      error
	}
	read := make(chan reading, 1)
	go func() {
		password, err := term.ReadPassword(terminal)
		read <- reading{password, err}
	}()
	select {
	case r := <-read:
		return string(r.password), r.err
	case <-s.stop:
		return "", errors.Join(errors.New("interrupted"), term.Restore(terminal, before))
	}
}
