package login

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sshplan/sshplan/sshexec/internal/sshconfig"
)

const maxHeard = 1024

// A link carries one SSH connection, and keeps what is needed to say why it failed.
type link struct {
	net.Conn
	// The library reads the server's greeting a byte at a time; larger reads bypass this buffer.
	reader   *bufio.Reader
	received atomic.Int64
	// broken is set when the other side ends the connection.
	broken, closed atomic.Bool
	greeting       excerpt
	// complaints is the standard error of a ProxyCommand.
	complaints *excerpt
}

func newLink(conn net.Conn) *link {
	return &link{Conn: conn, reader: bufio.NewReaderSize(conn, 256), complaints: new(excerpt)}
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.reader.Read(p)
	if l.received.Add(int64(n))-int64(n) < maxHeard {
		_, _ = l.greeting.Write(p[:n])
	}
	return n, l.note(err)
}

func (l *link) Write(p []byte) (int, error) {
	n, err := l.Conn.Write(p)
	return n, l.note(err)
}

func (l *link) note(err error) error {
	if err != nil && !l.closed.Load() {
		l.broken.Store(true)
	}
	return err
}

func (l *link) Close() error {
	l.closed.Store(true)
	return l.Conn.Close()
}

func (l *link) greeted() bool { return strings.Contains("\n"+l.greeting.String(), "\nSSH-") }

// turnedAway reports whether sshd said that it has too many logins in progress.
func (l *link) turnedAway() bool {
	said := l.greeting.String()
	return strings.HasPrefix(said, "Exceeded MaxStartups") || strings.HasPrefix(said, "Not allowed at this time")
}

// An excerpt keeps the start of what is written to it.
type excerpt struct {
	mu   sync.Mutex
	data []byte
}

func (e *excerpt) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.data = append(e.data, p[:min(len(p), maxHeard-len(e.data))]...)
	return len(p), nil
}

func (e *excerpt) String() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return string(e.data)
}

func (d *Dialer) connect(ctx context.Context, t *destination) (*link, *Error) {
	switch {
	case t.jump != nil:
		return d.tunnel(ctx, t)
	case t.ProxyCommand != "":
		return d.startProxy(t)
	}
	dialer := net.Dialer{Timeout: t.ConnectTimeout}
	if t.BindAddress != "" {
		local, err := net.ResolveTCPAddr(t.Network, net.JoinHostPort(t.BindAddress, "0"))
		if err != nil {
			return nil, failed(Config, err, "SSH configuration: BindAddress: %v", err)
		}
		dialer.LocalAddr = local
	}
	conn, err := dialer.DialContext(ctx, t.Network, t.address())
	if err != nil {
		return nil, t.explainDial(ctx, err)
	}
	return newLink(conn), nil
}

func (d *Dialer) startProxy(t *destination) (*link, *Error) {
	script := t.ProxyCommand
	if runtime.GOOS != "windows" {
		// The terminal sends Ctrl-C to the command too, which must not cut work that is being finished.
		script = "trap '' INT; exec " + script
	}
	ctx, kill := context.WithCancel(d.lifetime)
	near, far := net.Pipe()
	l := newLink(closeHook{near, kill})
	command := sshconfig.ShellCommand(ctx, script)
	command.Stdout, command.Stderr, command.WaitDelay = far, l.complaints, time.Second
	stdin, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		l.Close()
		return nil, cmp.Or(outOfFiles(err), failed(Config, err, "cannot start the ProxyCommand for %s: %v", t.address(), err))
	}
	go func() {
		_, _ = io.Copy(stdin, far)
		stdin.Close()
		// Only the command's end breaks the link, so that its last words have arrived by then.
		_, _ = io.Copy(io.Discard, far)
	}()
	go func() {
		_ = command.Wait() // the connection's end reports it
		far.Close()
	}()
	return l, nil
}

type closeHook struct {
	net.Conn
	after func()
}

func (c closeHook) Close() error {
	defer c.after()
	return c.Conn.Close()
}
