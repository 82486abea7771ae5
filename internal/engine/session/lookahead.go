package session

import (
	"context"
	"net"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/probes"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/modules"
)

var errLookingAhead error = lookingAheadError{}

type lookingAheadError struct{}

func (lookingAheadError) Error() string { return "the engine is only looking ahead" }

// Is lets a check see that what failed so needs a real host.
func (lookingAheadError) Is(target error) bool { return target == diag.ErrNeedsHost }

// Lookahead is the Host of a state that has yet to run. It answers from the
// session's cache, and notes the probes at which the state gets stuck.
type Lookahead struct {
	// Wanted holds the probes that had no answer.
	Wanted []modules.Probe
	// Blocked is set if the state tried to do more than look.
	Blocked bool

	session  *Session
	requests int
}

// Lookahead returns a Host that never makes a request.
func (s *Session) Lookahead() *Lookahead { return &Lookahead{session: s} }

func (h *Lookahead) Look(_ context.Context, asked ...modules.Probe) ([]modules.Output, error) {
	return h.answerFrom(h.session.answersFor(asked), asked)
}

func (h *Lookahead) answerFrom(answers probes.Cache, asked []modules.Probe) ([]modules.Output, error) {
	h.requests++
	if missing := answers.Missing(asked); len(missing) > 0 {
		h.Wanted = append(h.Wanted, missing...)
		return nil, errLookingAhead
	}
	outputs := make([]modules.Output, len(asked))
	for i, probe := range asked {
		outputs[i] = answers[probe]
	}
	return outputs, nil
}

func (h *Lookahead) Begin() error {
	h.requests++
	h.Blocked = true
	return errLookingAhead
}

func (h *Lookahead) Act(context.Context, modules.Action) (modules.Output, error) {
	return modules.Output{}, h.Begin()
}

func (h *Lookahead) Reboot(context.Context, modules.Reboot) (modules.Output, error) {
	return modules.Output{}, h.Begin()
}

func (h *Lookahead) Stage(context.Context, modules.Content, string) (string, error) {
	return "", h.Begin()
}

func (h *Lookahead) Dial(context.Context, string) (net.Conn, error) { return nil, h.Begin() }

func (h *Lookahead) ID() string { return h.session.Node.ID() }

func (h *Lookahead) Marked(flag string) bool { return h.session.Node.Marked(flag) }

func (h *Lookahead) Mark(string, bool) {}

func (h *Lookahead) Scope() *record.Scope { return record.Unrecorded("").Function() }

func (h *Lookahead) Recall(modules.Probe, *modules.Output) (modules.Output, bool) {
	return modules.Output{}, false
}

func (h *Lookahead) Requests() int { return h.requests }

func (h *Lookahead) Allow(Rights) Rights { return Rights{} }

func (h *Lookahead) Log(modules.LogLevel, string) {}

// Offline is the Host of a state that is only checked. It answers as a Debian host
// would that has none of the files, packages or users that it is asked about.
type Offline struct{ Lookahead }

// Offline returns a Host that needs no machine.
func (s *Session) Offline() *Offline { return &Offline{Lookahead{session: s}} }

func (h *Offline) Look(_ context.Context, asked ...modules.Probe) ([]modules.Output, error) {
	answers := probes.OfEmptyHost(asked)
	for _, probe := range asked {
		if probe.Name == record.PlatformProbe {
			answers[probe] = modules.Output{Stdout: "apt-get\nsystemd\nshadow\ndebian\nDebian\n"}
		}
	}
	return h.answerFrom(answers, asked)
}
