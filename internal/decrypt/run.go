package decrypt

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/procgroup"
)

// program is one run of another program.
type program struct {
	words   []string
	dir     string
	stdin   string
	timeout time.Duration
}

// exitError is a program that ran, and failed.
type exitError struct {
	*exec.ExitError
	stderr string
}

// Error has the end of what the program complained of, as one line.
func (e *exitError) Error() string {
	const longest = 600
	complaint := []rune(strings.Join(strings.Fields(e.stderr), " "))
	switch {
	case len(complaint) == 0:
		return e.ExitError.Error()
	case len(complaint) > longest:
		complaint = append([]rune("..."), complaint[len(complaint)-longest:]...)
	}
	return e.ExitError.Error() + ": " + string(complaint)
}

// run returns a program's standard output. The time that it waits for a slot does not count toward its timeout.
func (d *Decrypter) run(ctx context.Context, p program) (string, error) {
	select {
	case d.slots <- struct{}{}:
		defer func() { <-d.slots }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, p.timeout, fmt.Errorf("it did not end within %v", p.timeout))
	defer cancel()
	command := exec.CommandContext(ctx, p.words[0], p.words[1:]...)
	var stdout, stderr boundedText
	command.Dir, command.Stdin, command.Stdout, command.Stderr = p.dir, strings.NewReader(p.stdin), &stdout, &stderr
	if home := d.options.GPGHome; home != "" {
		command.Env = append(command.Environ(), "GNUPGHOME="+home)
	}
	command.WaitDelay = 2 * time.Second // an agent that it started may keep its output open
	procgroup.Own(command)
	err := command.Run()
	exit, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case stdout.full || stderr.full:
		return "", errTooMuch
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return stdout.text.String(), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case failed:
		return "", &exitError{exit, stderr.text.String()}
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("the program %s was not found on this machine's PATH", p.words[0])
	}
	return "", err
}

var errTooMuch = fmt.Errorf("it printed too much: the limit is %d MiB", saltyaml.MaxSize>>20)

type boundedText struct {
	text strings.Builder
	full bool
}

func (b *boundedText) Write(data []byte) (int, error) {
	if b.full = b.full || b.text.Len()+len(data) > saltyaml.MaxSize; b.full {
		return 0, errTooMuch
	}
	return b.text.Write(data)
}
