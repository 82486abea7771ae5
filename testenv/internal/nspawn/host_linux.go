package nspawn

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"time"

	"github.com/sshplan/sshplan/testenv/internal/image"
	"github.com/sshplan/sshplan/testenv/internal/machine"
)

const bootLimit = 3 * time.Minute // generous, for a loaded machine

type host struct {
	network
	rack       *rack
	image      image.Image
	name, disk string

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
	b, err := h.startBoot()
	if h.boot, h.failure = b, err; err != nil {
		return
	}
	go func() {
		again := b.wait()
		h.mu.Lock()
		defer h.mu.Unlock()
		defer close(b.ended)
		h.boot = nil
		switch {
		case h.stopping:
		case again:
			h.start()
		case !isClosed(b.ready):
			h.failure = fmt.Errorf("the host did not boot: %s", b.log)
		}
	}()
}

// await returns the boot that is running, or a later one, once it has got far enough.
func (h *host) await(farEnough func(*boot) bool) (*boot, error) {
	for deadline := time.Now().Add(bootLimit); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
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
	return nil, fmt.Errorf("the host did not finish booting in %v", bootLimit)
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

// Sh enters the host's namespaces, so it depends on neither the link nor sshd.
func (h *host) Sh(script string) (string, error) {
	signOfInit := "/run/systemd/private"
	if !h.image.Systemd {
		signOfInit = image.ReadyFile
	}
	b, err := h.await(func(b *boot) bool { return b.has(signOfInit) })
	if err != nil {
		return "", err
	}
	// From a file, a script has no size limit, and its own pgrep does not find it.
	file, err := machine.Scratch()
	if err != nil {
		return "", err
	}
	defer file.Close()
	if _, err := file.WriteString("exec 3<&-; umask 022; cd; " + script); err != nil {
		return "", err
	}
	// A shell is the script's parent, because nsenter stops for good when a shutdown
	// stops its child. The clock and the kernel are this machine's, and stay out of reach.
	cmd := exec.Command("setpriv", "--bounding-set=-sys_time,-sys_module,-sys_rawio",
		"nsenter", "--target", strconv.Itoa(b.init.Pid), "--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup", "--no-fork",
		"/bin/sh", "-c", "/bin/sh /proc/self/fd/3; exit")
	cmd.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "USER=root",
		"LOGNAME=root", "LC_ALL=C", "DEBIAN_FRONTEND=noninteractive"}
	cmd.ExtraFiles = []*os.File{file}
	return machine.Output(cmd)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
