package nspawn

import (
	"crypto/rand"
	_ "embed"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sshplan/sshplan/testenv/internal/image"
	"github.com/sshplan/sshplan/testenv/internal/machine"
)

//go:embed boot.sh
var bootScript string

// rebootStatus is how systemd-nspawn, with --keep-unit, asks to be run again.
const rebootStatus = 133

// A boot is one run of systemd-nspawn.
type boot struct {
	cmd     *exec.Cmd
	console *os.File
	notices net.PacketConn
	cgroups []string

	init    *os.Process   // set before started is closed
	started chan struct{} // the namespaces are set up
	ready   chan struct{} // its init system has finished starting
	ended   chan struct{}
	log     string // set before ended is closed
}

func (h *host) startBoot() (*boot, error) {
	b := &boot{started: make(chan struct{}), ready: make(chan struct{}), ended: make(chan struct{})}
	id := rand.Text()[:10]
	for _, parent := range h.rack.cgroups {
		b.cgroups = append(b.cgroups, filepath.Join(parent, h.name+"-"+id))
	}
	hostKey, err := ssh.ParsePrivateKey(h.rack.HostKey)
	if err != nil {
		return nil, err
	}
	machineID := make([]byte, 16)
	_, _ = rand.Read(machineID)
	socket := "@plan-testenv-" + id
	b.cmd = exec.Command("/bin/sh", append([]string{"-c", bootScript, "boot"}, b.cgroups...)...)
	b.cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "NOTIFY_SOCKET=" + socket, "NAME=" + h.name, "DISK=" + h.disk,
		"LAYERS=" + strings.Join(h.image.Layers, ":"), "NETWORK=" + h.namespacePath(), fmt.Sprintf("MACHINE_ID=%x", machineID),
		"AUTHORIZED_KEY=" + string(h.rack.AuthorizedKey), "HOST_KEY=" + string(h.rack.HostKey),
		"PUBLIC_HOST_KEY=" + string(ssh.MarshalAuthorizedKey(hostKey.PublicKey())),
	}
	if h.image.UnifiedCgroups {
		b.cmd.Env = append(b.cmd.Env, "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1")
	}
	b.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Unshareflags: syscall.CLONE_NEWNS}
	if b.console, err = machine.Scratch(); err != nil {
		return nil, err
	}
	b.cmd.Stdout, b.cmd.Stderr = b.console, b.console
	if b.notices, err = net.ListenPacket("unixgram", socket); err != nil {
		b.console.Close()
		return nil, err
	}
	if err := b.cmd.Start(); err != nil {
		b.console.Close()
		b.notices.Close()
		return nil, err
	}
	go b.listen()
	if !h.image.Systemd {
		go b.watchForReadyFile()
	}
	return b, nil
}

// has reports whether the running host has a file.
func (b *boot) has(path string) bool {
	if !isClosed(b.started) {
		return false
	}
	_, err := os.Stat(fmt.Sprintf("/proc/%d/root%s", b.init.Pid, path))
	return err == nil
}

func (b *boot) watchForReadyFile() {
	for !b.has(image.ReadyFile) {
		select {
		case <-b.ended:
			return
		case <-time.After(20 * time.Millisecond):
		}
	}
	close(b.ready)
}

// listen follows systemd-nspawn's sd_notify messages.
func (b *boot) listen() {
	ready := sync.OnceFunc(func() { close(b.ready) })
	buffer := make([]byte, 4096)
	for {
		n, _, err := b.notices.ReadFrom(buffer)
		if err != nil {
			return
		}
		for line := range strings.SplitSeq(string(buffer[:n]), "\n") {
			if line == "READY=1" {
				ready()
			}
			if text, found := strings.CutPrefix(line, "X_NSPAWN_LEADER_PID="); found && b.init == nil {
				if pid, err := strconv.Atoi(text); err == nil && pid > 1 {
					b.init, _ = os.FindProcess(pid) // never fails on Unix
					close(b.started)
				}
			}
		}
	}
}

// wait waits for the boot to end, and reports whether the host asked for another.
func (b *boot) wait() (again bool) {
	err := b.cmd.Wait()
	b.log = fmt.Sprintf("%v: %s", err, machine.Contents(b.console))
	b.console.Close()
	b.notices.Close()
	for _, cgroup := range b.cgroups {
		removeCgroup(cgroup)
	}
	return b.cmd.ProcessState.ExitCode() == rebootStatus
}

// kill ends the host's first process, and with it all the others.
func (b *boot) kill() {
	select {
	case <-b.started:
		_ = b.init.Kill() // it may have ended already
	case <-b.ended:
	}
	<-b.ended
}

// removeCgroup leaves what is still busy to the rack's sweep.
func removeCgroup(root string) {
	var dirs []string
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return nil
	})
	for _, dir := range slices.Backward(dirs) {
		_ = syscall.Rmdir(dir)
	}
}
