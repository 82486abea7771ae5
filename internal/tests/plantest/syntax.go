package plantest

import (
	"context"
	"testing"

	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/tests/shelltest"
	"github.com/sshplan/sshplan/sshexec"
)

// checkingSyntax returns the real transport, and fails the test for each script sent that is not POSIX sh.
func checkingSyntax(t testing.TB) transport.Connector {
	return func(options sshexec.Options) transport.Pool { return syntaxPool{transport.SSH(options), t} }
}

type syntaxPool struct {
	transport.Pool
	t testing.TB
}

func (p syntaxPool) Open(endpoint sshexec.Endpoint, use sshexec.Use) transport.Link {
	return syntaxLink{p.Pool.Open(endpoint, use), p.t}
}

type syntaxLink struct {
	transport.Link
	t testing.TB
}

func (l syntaxLink) check(commands ...sshexec.Command) {
	for _, command := range commands {
		if _, err := shelltest.Parse(command.Script); err != nil {
			l.t.Errorf("a script is not POSIX sh: %v\n%.2000s", err, command.Script)
		}
	}
}

func (l syntaxLink) Run(ctx context.Context, commands ...sshexec.Command) ([]sshexec.Output, error) {
	l.check(commands...)
	return l.Link.Run(ctx, commands...)
}

func (l syntaxLink) RunJob(ctx context.Context, request sshexec.Job) (sshexec.JobResult, error) {
	l.check(request.Command)
	l.check(request.Then...)
	if request.Group != nil {
		for _, part := range request.Group.Parts {
			l.check(part.Command, sshexec.Command{Script: part.Premise})
		}
	}
	return l.Link.RunJob(ctx, request)
}
