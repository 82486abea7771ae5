package relay

import (
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// connect returns both ends of one connection through a new relay.
func connect(t *testing.T) (r *Relay, near, far net.Conn) {
	t.Helper()
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	dialled := make(chan net.Conn, 1)
	r = Start(listener, func() (net.Conn, error) {
		ours, theirs := net.Pipe()
		dialled <- theirs
		return ours, nil
	})
	t.Cleanup(r.Close)
	if near, err = net.Dial("tcp4", listener.Addr().String()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { near.Close() })
	return r, near, <-dialled
}

func pass(t *testing.T, from, to net.Conn, text string) {
	t.Helper()
	go func() { _, _ = io.WriteString(from, text) }()
	got := make([]byte, len(text))
	if _, err := io.ReadFull(to, got); err != nil || string(got) != text {
		t.Fatalf("%d bytes did not arrive intact: %v", len(text), err)
	}
}

func expectRest(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	if got, err := io.ReadAll(conn); string(got) != want || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("before the hang-up came %q (%v), want %q", got, err, want)
	}
}

func TestDelayAndCounts(t *testing.T) {
	r, near, far := connect(t)
	r.SetDelay(40 * time.Millisecond)
	start := time.Now()
	pass(t, near, far, "ping")
	pass(t, far, near, "pong")
	if took := time.Since(start); took < 40*time.Millisecond {
		t.Errorf("a round trip took only %v", took)
	}
	pass(t, near, far, strings.Repeat("0123456789", 300_000))
	if got, want := r.Traffic(), (Traffic{Connections: 1, Open: 1, Sent: 3_000_004, Received: 4, Turns: 1}); got != want {
		t.Errorf("counted %+v, want %+v", got, want)
	}
}

func TestCut(t *testing.T) {
	r, near, far := connect(t)
	r.Cut()
	expectRest(t, near, "")
	expectRest(t, far, "")
}

func TestCutAfterCountsBothDirections(t *testing.T) {
	r, near, far := connect(t)
	r.CutAfter(7)
	pass(t, far, near, "four")
	_, _ = io.WriteString(near, "abcdef")
	expectRest(t, far, "abc")
	expectRest(t, near, "")
}

func TestFreezeHoldsBytesAndHangUp(t *testing.T) {
	r, near, far := connect(t)
	r.Freeze()
	_, _ = io.WriteString(far, "last words")
	far.Close()
	_ = near.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
	if n, err := near.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a frozen link gave %d bytes, %v", n, err)
	}
	r.Thaw()
	expectRest(t, near, "last words")
}
