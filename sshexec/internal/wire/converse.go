package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
)

const maxNoise = 4096

// converse waits until the shell runs. It gives the password only when that is asked for, and only once.
func (s *Shell) converse(l Launch) error {
	if !l.converses() {
		return nil
	}
	for asking, answered := false, false; ; {
		select {
		case <-s.onNoise:
		case <-s.Done():
			return s.endOfConversation(answered)
		}
		asking = asking || s.takeNoise("asking-"+l.Tag)
		switch {
		case s.takeNoise("ready-" + l.Tag):
			return nil
		case s.takeNoise("clearing-" + l.Tag):
			if err := s.answer(l.Tag); err != nil {
				return err
			}
		case !s.takeNoise("password-"+l.Tag) && (!asking || answered || !s.takePrompt()):
		case answered:
			return &SetupError{"sudo refused the password; check sudo_password"}
		case l.Password == "":
			return &SetupError{l.Become + " asks for a password; set sudo_password or pass --ask-sudo-password"}
		default:
			answered = true
			if err := s.answer(l.Password); err != nil {
				return err
			}
		}
	}
}

func (s *Shell) answer(line string) error {
	if _, err := io.WriteString(s, line+"\n"); err != nil {
		return ErrLost
	}
	return nil
}

// endOfConversation keeps a wrong password from being tried again, which could lock the account.
// doas and su do not ask twice: they end with status 1.
func (s *Shell) endOfConversation(answered bool) error {
	if exit, ended := errors.AsType[*ExitError](s.Err()); ended && answered && s.launch.hasOwnPrompt() && exit.Status == 1 {
		return &SetupError{fmt.Sprintf("%s refused the password (%s); check sudo_password", s.launch.Become, exit.Said)}
	}
	return s.Err()
}

// In any language, a prompt leaves the cursor behind a colon.
var promptEnd = regexp.MustCompile(`[:：] ?$`)

// takePrompt drops the noise if it ends in a prompt.
func (s *Shell) takePrompt() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := promptEnd.Match(s.noise)
	if found {
		s.noise = nil
	}
	return found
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
