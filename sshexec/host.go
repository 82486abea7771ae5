package sshexec

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sshplan/sshplan/sshexec/internal/wire"
)

// MaxOutput is how many bytes are kept of a command's stdout, and of its stderr.
// It leaves room for a file of 16 MiB in base64.
const MaxOutput = 24 << 20

// A Host is one user's handle on a host. It is safe for concurrent use.
type Host struct {
	peer *peer
	use  Use
	down atomic.Bool // OnLink was told that the link is lost
	// gaveUp: the last call ended without the host, so Close should not wait for it.
	gaveUp atomic.Bool

	mu     sync.Mutex
	closed bool
	// heartbeat is set once the lease was sent, which pins the connection.
	heartbeat *time.Timer
	// uncollected holds the names of its jobs that were left while they might be running.
	uncollected map[string]bool
	staged      []cleanup
}

// A Command is sh text, which runs in a subshell with the login's environment,
// folder and umask. PATH has every folder that a service's has. LC_ALL is C and LANGUAGE
// is unset; the shell variables PLAN_LC_ALL and PLAN_LANGUAGE hold what they were.
type Command struct {
	Script string
	// Stdin is the command's input. Nil is /dev/null.
	Stdin []byte
}

// Output is what a command did. Its text may hold any bytes.
type Output struct {
	Stdout, Stderr string
	// Status is the exit status, or 128 plus the number of a signal.
	Status int
	// PID is a job's process group, and 0 for other commands.
	PID      int
	TimedOut bool
	// Truncated says that output is missing. Each stream that may be cut then ends in a line that says why.
	Truncated bool
	// Unconfirmed is set by [Host.Reboot] if the link was lost before the host said that the command had started.
	Unconfirmed bool
}

func newHost(p *peer, use Use) *Host {
	if use.Lease != nil {
		lease := *use.Lease
		use.Lease = &lease
	}
	return &Host{peer: p, use: use, uncollected: map[string]bool{}}
}

// Run runs commands in order, in one round trip. They must be safe to repeat,
// since all are sent again after a drop, and should leave no process behind.
func (h *Host) Run(ctx context.Context, commands ...Command) ([]Output, error) {
	if err := checkCommands(commands...); err != nil {
		return nil, err
	}
	script := h.peer.runScript(commands...)
	var outputs []Output
	err := h.persist(ctx, func(l *link, _ *outage) error {
		reply, err := h.send(ctx, l, request{script: script})
		if err == nil {
			outputs, err = outputsOf(reply, len(commands))
		}
		return err
	})
	return outputs, err
}

// Dial opens a TCP connection from the host to address, as ssh -W does. With an
// SSHCommand, a connection that the host cannot make fails at its first Read or Write.
func (h *Host) Dial(ctx context.Context, address string) (net.Conn, error) {
	var conn net.Conn
	err := h.persist(ctx, func(l *link, _ *outage) error {
		if err := l.awaitHello(ctx); err != nil {
			return err
		}
		if l.Client() == nil {
			// This waits out an outage, as the command would not.
			_, err := h.send(ctx, l, request{leaseOptional: true})
			if err == nil {
				conn, err = h.peer.pool.dialer.Forward(ctx, h.peer.endpoint, address)
			}
			return err
		}
		opened, err := l.Client().DialContext(ctx, "tcp", address)
		var refusal *ssh.OpenChannelError
		switch {
		case err == nil:
			h.peer.pool.pin(h.peer)
			conn = &tunnel{Conn: opened, unpin: sync.OnceFunc(func() { h.peer.pool.unpin(h.peer) })}
		case errors.As(err, &refusal):
			return fmt.Errorf("the host cannot connect to %s: %w", address, err)
		default:
			if _, lost := h.send(ctx, l, request{leaseOptional: true}); lost != nil {
				return lost
			}
		}
		return err
	})
	return conn, err
}

type tunnel struct {
	net.Conn
	unpin func()
}

func (t *tunnel) Close() error {
	defer t.unpin()
	return t.Conn.Close()
}

// sendOnce makes one exchange, which also carries the peer's pending cleanup and this Host's lease.
func (h *Host) sendOnce(ctx context.Context, l *link, r request) (*wire.Reply, error) {
	p := h.peer
	if err := p.lockShell(ctx); err != nil {
		return nil, err
	}
	defer p.unlockShell()
	pending := p.pendingCleanup()
	whole := r
	whole.needs = slices.Clone(r.needs)
	if h.use.Lease != nil {
		whole.needs = append(whole.needs, leasePart)
	}
	if p.pool.options.Resumed {
		whole.needs = append(whole.needs, jobPart, resumePart)
	}
	whole.compose = func() string {
		if r.compose != nil {
			r.script = r.compose()
		}
		return sweepScript(pending) + h.withLease(r)
	}
	reply, err := l.exchange(ctx, whole)
	if err != nil {
		return nil, err
	}
	p.swept(reply, len(pending))
	if refusal, held := reply.Note("held"); held && !r.leaseOptional {
		return nil, parseRefusal(refusal)
	}
	return reply, nil
}

func (h *Host) warn(text string) {
	if h.use.OnWarning != nil {
		h.use.OnWarning(text)
	}
}

// one sends a request that has one result.
func (h *Host) one(ctx context.Context, l *link, r request) (Output, error) {
	reply, err := h.send(ctx, l, r)
	if err != nil {
		return Output{}, err
	}
	outputs, err := outputsOf(reply, 1)
	if err != nil {
		return Output{}, err
	}
	return outputs[0], nil
}

func outputsOf(reply *wire.Reply, want int) ([]Output, error) {
	results := reply.Results()
	if len(results) != want {
		return nil, fmt.Errorf("the host's shell gave %d results for %d commands", len(results), want)
	}
	outputs := make([]Output, want)
	for i, r := range results {
		outputs[i] = Output{Stdout: marked(r.Stdout), Stderr: marked(r.Stderr), Status: r.Status, Truncated: r.Stdout.Cut || r.Stderr.Cut}
	}
	return outputs, nil
}

var (
	cutRemark  = fmt.Sprintf("output cut at %d MiB", MaxOutput>>20)
	cutWarning = fmt.Sprintf("a command's output was cut at %d MiB", MaxOutput>>20)
)

func marked(s *wire.Section) string {
	if s.Cut {
		return withRemark(s.String(), cutRemark)
	}
	return s.String()
}

func withRemark(text, remark string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		return text + "\n[" + remark + "]\n"
	}
	return text + "[" + remark + "]\n"
}
