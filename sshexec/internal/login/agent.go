package login

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

const agentListTimeout = 10 * time.Second

// agentKeys is what an agent held when it was asked.
type agentKeys struct {
	keys []identity
	err  error
}

// An agentLink is the one connection to an agent. Its keys are listed for each login,
// as certificates expire and are replaced; logins that ask at once share a listing.
type agentLink struct {
	socket string

	mu sync.Mutex
	// listing ends with the listing in progress, or when that has taken too long. It is nil if there is none.
	listing context.Context
	held    agentKeys

	// Only the listing in progress uses these.
	client agent.Agent
	hangUp context.CancelFunc
}

func (d *Dialer) listAgent(socket string) agentKeys {
	if socket == "" {
		return agentKeys{}
	}
	l := d.agents.get(socket, func() *agentLink {
		return &agentLink{socket: socket, held: agentKeys{err: errors.New("the agent does not answer")}}
	})
	// An agent that waits for the touch of a key answers nobody else. Its last list then serves.
	<-l.startListing(d.lifetime).Done()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.held
}

func (l *agentLink) startListing(lifetime context.Context) context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listing == nil {
		var done context.CancelFunc
		l.listing, done = context.WithTimeout(lifetime, agentListTimeout)
		go func() {
			defer done()
			held := l.list(lifetime)
			l.mu.Lock()
			defer l.mu.Unlock()
			l.listing, l.held = nil, held
		}()
	}
	return l.listing
}

func (l *agentLink) list(lifetime context.Context) (held agentKeys) {
	signers, err := l.signers(lifetime)
	if err != nil {
		held.err = fmt.Errorf("the agent does not answer: %w", err)
	}
	for _, signer := range signers {
		held.keys = append(held.keys, identity{
			label:  "the agent's key " + ssh.FingerprintSHA256(signer.PublicKey())[:15],
			public: signer.PublicKey(),
			signer: func() (ssh.Signer, error) { return signer, nil },
		})
	}
	return held
}

// signers connects again if the agent has been restarted.
func (l *agentLink) signers(lifetime context.Context) ([]ssh.Signer, error) {
	if l.client != nil {
		if signers, err := l.client.Signers(); err == nil {
			return signers, nil
		}
		l.hangUp()
		l.client = nil
	}
	conn, err := new(net.Dialer).DialContext(lifetime, "unix", l.socket)
	if err != nil {
		return nil, err
	}
	lifetime, l.hangUp = context.WithCancel(lifetime)
	context.AfterFunc(lifetime, func() { conn.Close() })
	l.client = agent.NewClient(conn)
	return l.client.Signers()
}
