//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/sshplan/sshplan/testenv"
)

type upCommand struct {
	Count    int           `arg:"" help:"How many hosts. A fifth are db1, db2...; the rest web1, web2..."`
	Embedded bool          `help:"Simulate packages and reboots. Needs no root, and scales to 10,000 hosts."`
	Kind     kinds         `placeholder:"KIND,..." help:"${kinds} They are dealt round the hosts."`
	Tools    bool          `help:"Add dnf, zypper, Python, pip, needrestart and fish to Debian 12 hosts."`
	RTT      time.Duration `help:"Add this to each round trip."`
	For      time.Duration `default:"8h" help:"Take the hosts down after this long."`
}

// kinds is the value of --kind.
type kinds []testenv.Distro

const kindsHelp = "Of debian12 (the default), debian13, rocky, suse, arch and alpine, or all for these six; and fedora, ubuntu, selinux and servers."

func (k *kinds) Decode(ctx *kong.DecodeContext) error {
	var list string
	if err := ctx.Scan.PopValueInto("kinds", &list); err != nil {
		return err
	}
	distros, err := testenv.ParseDistros(list)
	*k = append(*k, distros...)
	return err
}

// Each host takes a port from the system's range for clients.
const maxHosts = 20000

func (c upCommand) Validate() error {
	switch {
	case c.Count < 1 || c.Count > maxHosts:
		return fmt.Errorf("the count must be from 1 to %d", maxHosts)
	case c.Embedded && c.Tools:
		return errors.New("--tools is for system hosts, not with --embedded")
	case c.Embedded && c.Kind != nil:
		return errors.New("--kind is for system hosts, not with --embedded")
	case c.Count < len(c.Kind):
		return fmt.Errorf("%d kinds need at least %d hosts", len(c.Kind), len(c.Kind))
	case c.RTT < 0 || c.For <= 0:
		return errors.New("--rtt and --for must be positive")
	}
	return nil
}

func (c upCommand) Run(ctx context.Context, dir folder) error {
	if _, err := os.Lstat(string(dir)); err == nil {
		return fmt.Errorf("%s exists; end that fleet with testfleet down, or choose another --dir", dir)
	}
	kind := testenv.EmbeddedHosts
	if !c.Embedded {
		kind = testenv.SystemHosts
		if err := testenv.CheckSystem(); err != nil {
			return fmt.Errorf("%w; --embedded hosts need nothing", err)
		}
	}
	server, err := startServer(ctx, dir, order{Kind: kind, Names: hostNames(c.Count), Distros: c.Kind, Tools: c.Tools, RTT: c.RTT, For: c.For})
	if err != nil {
		return err
	}
	if err := server.release(); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%d %s hosts are up. Reach them with: -i %s --ssh-config %s\n", c.Count, kind, dir.path("roster.yaml"), dir.path("ssh_config"))
	fmt.Println(dir)
	return nil
}

func hostNames(count int) []string {
	databases := min(count-1, max(1, count/5))
	var names []string
	for i := range databases {
		names = append(names, fmt.Sprintf("db%d", i+1))
	}
	for i := range count - databases {
		names = append(names, fmt.Sprintf("web%d", i+1))
	}
	return names
}

func roleOf(name string) string { return strings.TrimRight(name, "0123456789") }

// An order tells a server process what to start.
type order struct {
	Kind     testenv.Kind
	Names    []string
	Distros  []testenv.Distro
	Tools    bool
	RTT, For time.Duration
}

// A server is a process that serves hosts. It reads an order, and prints
// progress until readyLine. It ends with its input, unless that ends with releaseLine.
type server struct {
	cmd   *exec.Cmd
	input *os.File
}

const readyLine, releaseLine = "ready", "released"

func startServer(ctx context.Context, dir folder, o order) (*server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "serve", "--dir", string(dir))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Stdin, cmd.Stderr = stdin, cmd.Stdout
	if err := errors.Join(cmd.Start(), stdin.Close()); err != nil {
		return nil, err
	}
	s := &server{cmd, input}
	defer context.AfterFunc(ctx, func() { input.Close() })()
	_ = json.NewEncoder(input).Encode(o) // if it has died, its output says why
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if lines.Text() == readyLine {
			return s, nil
		}
		fmt.Fprintln(os.Stderr, lines.Text())
	}
	return nil, errors.Join(errors.New("the hosts did not start"), s.stop())
}

// release lets the server outlive this process.
func (s *server) release() error {
	_, err := fmt.Fprintln(s.input, releaseLine)
	return err
}

func (s *server) stop() error {
	s.input.Close()
	return s.cmd.Wait()
}
