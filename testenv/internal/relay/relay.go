// Package relay is a TCP port forward that can delay, cut and freeze.
package relay

import (
	"bytes"
	"errors"
	"net"
	"sync"
	"time"
)

// Traffic counts what a relay has carried.
type Traffic struct {
	Connections, Open int   // accepted so far; open now
	Sent, Received    int64 // bytes to the far end; bytes from it
	Turns             int   // how often the far end spoke after the near end
}

// A Relay accepts first and then dials, like a NAT port forward: a client of
// a dead host is connected, and then hung up on.
type Relay struct {
	listener net.Listener
	dial     func() (net.Conn, error)
	running  sync.WaitGroup

	mu         sync.Mutex
	links      map[*link]struct{}
	delay      time.Duration // one way
	thawed     chan struct{} // nil unless frozen
	cutAfter   int           // bytes until a cut; negative: none is due
	traffic    Traffic
	nearSpoken bool
	closed     bool
}

// A link is one connection through the relay.
type link struct {
	near net.Conn
	end  func()
	done chan struct{}
}

type chunk struct {
	data []byte
	due  time.Time
}

// Start relays each connection of listener to one from dial, until Close.
func Start(listener net.Listener, dial func() (net.Conn, error)) *Relay {
	r := &Relay{listener: listener, dial: dial, links: map[*link]struct{}{}, cutAfter: -1}
	r.running.Go(r.accept)
	return r
}

// Close stops listening, ends every connection and waits for them.
func (r *Relay) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.listener.Close()
	r.Cut()
	r.running.Wait()
}

// SetDelay adds rtt to each round trip.
func (r *Relay) SetDelay(rtt time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.delay = rtt / 2
}

// Cut closes the open connections, and drops what they had in flight.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for l := range r.links {
		l.end()
	}
}

// CutAfter cuts once, when n more bytes have passed in either direction. A
// negative n calls that off.
func (r *Relay) CutAfter(n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cutAfter = n
}

// Freeze holds back all bytes, hang-ups and new connections until Thaw.
func (r *Relay) Freeze() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.thawed == nil {
		r.thawed = make(chan struct{})
	}
}

// Thaw delivers what Freeze held back.
func (r *Relay) Thaw() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.thawed != nil {
		close(r.thawed)
		r.thawed = nil
	}
}

// Traffic returns the counts so far.
func (r *Relay) Traffic() Traffic {
	r.mu.Lock()
	defer r.mu.Unlock()
	traffic := r.traffic
	traffic.Open = len(r.links)
	return traffic
}

func (r *Relay) accept() {
	for {
		near, err := r.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of files, for now
			time.Sleep(50 * time.Millisecond)
		default:
			r.running.Go(func() { r.serve(near) })
		}
	}
}

func (r *Relay) serve(near net.Conn) {
	l := &link{near: near, done: make(chan struct{})}
	l.end = sync.OnceFunc(func() { close(l.done); near.Close() })
	defer r.remove(l)
	if !r.add(l) || !r.flowing(l) {
		return
	}
	far, err := r.dial()
	if err != nil {
		return
	}
	defer far.Close()
	for _, ends := range [][2]net.Conn{{near, far}, {far, near}} {
		queue := make(chan chunk, 256)
		r.running.Go(func() { r.receive(l, ends[0], queue) })
		r.running.Go(func() { r.deliver(l, ends[1], queue) })
	}
	<-l.done
}

func (r *Relay) add(l *link) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.links[l] = struct{}{}
	r.traffic.Connections++
	return !r.closed
}

func (r *Relay) remove(l *link) {
	l.end()
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.links, l)
}

// flowing waits out a freeze, and reports whether the link is still open.
func (r *Relay) flowing(l *link) bool {
	r.mu.Lock()
	thawed := r.thawed
	r.mu.Unlock()
	if thawed == nil {
		return true
	}
	select {
	case <-thawed:
		return true
	case <-l.done:
		return false
	}
}

// receive reads ahead of delivery, so that a delay costs no bandwidth.
func (r *Relay) receive(l *link, from net.Conn, queue chan<- chunk) {
	defer close(queue)
	buffer := make([]byte, 4<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		r.mu.Lock()
		next := chunk{bytes.Clone(buffer[:n]), time.Now().Add(r.delay)}
		r.mu.Unlock()
		select {
		case queue <- next:
		case <-l.done:
			return
		}
		if n == len(buffer) && n < 256<<10 { // most links never need more than the first size
			buffer = make([]byte, 4*n)
		}
	}
}

func (r *Relay) deliver(l *link, to net.Conn, queue <-chan chunk) {
	defer l.end()
	for next := range queue {
		if !l.waitUntil(next.due) || !r.flowing(l) {
			return
		}
		n, cut := r.admit(len(next.data), to != l.near)
		// If this fails, the other direction sees the hang-up, after what was sent ahead of it.
		_, _ = to.Write(next.data[:n])
		if cut {
			r.Cut()
			return
		}
	}
	r.flowing(l)
}

func (l *link) waitUntil(due time.Time) bool {
	if wait := time.Until(due); wait > 0 {
		select {
		case <-time.After(wait):
		case <-l.done:
		}
	}
	select {
	case <-l.done:
		return false
	default:
		return true
	}
}

// admit counts up to n bytes, and says how many may pass and whether a cut follows.
func (r *Relay) admit(n int, fromNear bool) (admitted int, cut bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cut = 0 <= r.cutAfter && r.cutAfter <= n; cut {
		n, r.cutAfter = r.cutAfter, -1
	} else if r.cutAfter > 0 {
		r.cutAfter -= n
	}
	if fromNear {
		r.traffic.Sent += int64(n)
	} else {
		r.traffic.Received += int64(n)
		if r.nearSpoken {
			r.traffic.Turns++
		}
	}
	r.nearSpoken = fromNear
	return n, cut
}
