package wire

import (
	"bytes"
	"io"
	"strings"

	"golang.org/x/crypto/ssh"
)

// OpenSSH takes no input until it has answered the exec request, which would
// cost the first request a round trip. But it usually accepts variables named
// LC_*, so the first blocks also travel in one. A small sh hands them to the real
// shell as the start of its input, and the variable is gone from then on. The
// blocks are still sent the usual way, and skipped if they have run.
const (
	earlyVariable = "LC_PLAN"
	maxEarly      = 32 << 10
)

// IsOpenSSH reports whether the server is OpenSSH's.
func (s *Shell) IsOpenSSH() bool { return bytes.Contains(s.client.ServerVersion(), []byte("OpenSSH")) }

// Begin sends the shell's first input, once and before any Write. Each block is
// one compound command that ends in a newline.
func (s *Shell) Begin(blocks ...string) error {
	text := strings.Join(blocks, "")
	if s.launch.OnTerminal() {
		text = "exec >&3 3>&-\n" + text
	}
	if !s.launch.converses() && s.client != nil {
		command := s.launch.Command()
		// sudo would keep the variable for as long as it runs.
		if s.IsOpenSSH() && s.launch.Become == "" && len(text) <= maxEarly && isASCII(text) {
			if err := s.sendEarly(text); err != nil {
				return err
			}
			command = `exec /bin/sh -c 'eval "$` + earlyVariable + `"; exec /bin/sh -s $0' ` + s.launch.Tag
			const unlessEarly = `[ "${plan_early-}" ] || `
			text = unlessEarly + strings.Join(blocks, unlessEarly)
		}
		if err := s.exec(command); err != nil {
			return err
		}
	}
	_, err := io.WriteString(s, text)
	return err
}

// With "command", a here-document that cannot be stored is no fatal error.
func (s *Shell) sendEarly(text string) error {
	script := "unset " + earlyVariable + "\ncommand exec /bin/sh -s $0 3<&0 <<'" + s.Token + "'\n" +
		"plan_early=1\n" + text + "exec <&3 3<&-\n" + s.Token + "\n"
	_, err := s.channel.SendRequest("env", false, ssh.Marshal(struct{ Name, Value string }{earlyVariable, script}))
	return err
}

func (s *Shell) exec(command string) error {
	if _, err := s.channel.SendRequest("exec", false, ssh.Marshal(struct{ Command string }{command})); err != nil {
		return ErrLost
	}
	return nil
}

// Login shells and here-documents can mangle other bytes.
func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > '~' || (r < ' ' && r != '\n' && r != '\t') })
}
