package system

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sshplan/sshplan/testenv/internal/machine"
)

// A boot is one run of systemd-nspawn or QEMU.
type boot struct {
	cmd     *exec.Cmd
	console *os.File
	cgroups []string

	init    *os.Process   // killing it cuts the power; set before started is closed
	started chan struct{} // the namespaces are set up
	ready   chan struct{} // its init system has finished starting
	ended   chan struct{}
	log     string // set before ended is closed
}

const joinCgroups = `set -eu
umask 022
for cgroup; do
	mkdir -p "$cgroup"
	echo $$ >"$cgroup/cgroup.procs"
done
`

// launch starts a script that boots the host, in cgroups and a mount namespace of its own.
func (h *host) launch(script string, env ...string) (*boot, error) {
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
	b.cmd = exec.Command("/bin/sh", append([]string{"-c", joinCgroups + script, "boot"}, b.cgroups...)...)
	b.cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "NAME=" + h.name, "DISK=" + h.disk,
		"LAYERS=" + strings.Join(h.image.Layers, ":"), "NETWORK=" + h.namespacePath(), fmt.Sprintf("MACHINE_ID=%x", machineID),
		"AUTHORIZED_KEY=" + string(h.rack.AuthorizedKey), "HOST_KEY=" + string(h.rack.HostKey),
		"PUBLIC_HOST_KEY=" + string(ssh.MarshalAuthorizedKey(hostKey.PublicKey())),
	}, env...)
	b.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Unshareflags: syscall.CLONE_NEWNS}
	if b.console, err = machine.Scratch(); err != nil {
		return nil, err
	}
	b.cmd.Stdout, b.cmd.Stderr = b.console, b.console
	if err := b.cmd.Start(); err != nil {
		b.console.Close()
		return nil, err
	}
	return b, nil
}

// readyWhen is for a host that sends no word when it has booted.
func (b *boot) readyWhen(booted func() bool, interval time.Duration) {
	for !booted() {
		select {
		case <-b.ended:
			return
		case <-time.After(interval):
		}
	}
	close(b.ready)
}

// wait waits for the boot to end.
func (b *boot) wait() {
	err := b.cmd.Wait()
	b.log = fmt.Sprintf("%v: %s", err, machine.Contents(b.console))
	b.console.Close()
	for _, cgroup := range b.cgroups {
		removeCgroup(cgroup)
	}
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
