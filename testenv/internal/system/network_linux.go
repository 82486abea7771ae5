package system

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// A network is a namespace with nothing but a loopback. It outlasts the host's
// reboots, and ends with this process.
type network struct{ namespace *os.File }

const threadNetwork = "/proc/thread-self/ns/net"

func newNetwork() (n network, err error) {
	err = away(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return err
		}
		if err := raiseLoopback(); err != nil {
			return err
		}
		n.namespace, err = os.Open(threadNetwork)
		return err
	})
	if err != nil {
		return n, fmt.Errorf("making a network namespace: %w", err)
	}
	return n, nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// namespacePath names the namespace for another process.
func (n network) namespacePath() string {
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), n.namespace.Fd())
}

func (n network) Dial(port int) (conn net.Conn, err error) {
	err = n.inside(func() error {
		conn, err = net.Dial("tcp4", fmt.Sprintf("127.0.0.1:%d", port))
		return err
	})
	return conn, err
}

func (n network) Listen(address string) (listener net.Listener, err error) {
	err = n.inside(func() error {
		listener, err = net.Listen("tcp", address)
		return err
	})
	return listener, err
}

// inside runs f in the namespace. A socket stays in the one where it was made.
func (n network) inside(f func() error) error {
	return away(func() error {
		if err := enter(n.namespace); err != nil {
			return err
		}
		return f()
	})
}

// enter is safe while another goroutine closes the file.
func enter(namespace *os.File) (err error) {
	raw, err := namespace.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = unix.Setns(int(fd), unix.CLONE_NEWNET) })
	return errors.Join(closed, err)
}

// away runs f on a thread that may change its network, and brings it home.
func away(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // a thread that cannot come home ends with this goroutine
		home, err := os.Open(threadNetwork)
		if err == nil {
			defer home.Close()
			err = f()
			if enter(home) == nil {
				runtime.UnlockOSThread()
			}
		}
		result <- err
	}()
	return <-result
}
