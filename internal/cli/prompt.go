package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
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

// confirmer returns a way to ask for approval, or nil if nobody is at a terminal to see the question.
func (s *session) confirmer(progress output.Progress) func(report *result.Report, question string) bool {
	if !isTerminal(s.Stdin) || !isTerminal(s.Stderr) {
		return nil
	}
	var oneAtATime sync.Mutex
	return func(report *result.Report, question string) (approved bool) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		progress.Pause(func() {
			output.ChangesSoFar(s.Stderr, report)
			approved = s.askYesOrNo("Go on with " + words.Line(question) + "? [y/n] ")
		})
		return approved
	}
}

// askYesOrNo asks again after any other answer, such as a key that was pressed while the hosts worked.
func (s *session) askYesOrNo(prompt string) bool {
	for {
		fmt.Fprint(s.Stderr, prompt)
		answer := make(chan string, 1)
		go func() {
			line, err := bufio.NewReader(s.Stdin).ReadString('\n') // a terminal gives one line a read
			if err != nil {
				line = "no"
			}
			answer <- strings.ToLower(strings.TrimSpace(line))
		}()
		select {
		case word := <-answer:
			if yes := word == "y" || word == "yes"; yes || word == "n" || word == "no" {
				return yes
			}
		case <-s.stop:
			fmt.Fprintln(s.Stderr)
			return false
		}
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
