package testenv

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/sshplan/sshplan/testenv/internal/machine"
	"github.com/sshplan/sshplan/testenv/internal/relay"
)

// A Host is one member of a fleet. Its methods may be called at once.
type Host struct {
	Name    string
	Address string // always 127.0.0.1
	Port    int    // of the relay to its sshd
	Distro  Distro

	machine machine.Machine
	link    *relay.Relay

	power sync.Mutex // one change of power at a time

	mu       sync.Mutex
	forwards []*relay.Relay
	err      error
}

// Traffic counts what the link to a host has carried: Connections (so far),
// Open (now), Sent and Received (bytes to and from the host), and Turns (how
// often the host spoke after the client).
type Traffic = relay.Traffic

func newHost(ctx context.Context, rack machine.Rack, name string, distro Distro) (*Host, error) {
	m, err := rack.Add(ctx, name, string(distro))
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	link := relay.Start(listener, func() (net.Conn, error) { return m.Dial(22) })
	return &Host{Name: name, Address: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, Distro: distro, machine: m, link: link}, nil
}

// Addr returns Address and Port, joined.
func (h *Host) Addr() string { return net.JoinHostPort(h.Address, strconv.Itoa(h.Port)) }

// Sh runs a script as root, in root's home. It goes beside the link and sshd,
// so it works while they do not. The error of a script that fails holds its
// standard error, and wraps an *exec.ExitError.
func (h *Host) Sh(script string) (stdout string, err error) {
	stdout, err = h.machine.Sh(script)
	return stdout, h.wrap(err)
}

// SetDelay adds rtt to each round trip from now on.
func (h *Host) SetDelay(rtt time.Duration) { h.link.SetDelay(rtt) }

// Cut closes the open connections. New ones work.
func (h *Host) Cut() { h.link.Cut() }

// CutAfter cuts once, when that many more bytes have passed, counting both
// directions. A negative number calls the cut off.
func (h *Host) CutAfter(bytes int) { h.link.CutAfter(bytes) }

// Freeze silently holds back all traffic, of new connections too, until Thaw.
func (h *Host) Freeze() { h.link.Freeze() }

// Thaw lets traffic flow again.
func (h *Host) Thaw() { h.link.Thaw() }

// Traffic returns the link's counts so far.
func (h *Host) Traffic() Traffic { return h.link.Traffic() }

// PowerOff cuts the power. The port still accepts, and then hangs up.
func (h *Host) PowerOff() { h.switchPower(h.off) }

// PowerOn starts a host that is off, and waits until it has finished booting.
func (h *Host) PowerOn() { h.switchPower(h.machine.PowerOn) }

// Crash is PowerOff and PowerOn.
func (h *Host) Crash() { h.switchPower(h.off, h.machine.PowerOn) }

// Reset is Crash, onto a new disk.
func (h *Host) Reset() { h.switchPower(h.off, h.machine.Wipe, h.machine.PowerOn) }

// Err returns the failures of PowerOn, Crash and Reset. They also fail the test.
func (h *Host) Err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err
}

// Forward lets the host reach outside, a loopback address of this machine, at
// inside, an address on its own loopback; both are IP:PORT, and may be the
// same. That is how a host reaches a test's HTTP server, or a bastion the Addr
// of another host. Embedded hosts share this machine's loopback.
func (h *Host) Forward(inside, outside string) error {
	for _, address := range []string{inside, outside} {
		if parsed, err := netip.ParseAddrPort(address); err != nil || !parsed.Addr().IsLoopback() {
			return h.wrap(fmt.Errorf("cannot forward %q: it is not a loopback IP:PORT", address))
		}
	}
	if _, shared := h.machine.(interface{ SharesLoopback() }); shared && inside == outside {
		return nil
	}
	listener, err := h.machine.Listen(inside)
	if err != nil {
		return h.wrap(err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.forwards = append(h.forwards, relay.Start(listener, func() (net.Conn, error) { return net.Dial("tcp", outside) }))
	return nil
}

func (h *Host) off() error {
	h.machine.PowerOff()
	return nil
}

func (h *Host) switchPower(steps ...func() error) {
	h.power.Lock()
	defer h.power.Unlock()
	for _, step := range steps {
		// A host may be told to power off while it boots.
		if err := step(); err != nil && !errors.Is(err, machine.ErrOff) {
			h.mu.Lock()
			h.err = errors.Join(h.err, h.wrap(err))
			h.mu.Unlock()
			return
		}
	}
}

func (h *Host) closeLinks() {
	h.link.Close()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, forward := range h.forwards {
		forward.Close()
	}
}

func (h *Host) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", h.Name, err)
}
