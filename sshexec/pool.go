// Package sshexec runs shell commands on hosts over SSH, and loses nothing when
// a link drops. A host needs sshd and a POSIX sh.
//
// A [Pool] keeps one connection and one shell for each host. [Host.Run] is for
// commands that are safe to repeat, and [Host.RunJob] for those that must run at
// most once. docs/host-protocol.md describes what happens on the host.
package sshexec

import (
	"cmp"
	"container/list"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"sync"
	"time"

	"github.com/sshplan/sshplan/sshexec/internal/login"
)

type (
	// An Endpoint says how to reach one host.
	Endpoint = login.Endpoint
	// A Route is an Endpoint after ssh_config has had its say.
	Route = login.Route
)

// Options apply to all hosts of a Pool.
type Options struct {
	// ConfigFile is read instead of the usual ssh_config files.
	ConfigFile string
	// AcceptNewHostKeys records the keys of unknown hosts.
	AcceptNewHostKeys bool
	// Ask reads a secret from the user. Nil means that nobody can be asked.
	Ask func(prompt string) (string, error)
	// Tell, if set, shows the user what an SSHCommand wants done, such as the touch of a hardware key.
	Tell func(message string)
	// MaxIdle bounds the connections that are open but unused. Zero means 128, or an eighth of the limit on open files.
	MaxIdle int
	// Run names the piece of work, which a later process may resume. No two live
	// pools may share a name. Empty means a random one.
	Run string
	// Resumed says that an earlier process had this Run. What its shells have not
	// yet read is then kept from running, and what it left staged is removed.
	Resumed bool
}

// A Pool holds connections to hosts. It is safe for concurrent use.
type Pool struct {
	options Options
	dialer  *login.Dialer
	// instance tells this process's staged files from those of an earlier one.
	instance string
	life     context.Context
	end      context.CancelCauseFunc

	mu    sync.Mutex
	peers map[string]*peer
	idle  list.List // of *peer, the longest unused first
}

// NewPool returns an empty Pool.
func NewPool(o Options) *Pool {
	o.MaxIdle = cmp.Or(o.MaxIdle, idleLimit())
	o.Run = cmp.Or(o.Run, rand.Text())
	p := &Pool{
		options:  o,
		dialer:   login.NewDialer(login.Options{ConfigFile: o.ConfigFile, AcceptNewHostKeys: o.AcceptNewHostKeys, Ask: o.Ask, Tell: o.Tell}),
		instance: rand.Text()[:10],
		peers:    map[string]*peer{},
	}
	p.life, p.end = context.WithCancelCause(context.Background())
	return p
}

// Route says how a host would be reached, without connecting.
func (p *Pool) Route(ctx context.Context, e Endpoint) (Route, error) { return p.dialer.Route(ctx, e) }

// Use is how one user of a host wants it handled.
type Use struct {
	// Patience is how long a host that was reached may stay unreachable, counted
	// while the controller is awake. A first connection fails at once. It is also how
	// long the host keeps the Lease for a user that it no longer hears from.
	Patience time.Duration
	// Lease, if set, is taken with the first request, and again after a drop or a reboot.
	Lease *Lease
	// OnLink is told when the link is lost, and when it is back.
	OnLink func(up bool, cause error)
	// OnWarning is told what the operator should know, though no call fails for it: that
	// logind may kill this login's jobs, or that a job's output was cut. It runs on the caller's goroutine.
	OnWarning func(text string)
}

// Open returns a handle on a host, without I/O. Hosts of one Name share one
// connection, made from the first Endpoint given, and may be used at once.
func (p *Pool) Open(e Endpoint, use Use) *Host {
	p.mu.Lock()
	defer p.mu.Unlock()
	found := p.peers[e.Name]
	if found == nil {
		found = &peer{pool: p, endpoint: e, shellLock: make(chan struct{}, 1), unfenced: p.options.Resumed, staleStaged: p.options.Resumed}
		p.peers[e.Name] = found
	}
	return newHost(found, use)
}

// Close drops every connection at once. Jobs go on; calls in progress fail.
func (p *Pool) Close() error {
	p.end(errPoolClosed)
	p.mu.Lock()
	for _, peer := range p.peers {
		if l := peer.detach(); l != nil {
			l.Close(errPoolClosed)
		}
	}
	p.mu.Unlock()
	return p.dialer.Close()
}

// pin keeps a peer's connection open until unpin.
func (p *Pool) pin(peer *peer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	peer.pins++
	if peer.idleAt != nil {
		p.idle.Remove(peer.idleAt)
		peer.idleAt = nil
	}
}

func (p *Pool) unpin(peer *peer) {
	if evicted := p.rest(peer); evicted != nil {
		evicted.Close(errClosedByUs)
	}
}

// rest drops a pin, and returns the link that must go to keep within MaxIdle.
func (p *Pool) rest(unpinned *peer) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	if unpinned.pins--; unpinned.pins == 0 && unpinned.live() != nil {
		unpinned.idleAt = p.idle.PushBack(unpinned)
	}
	if p.idle.Len() <= max(0, p.options.MaxIdle) {
		return nil
	}
	oldest := p.idle.Remove(p.idle.Front()).(*peer)
	oldest.idleAt = nil
	return oldest.detach()
}

// digest names something on a host with a plain word.
func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}
