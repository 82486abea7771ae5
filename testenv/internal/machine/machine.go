// Package machine is what a fleet asks of either kind of host.
package machine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
)

// ErrOff is the answer of a machine that has no power.
var ErrOff = errors.New("the host is powered off")

// A Machine is one host, without the link to it. It starts powered off, and
// its methods may be called at once.
type Machine interface {
	// PowerOn starts it if it is off, and waits until it has finished booting.
	PowerOn() error
	// PowerOff cuts the power, and waits until its processes are gone.
	PowerOff()
	// Wipe gives a machine that is off a new disk.
	Wipe() error
	// Dial connects to a TCP port of the machine's own loopback.
	Dial(port int) (net.Conn, error)
	// Listen listens on an address of the machine's own loopback.
	Listen(address string) (net.Listener, error)
	// Sh runs a script as the machine's administrator.
	Sh(script string) (stdout string, err error)
}

// A Rack makes the machines of one fleet.
type Rack interface {
	// Add builds the image of the distro, if need be.
	Add(ctx context.Context, name, distro string) (Machine, error)
	// Close powers its machines off for good, and removes all traces of them.
	Close() error
}

// Spec is what all machines of a fleet have in common.
type Spec struct {
	Dir                    string // for their disks; the rack makes and removes it
	AuthorizedKey, HostKey []byte // in OpenSSH's public and private forms
	Tools, DemoApp         bool
	Log                    io.Writer
}

// Output runs cmd and returns its standard output; an error holds its standard
// error. Both go to files, which a background child can keep without harm.
func Output(cmd *exec.Cmd) (string, error) {
	stdout, err := Scratch()
	if err != nil {
		return "", err
	}
	defer stdout.Close()
	stderr, err := Scratch()
	if err != nil {
		return "", err
	}
	defer stderr.Close()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if err = cmd.Run(); err != nil {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(Contents(stderr)))
	}
	return Contents(stdout), err
}

// Scratch returns an open file that has no name.
func Scratch() (*os.File, error) {
	file, err := os.CreateTemp("", "testenv")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// Contents returns as much of a file as can be read.
func Contents(file *os.File) string {
	data, _ := io.ReadAll(io.NewSectionReader(file, 0, 1<<62))
	return string(data)
}
