package session

import (
	"context"
	"errors"
	"net"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

// ErrOnlyTesting refuses an action while a state decides, and in a test run.
var ErrOnlyTesting = errors.New("a test run may not change the host")

var errNotLocal = errors.New("this would run a command on the controller; pass --allow-local if that is meant")

// Host is what one call of a state or function sees of a session. It is [Live]
// when the call counts, [Lookahead] when the engine only learns its probes, and
// [Offline] when files are checked.
type Host interface {
	modules.Host
	// Scope is where the call is recorded.
	Scope() *record.Scope
	// Begin must be called before work that is not done through modules.Host, such as
	// asking other hosts or running states. It fails unless the call counts.
	Begin() error
	// Recall puts an answer that the engine has kept from an earlier call on this call's record.
	// If the record has an answer already, it returns that instead. kept may be nil.
	Recall(probe modules.Probe, kept *modules.Output) (recorded modules.Output, found bool)
	// LookUnrecorded runs a read-only script whose answer is too large to keep.
	LookUnrecorded(ctx context.Context, script string) (modules.Output, error)
	// Requests counts what the call has asked for, answered from memory or not.
	Requests() int
	// Allow sets what the call may do, and returns what it could before.
	Allow(rights Rights) (before Rights)
	Log(level modules.LogLevel, message string)
}

// Rights says what a call may do.
type Rights struct {
	// Act is off while a state decides, and throughout a test run.
	Act bool
	// Dial allows connections without Act: a state may fetch while it decides.
	Dial bool
	// Local allows commands on the controller.
	Local bool
	// Guard is set while guards run, and Own while a state does what it has decided on.
	Guard, Own bool
}

// isForUser reports whether a function runs that a guard or a template has named.
func (r Rights) isForUser() bool { return r.Act && !r.Own }

// Prefetcher knows what coming states will ask, so that it can share a request.
type Prefetcher interface {
	// WithProbes returns what to ask together with the call's own probes.
	WithProbes(ctx context.Context) []modules.Probe
	// After returns what to ask once that many states have acted, the first of which is the call's own.
	After(ctx context.Context, states int) []modules.Probe
	// Rehearse adds states to a group, from the call's own, which has that scope.
	Rehearse(ctx context.Context, own *record.Scope, plan *GroupPlan)
	// Failed says that a request with those probes failed.
	Failed()
}

// Live is the Host of a call that counts. It plays back what the tape has, and asks the machine for the rest.
type Live struct {
	session  *Session
	scope    *record.Scope
	prefetch Prefetcher
	rights   Rights
	requests int
	hasActed bool
	keeping  keeping
}

// Live returns a Host that may do nothing yet but look. The Prefetcher may be nil.
func (s *Session) Live(scope *record.Scope, prefetch Prefetcher) *Live {
	return &Live{session: s, scope: scope, prefetch: prefetch}
}

func (h *Live) ID() string { return h.session.Node.ID() }

func (h *Live) Scope() *record.Scope { return h.scope }

func (h *Live) Requests() int { return h.requests }

func (h *Live) Begin() error {
	h.requests++
	return nil
}

func (h *Live) Allow(rights Rights) Rights {
	before := h.rights
	h.rights = rights
	return before
}

// Within runs f with what the call does recorded in another scope.
func (h *Live) Within(scope *record.Scope, f func()) {
	defer func(outer *record.Scope) { h.scope = outer }(h.scope)
	h.scope = scope
	f()
}

// Finish must be called when the call has ended. If it has not come to all that its record has, the session is lost.
func (h *Live) Finish() error {
	// A call that was cut short did not get to its end, so it has left nothing out.
	if h.session.fate.Lost == nil {
		if err := h.scope.Finish(); err != nil {
			return h.session.Lose(err)
		}
		return h.finishParts()
	}
	return nil
}

func (h *Live) Log(level modules.LogLevel, message string) {
	kind := result.Noted
	if level == modules.Warning {
		kind = result.Warned
	}
	h.session.Emit(result.Event{Kind: kind, Text: message})
}

func (h *Live) Marked(flag string) bool { return h.scope.Marked(flag, h.session.Node.Marked(flag)) }

func (h *Live) Mark(flag string, on bool) { h.session.Node.Mark(flag, on) }

func (h *Live) Stage(ctx context.Context, content modules.Content, dir string) (path string, err error) {
	s := h.session
	h.requests++
	h.scope.Staged()
	s.Node.MayHaveChanged()
	err = s.send(ctx, func() (err error) {
		path, err = s.link.Upload(ctx, sshexec.Upload{Open: content.Open, Size: content.Size, SHA256: content.SHA256, Dir: dir})
		return err
	})
	return path, err
}

// Dial touches only what is safe for concurrent use, as an HTTP client dials from goroutines of its own.
func (h *Live) Dial(ctx context.Context, address string) (net.Conn, error) {
	if !h.rights.Act && !h.rights.Dial {
		return nil, ErrOnlyTesting
	}
	s := h.session
	if err := s.Job.Record.Err(); err != nil {
		return nil, err
	}
	s.dialled.Store(true)
	s.Node.MayHaveChanged()
	return s.link.Dial(ctx, address)
}
