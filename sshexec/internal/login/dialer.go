package login

import (
	"cmp"
	"context"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// A Dialer logs in to hosts. It is safe for concurrent use.
type Dialer struct{ options Options }

// NewDialer returns a Dialer. It reads nothing until it is used.
func NewDialer(o Options) *Dialer { return &Dialer{options: o} }

// Close frees what logins share.
func (d *Dialer) Close() error { return nil }

// Route resolves an Endpoint without connecting.
func (d *Dialer) Route(_ context.Context, e Endpoint) (Route, error) {
	return Route{User: cmp.Or(e.User, os.Getenv("USER"), "root"), Host: cmp.Or(e.Host, e.Name), Port: cmp.Or(e.Port, 22), IdentityFiles: e.IdentityFiles}, nil
}

// Dial logs in. The context bounds the login only.
func (d *Dialer) Dial(ctx context.Context, e Endpoint) (*ssh.Client, error) {
	route, _ := d.Route(ctx, e)
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(e.Timeout, DefaultTimeout))
	defer cancel()
	file := filepath.Join(os.Getenv("HOME"), ".ssh", "known_hosts")
	for _, option := range e.SSHOptions {
		if name, ok := strings.CutPrefix(option, "UserKnownHostsFile="); ok {
			file = name
		}
	}
	known, err := knownhosts.NewDB(file)
	if err != nil {
		return nil, &Error{Kind: HostKey, Message: err.Error(), Err: err}
	}
	var signers []ssh.Signer
	for _, name := range route.IdentityFiles {
		data, _ := os.ReadFile(name)
		if signer, err := ssh.ParsePrivateKey(data); err == nil {
			signers = append(signers, signer)
		}
	}
	if socket, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK")); err == nil {
		defer socket.Close()
		held, _ := agent.NewClient(socket).Signers()
		signers = append(signers, held...)
	}
	address := net.JoinHostPort(route.Host, strconv.Itoa(route.Port))
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, &Error{Kind: Network, Message: err.Error(), Err: err}
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	c, channels, requests, err := ssh.NewClientConn(conn, address, &ssh.ClientConfig{
		User: route.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(signers...)},
		HostKeyCallback: known.HostKeyCallback(), HostKeyAlgorithms: known.HostKeyAlgorithms(address),
	})
	if err != nil {
		return nil, &Error{Kind: Network, Message: err.Error(), Err: err}
	}
	return ssh.NewClient(c, channels, requests), nil
}
