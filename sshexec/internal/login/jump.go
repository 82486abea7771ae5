package login

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	bastionProbeInterval = 5 * time.Second
	bastionSilentProbes  = 4
	bastionRefusalLife   = 2 * time.Second
)

// A bastion is the one connection to a jump host that all hosts behind it share.
type bastion struct {
	mu      sync.Mutex
	current *bastionLogin
}

// A bastionLogin's fields are set when done is closed.
type bastionLogin struct {
	done    chan struct{}
	client  *ssh.Client
	failure *Error
}

// login returns the login in progress or in use, and starts one if there is none.
// It belongs to no caller, so one that gives up does not fail the others.
func (b *bastion) login(d *Dialer, t *destination) *bastionLogin {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current != nil {
		return b.current
	}
	l := &bastionLogin{done: make(chan struct{})}
	b.current = l
	go func() {
		var wire *link
		if l.client, wire, l.failure = d.dial(d.lifetime, t); l.failure != nil {
			if l.failure.Kind == Network {
				b.forget(l)
			} else { // one refusal serves many hosts: a flood of them gets the user banned
				time.AfterFunc(bastionRefusalLife, func() { b.forget(l) })
			}
			close(l.done)
			return
		}
		close(l.done)
		keepAlive(d.lifetime, l.client, wire)
		b.forget(l)
	}()
	return l
}

func (b *bastion) forget(l *bastionLogin) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current == l {
		b.current = nil
	}
}

// keepAlive returns when the connection has ended, and ends one that has gone
// silent. Any traffic counts as life, as a reply may queue behind a download.
func keepAlive(ctx context.Context, client *ssh.Client, wire *link) {
	defer client.Close()
	ended := make(chan struct{})
	go func() {
		_ = client.Wait() // the hosts behind it report the loss
		close(ended)
	}()
	ticker := time.NewTicker(bastionProbeInterval)
	defer ticker.Stop()
	for heard, silent := int64(0), 0; silent <= bastionSilentProbes; silent++ {
		select {
		case <-ctx.Done():
			return
		case <-ended:
			return
		case <-ticker.C:
		}
		if now := wire.received.Load(); now != heard {
			heard, silent = now, 0
		} else if silent == 1 {
			go func() { _, _, _ = client.SendRequest("keepalive@openssh.com", true, nil) }()
		}
	}
}

// tunnel reaches t from its jump host, with a new login there if the last one has died.
func (d *Dialer) tunnel(ctx context.Context, t *destination) (*link, *Error) {
	b := d.bastions.get(t.jump.path(), func() *bastion { return new(bastion) })
	for try := 0; ; try++ {
		l := b.login(d, t.jump)
		select {
		case <-l.done:
		case <-ctx.Done():
			return nil, t.jump.interrupted(ctx, "the jump host did not answer")
		}
		if l.failure != nil {
			failure := *l.failure
			failure.Message = "jump host: " + failure.Message
			return nil, &failure
		}
		channel, err := l.client.DialContext(ctx, "tcp", t.address())
		var refusal *ssh.OpenChannelError
		switch {
		case err == nil:
			return newLink(detach(channel)), nil
		case ctx.Err() != nil:
			return nil, t.interrupted(ctx, "no answer through the jump host "+t.jump.address())
		case errors.As(err, &refusal) && refusal.Reason == ssh.Prohibited:
			return nil, failed(Refused, err, "the jump host %s may not forward to %s; see AllowTcpForwarding and PermitOpen in its sshd_config", t.jump, t.address())
		case refusal != nil:
			return nil, failed(Network, err, "the jump host %s cannot reach %s (%s); check the address, and that the host is up", t.jump, t.address(), printable(refusal.Message))
		}
		l.client.Close()
		b.forget(l)
		if try > 0 {
			return nil, failed(Network, err, "the connection to the jump host %s broke (%v); try again", t.jump, err)
		}
	}
}

// detach returns a connection whose Close takes effect at once. A channel's own
// waits for the jump host to agree, which a frozen one never does.
func detach(channel net.Conn) net.Conn {
	near, far := net.Pipe()
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // the connection's end reports it
		far.Close()
		channel.Close()
	}
	go relay(far, channel)
	go relay(channel, far)
	return near
}
