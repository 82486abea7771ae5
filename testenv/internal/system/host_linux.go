package system

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/sshplan/sshplan/testenv/internal/image"
	"github.com/sshplan/sshplan/testenv/internal/machine"
)

// A runner is what differs between a container and a virtual machine.
type runner interface {
	startBoot() (*boot, error)
	askedForReboot(ended *boot) bool
	sh(script string) (stdout string, err error)
}

type host struct {
	network
	rack       *rack
	image      image.Image
	name, disk string
	runner     runner
	bootLimit  time.Duration // generous, for a loaded machine

	mu       sync.Mutex
	boot     *boot // nil while off
	stopping bool
	prepared bool
	failure  error // why it is off, if it never finished booting
}

func (h *host) PowerOn() error {
	h.mu.Lock()
	if h.boot == nil && !h.rack.closed.Load() {
		h.stopping = false
		h.start()
	}
	prepare := h.rack.DemoApp && !h.prepared
	h.prepared = true
	h.mu.Unlock()
	_, err := h.await(func(b *boot) bool { return isClosed(b.ready) })
	if err == nil && prepare {
		_, err = h.Sh(h.image.StartDemoApp)
	}
	return err
}

// start boots the host, and again whenever it reboots. The caller holds h.mu.
func (h *host) start() {
	b, err := h.runner.startBoot()
	if h.boot, h.failure = b, err; err != nil {
		return
	}
	go func() {
		b.wait()
		h.mu.Lock()
		defer h.mu.Unlock()
		defer close(b.ended)
		h.boot = nil
		switch {
		case h.stopping:
		case h.runner.askedForReboot(b):
			h.start()
		case !isClosed(b.ready):
			h.failure = fmt.Errorf("the host did not boot: %s", b.log)
		}
	}()
}

// await returns the boot that is running, or a later one, once it has got far enough.
func (h *host) await(farEnough func(*boot) bool) (*boot, error) {
	for deadline := time.Now().Add(h.bootLimit); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		h.mu.Lock()
		b, failure := h.boot, h.failure
		h.mu.Unlock()
		switch {
		case failure != nil:
			return nil, failure
		case b == nil:
			return nil, machine.ErrOff
		case farEnough(b):
			return b, nil
		}
	}
	return nil, fmt.Errorf("the host did not finish booting in %v", h.bootLimit)
}

func (h *host) PowerOff() {
	h.mu.Lock()
	b := h.boot
	h.stopping = true
	h.mu.Unlock()
	if b != nil {
		b.kill()
	}
}

func (h *host) Wipe() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.prepared = false
	return os.RemoveAll(h.disk)
}

func (h *host) Sh(script string) (string, error) { return h.runner.sh(script) }

var scriptEnvironment = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "USER=root",
	"LOGNAME=root", "LC_ALL=C", "DEBIAN_FRONTEND=noninteractive"}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
