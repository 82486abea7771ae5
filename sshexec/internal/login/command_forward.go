package login

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// Forward connects from the host to address, with -W of the Endpoint's SSHCommand.
// ssh gives no sign of success, so a failure shows at the first Read or Write.
func (d *Dialer) Forward(ctx context.Context, e Endpoint, address string) (net.Conn, error) {
	c, failure := d.startCommand(e, d.guessDestination(ctx, e), []string{"-W", address})
	if failure != nil {
		return nil, failure
	}
	f := &forward{command: c, address: address}
	go func() {
		select {
		case failure := <-c.refused:
			f.refusal.Store(failure)
			c.Close()
		case <-c.Exited():
		}
	}()
	return f, nil
}

type forward struct {
	*command
	address string
	refusal atomic.Pointer[Error]
}

func (f *forward) Read(data []byte) (int, error) {
	n, err := f.Process.Read(data)
	return n, f.explain(err)
}

func (f *forward) Write(data []byte) (int, error) {
	n, err := f.Process.Write(data)
	return n, f.explain(err)
}

var openFailure = regexp.MustCompile(`open failed: (.*)|Session open refused by peer`)

// explain keeps a broken link from passing for the end of the data.
func (f *forward) explain(err error) error {
	if err == nil {
		return nil
	}
	if failure := f.refusal.Load(); failure != nil {
		return failure
	}
	// After the end of the data ssh lives on, until its input ends too.
	select {
	case <-f.Exited():
	case <-time.After(time.Second):
		return err
	}
	if found := openFailure.FindStringSubmatch(f.Said()); found != nil {
		refusal := &ssh.OpenChannelError{Reason: ssh.ConnectionFailed, Message: printable(found[0])}
		if strings.Contains(found[0], "prohibited") {
			refusal.Reason = ssh.Prohibited
		}
		return fmt.Errorf("the host cannot connect to %s: %w", f.address, refusal)
	}
	if f.Wait() > 0 {
		return f.explainExit("")
	}
	return err
}

func (f *forward) Close() error {
	f.stopAnswering()
	return f.Process.Close()
}

func (f *forward) LocalAddr() net.Addr  { return &net.TCPAddr{} }
func (f *forward) RemoteAddr() net.Addr { return &net.TCPAddr{} }

// Like a channel of the built-in client, it has no deadlines.
func (*forward) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*forward) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*forward) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
