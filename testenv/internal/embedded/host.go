package embedded

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/sshplan/sshplan/testenv/internal/machine"
)

// A simulated reboot lets the command that asked for it answer, and is then
// away for long enough to be noticed.
const (
	shutdownTime = 100 * time.Millisecond
	bootTime     = 300 * time.Millisecond
)

type host struct {
	rack       *rack
	name, root string

	power     sync.Mutex // held while the power changes; taken before mu
	mu        sync.Mutex
	boot      *boot // nil while off
	boots     int
	formatted bool
}

type boot struct {
	// began is in ticks of the real /proc/uptime, which the host shares.
	began    int
	id       string
	prepared bool // its files are written, which waits for its first use
	conns    map[net.Conn]struct{}
	sessions map[*os.Process]struct{}
}

// SharesLoopback tells the fleet that this machine's ports need no forwarding.
func (*host) SharesLoopback() {}

func (*host) Listen(address string) (net.Listener, error) { return net.Listen("tcp", address) }

func (h *host) PowerOn() error {
	h.power.Lock()
	defer h.power.Unlock()
	h.on()
	return nil
}

func (h *host) PowerOff() {
	h.power.Lock()
	defer h.power.Unlock()
	h.off()
}

func (h *host) Wipe() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.formatted = false
	return os.RemoveAll(h.root)
}

func (h *host) on() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.boot == nil && !h.rack.closed.Load() {
		id := make([]byte, 16)
		_, _ = rand.Read(id)
		h.boots++
		h.boot = &boot{began: max(uptimeTicks(), h.boots), id: fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])}
	}
}

// uptimeTicks is 0 where there is no /proc.
func uptimeTicks() int {
	text, _ := os.ReadFile("/proc/uptime")
	var seconds float64
	_, _ = fmt.Sscan(string(text), &seconds)
	return int(seconds * 100)
}

func (h *host) off() {
	if h.disconnect() {
		_ = exec.Command("/bin/sh", "-c", killScript, "sh", h.mark()).Run() // it reports nothing
	}
}

// disconnect ends the boot, but for its detached processes, and reports whether it may have any.
func (h *host) disconnect() (used bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	b := h.boot
	if h.boot = nil; b == nil {
		return false
	}
	for conn := range b.conns {
		conn.Close()
	}
	for session := range b.sessions {
		killGroup(session)
	}
	return b.prepared
}

// shutDown does what a stand-in asked for, unless that boot is already over.
func (h *host) shutDown(bootID string, again bool) {
	time.Sleep(shutdownTime)
	h.power.Lock()
	defer h.power.Unlock()
	h.mu.Lock()
	current := h.boot != nil && h.boot.id == bootID
	h.mu.Unlock()
	if !current {
		return
	}
	h.off()
	if again {
		time.Sleep(bootTime)
		h.on()
	}
}

// running returns the present boot, ready for commands. The caller holds h.mu.
func (h *host) running() (*boot, error) {
	b := h.boot
	if b == nil {
		return nil, machine.ErrOff
	}
	if b.prepared {
		return b, nil
	}
	if !h.formatted {
		if err := h.rack.owner.writeTree(h.root, newDisk(h.rack.DemoApp)); err != nil {
			return nil, err
		}
		h.formatted = true
	}
	err := errors.Join(os.RemoveAll(filepath.Join(h.root, "run")), os.RemoveAll(filepath.Join(h.root, "tmp")),
		h.rack.owner.writeTree(h.root, map[string]string{
			"tmp/": "", "run/systemd/system/": "", "run/boot_id": b.id + "\n",
			// Field 22 is the start time.
			"run/init_stat": fmt.Sprintf("1 (systemd) S%s %d 0 0\n", strings.Repeat(" 0", 18), b.began),
			"run/boots":     fmt.Sprintln(h.boots),
		}))
	b.prepared, b.conns, b.sessions = err == nil, map[net.Conn]struct{}{}, map[*os.Process]struct{}{}
	return b, err
}

func (h *host) Dial(int) (net.Conn, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	b, err := h.running()
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	b.conns[far] = struct{}{}
	go func() {
		h.serve(b, far)
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(b.conns, far)
	}()
	return near, nil
}

func (h *host) Sh(script string) (string, error) {
	h.power.Lock() // waits out a reboot
	h.mu.Lock()
	b, err := h.running()
	h.mu.Unlock()
	h.power.Unlock()
	if err != nil {
		return "", err
	}
	return machine.Output(h.command(b, "root", "-c", script))
}

func (h *host) mark() string { return h.rack.id + "/" + h.name + "/" }
func (h *host) home() string { return filepath.Join(h.root, "home") }

func (h *host) command(b *boot, user string, args ...string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", args...)
	cmd.Dir = h.home()
	cmd.Env = []string{
		"PATH=" + filepath.Join(h.rack.shared, "bin") + ":" + os.Getenv("PATH"),
		"HOME=" + h.home(), "TMPDIR=" + filepath.Join(h.root, "tmp"), "USER=" + user, "LOGNAME=" + user, "SHELL=/bin/sh",
		"PLAN_TESTENV_HOST=" + h.mark(), "PLAN_TESTENV_ROOT=" + h.root, "PLAN_TESTENV_BOOT=" + b.id,
		// On a desktop, logind would let an ordinary user reboot.
		"DBUS_SYSTEM_BUS_ADDRESS=unix:path=/dev/null",
	}
	h.rack.owner.runs(cmd)
	return cmd
}

// run runs a session's command, if its boot still lasts.
func (h *host) run(b *boot, cmd *exec.Cmd) error {
	h.mu.Lock()
	err := machine.ErrOff
	if h.boot == b {
		if err = cmd.Start(); err == nil {
			b.sessions[cmd.Process] = struct{}{}
		}
	}
	h.mu.Unlock()
	if err != nil {
		return err
	}
	err = cmd.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(b.sessions, cmd.Process)
	return err
}
