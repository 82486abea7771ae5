package login

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ssh"
)

func TestAQueueCostsNoTimeWhileItMoves(t *testing.T) {
	for _, answers := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			const logins, timeout = 10 * maxLoginsAtOnce, 3 * time.Second
			g, began := newGate(), time.Now()
			var served atomic.Int64
			atOnce(logins, func() {
				ctx, clock := startClock(t.Context(), timeout, new(moment))
				defer clock.stop()
				if !g.enter(ctx, clock) {
					return
				}
				defer g.leave()
				var answer <-chan time.Time
				if answers {
					answer = time.After(2 * time.Second)
				}
				select {
				case <-answer:
					g.answered.touch()
					served.Add(1)
				case <-ctx.Done():
				}
			})
			if took := time.Since(began); (answers && served.Load() != logins) || (!answers && took != timeout) {
				t.Errorf("a server that answers (%v) served %d in %s", answers, served.Load(), took)
			}
		})
	}
}

// A mutedConn drops what is written once it is muted.
type mutedConn struct {
	net.Conn
	muted atomic.Bool
}

func (c *mutedConn) Write(p []byte) (int, error) {
	if c.muted.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestOnlyASilentJumpHostIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		server := &mutedConn{Conn: far}
		hostKey := newKey()
		go func() {
			config := &ssh.ServerConfig{NoClientAuth: true}
			config.AddHostKey(hostKey)
			if _, _, requests, err := ssh.NewServerConn(server, config); err == nil {
				ssh.DiscardRequests(requests)
			}
		}()
		wire := newLink(detach(near))
		conn, channels, requests, err := ssh.NewClientConn(wire, "gate", &ssh.ClientConfig{HostKeyCallback: ssh.FixedHostKey(hostKey.PublicKey())})
		if err != nil {
			t.Fatal(err)
		}
		go keepAlive(context.Background(), ssh.NewClient(conn, channels, requests), wire)

		time.Sleep(time.Hour)
		if wire.closed.Load() {
			t.Error("an idle jump host was dropped")
		}
		server.muted.Store(true)
		time.Sleep(30 * time.Second)
		if !wire.closed.Load() {
			t.Error("a silent jump host was kept")
			wire.Close()
		}
	})
}
