// Package embedded runs hosts that are SSH servers in this process. Each has a
// folder of its own and runs this machine's sh. Stand-ins, first on PATH,
// simulate its packages, services and reboots. That keeps commands from the
// machine by mistake; it is no sandbox.
package embedded

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"github.com/sshplan/sshplan/testenv/internal/janitor"
	"github.com/sshplan/sshplan/testenv/internal/machine"
)

//go:embed kill.sh
var killScript string

type rack struct {
	machine.Spec
	id     string // begins the mark in the environment of each host's processes
	shared string // the stand-ins and the package repository
	owner  owner
	config *ssh.ServerConfig
	power  *os.File // a pipe, on which the stand-ins ask for reboots
	sweep  func() error

	hosts   sync.Map // by name
	closed  atomic.Bool
	running sync.WaitGroup
}

// NewRack installs what the hosts of a fleet share.
func NewRack(spec machine.Spec) (machine.Rack, error) {
	r := &rack{Spec: spec, id: rand.Text(), shared: filepath.Join(spec.Dir, ".shared")}
	var err error
	if r.owner, err = unprivileged(); err != nil {
		return nil, err
	}
	if r.config, err = serverConfig(spec); err != nil {
		return nil, err
	}
	if r.sweep, err = janitor.Start(killScript+`chmod -R u+rwX "$2"; rm -rf "$2"`, r.id+"/", spec.Dir); err != nil {
		return nil, err
	}
	if err := r.install(); err != nil {
		return nil, errors.Join(err, r.sweep())
	}
	r.running.Go(r.servePower)
	return r, nil
}

func serverConfig(spec machine.Spec) (*ssh.ServerConfig, error) {
	authorized, _, _, _, err := ssh.ParseAuthorizedKey(spec.AuthorizedKey)
	if err != nil {
		return nil, err
	}
	hostKey, err := ssh.ParsePrivateKey(spec.HostKey)
	if err != nil {
		return nil, err
	}
	config := &ssh.ServerConfig{MaxAuthTries: -1}
	config.PublicKeyCallback = func(conn ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if user := conn.User(); (user != "root" && user != "ops") || !bytes.Equal(key.Marshal(), authorized.Marshal()) {
			return nil, errors.New("unknown user or key")
		}
		return &ssh.Permissions{}, nil
	}
	config.AddHostKey(hostKey)
	return config, nil
}

func (r *rack) install() (err error) {
	files, err := sharedFiles(r.shared)
	if err != nil {
		return err
	}
	if err := self.writeTree(r.shared, files); err != nil {
		return err
	}
	if err := os.Chmod(r.Dir, 0o711); err != nil {
		return err
	}
	// A stand-in that cannot run would let the shell go on to the real program.
	probe := exec.Command("/bin/sh", "-c", `"$1" true`, "sh", filepath.Join(r.shared, "bin", "sudo"))
	probe.Dir, probe.Env = "/", []string{"PATH=" + os.Getenv("PATH"), "PLAN_TESTENV_ROOT=" + r.shared}
	r.owner.runs(probe)
	if _, err := machine.Output(probe); err != nil {
		return fmt.Errorf("the hosts' user cannot run programs in %s; choose another folder or TMPDIR: %w", r.Dir, err)
	}
	r.power, err = r.owner.openPipe(filepath.Join(r.shared, "power"))
	return err
}

func (r *rack) Add(_ context.Context, name, _ string) (machine.Machine, error) {
	h := &host{rack: r, name: name, root: filepath.Join(r.Dir, name)}
	r.hosts.Store(name, h)
	return h, nil
}

// servePower reads lines of "NAME BOOT reboot|poweroff", until an empty one.
func (r *rack) servePower() {
	for lines := bufio.NewScanner(r.power); lines.Scan() && lines.Text() != ""; {
		if words := strings.Fields(lines.Text()); len(words) == 3 {
			if h, found := r.hosts.Load(words[0]); found {
				r.running.Go(func() { h.(*host).shutDown(words[1], words[2] == "reboot") })
			}
		}
	}
}

func (r *rack) Close() error {
	r.closed.Store(true)
	for _, h := range r.hosts.Range {
		h.(*host).disconnect()
	}
	_, _ = r.power.WriteString("\n\n") // on some systems, closing a pipe does not end a read
	err := r.sweep()
	r.running.Wait()
	return errors.Join(err, r.power.Close())
}
