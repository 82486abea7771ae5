package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/procgroup"
	"github.com/sshplan/sshplan/sshexec"
)

// localOutputCap bounds what is kept of each stream of a command on the controller.
const localOutputCap = 16 << 20

// localPrelude gives a local script what sshexec gives a remote one.
const localPrelude = "PLAN_LC_ALL=${LC_ALL-} PLAN_LANGUAGE=${LANGUAGE-}; LC_ALL=C; export LC_ALL; unset LANGUAGE\n"

// Local returns a link to the controller's own sh. Its jobs end with this process, so none can be attached.
func Local() Link {
	return &localLink{noBoots: noBoots{errors.New("only a host that is reached over SSH can be rebooted")}}
}

type localLink struct {
	noBoots
	scratch string
	staged  []string // outside scratch
}

func (l *localLink) Run(ctx context.Context, commands ...sshexec.Command) ([]sshexec.Output, error) {
	outputs := make([]sshexec.Output, len(commands))
	for i, command := range commands {
		var err error
		if outputs[i], err = l.run(ctx, command, 0); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

func (l *localLink) RunJob(ctx context.Context, job sshexec.Job) (done sshexec.JobResult, err error) {
	if !job.FirstSent.IsZero() {
		return done, &sshexec.UnknownOutcomeError{Err: errors.New("it ran on the controller, and the process that started it has ended")}
	}
	if job.Group != nil {
		return done, sshexec.ErrNotRun // without a round trip to save, each action may as well run alone
	}
	if done.Output, err = l.run(ctx, job.Command, job.Timeout); err != nil {
		return done, err
	}
	done.Then, err = l.Run(ctx, job.Then...)
	return done, err
}

func (l *localLink) run(ctx context.Context, command sshexec.Command, timeout time.Duration) (sshexec.Output, error) {
	script, err := l.write(strings.NewReader(localPrelude + command.Script + "\n"))
	if err != nil {
		return sshexec.Output{}, err
	}
	bounded := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	var stdout, stderr cappedBuffer
	sh := exec.CommandContext(bounded, "sh", script)
	sh.Stdin, sh.Stdout, sh.Stderr = bytes.NewReader(command.Stdin), &stdout, &stderr
	sh.WaitDelay = time.Second // a background child may keep the pipes open
	procgroup.Own(sh)
	err = sh.Run()
	if ctx.Err() != nil {
		return sshexec.Output{}, context.Cause(ctx)
	}
	if sh.ProcessState == nil {
		return sshexec.Output{}, fmt.Errorf("running sh on the controller: %w", err)
	}
	return sshexec.Output{
		Stdout: stdout.text.String(), Stderr: stderr.text.String(), Truncated: stdout.cut || stderr.cut,
		Status: sh.ProcessState.ExitCode(), PID: sh.Process.Pid, TimedOut: bounded.Err() != nil,
	}, nil
}

func (l *localLink) write(content io.Reader) (path string, err error) {
	if l.scratch == "" {
		if l.scratch, err = os.MkdirTemp("", "plan-"); err != nil {
			return "", err
		}
	}
	return writeIn(l.scratch, content)
}

func writeIn(dir string, content io.Reader) (path string, err error) {
	file, err := os.CreateTemp(dir, ".plan-")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, content)
	return file.Name(), errors.Join(err, file.Close())
}

func (l *localLink) Upload(_ context.Context, upload sshexec.Upload) (string, error) {
	content, err := upload.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	if upload.Dir == "" {
		return l.write(content)
	}
	// Only from its own folder can it take a file's place at once.
	path, err := writeIn(upload.Dir, content)
	l.staged = append(l.staged, path)
	return path, err
}

func (l *localLink) Dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (l *localLink) Close() error {
	for _, path := range l.staged {
		_ = os.Remove(path) // most have been renamed
	}
	return os.RemoveAll(l.scratch)
}

type cappedBuffer struct {
	text strings.Builder
	cut  bool
}

func (b *cappedBuffer) Write(data []byte) (int, error) {
	kept := min(len(data), localOutputCap-b.text.Len())
	b.text.Write(data[:kept])
	b.cut = b.cut || kept < len(data)
	return len(data), nil
}
