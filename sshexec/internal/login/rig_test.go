package login

import (
	"cmp"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type key struct {
	private crypto.PrivateKey
	ssh.Signer
}

func keyOf(private crypto.PrivateKey) key { return key{private, must(ssh.NewSignerFromKey(private))} }

func newKey() key {
	_, private, _ := ed25519.GenerateKey(nil)
	return keyOf(private)
}

func line(public ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
}

func (k key) line() string { return line(k.PublicKey()) }

func (k key) file() string {
	return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(k.private, ""))))
}

func (k key) encrypted(passphrase string) string {
	return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(k.private, "", []byte(passphrase)))))
}

func (k key) certify(subject ssh.PublicKey, kind uint32, principal string) *ssh.Certificate {
	c := &ssh.Certificate{Key: subject, CertType: kind, ValidPrincipals: []string{principal}, ValidBefore: ssh.CertTimeInfinity}
	return must(c, c.SignCert(rand.Reader, k))
}

// A rig is a user's home folder, and a Dialer that sees nothing else of this machine.
type rig struct {
	*testing.T
	*Dialer
	host  *testenv.Host
	fleet *testenv.Fleet
	// name is the host as known_hosts spells it.
	name string
}

func newRig(t *testing.T, fleet *testenv.Fleet, o Options) *rig {
	r := &rig{T: t, Dialer: NewDialer(o), fleet: fleet, host: fleet.Hosts[0]}
	t.Cleanup(func() { r.Close() })
	r.local.Home, r.local.SystemDir = t.TempDir(), t.TempDir()
	r.name = fmt.Sprintf("[127.0.0.1]:%d", r.host.Port)
	r.write("known_hosts", r.name+" "+fleet.HostKey+"\n")
	return r
}

func TestMain(m *testing.M) {
	os.Unsetenv("SSH_AUTH_SOCK")
	os.Exit(m.Run())
}

// write puts a file in ~/.ssh, and returns its path.
func (r *rig) write(name, text string) string {
	path := r.path(name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		r.Fatal(err)
	}
	return path
}

func (r *rig) path(name string) string { return filepath.Join(r.local.Home, ".ssh", name) }

// as returns an endpoint with no key; root returns one that works.
func (r *rig) as(user string, options ...string) Endpoint {
	return Endpoint{Name: "web1", Host: r.host.Address, Port: r.host.Port, User: user, SSHOptions: options, Timeout: time.Minute}
}

func (r *rig) root(options ...string) Endpoint {
	e := r.as("root", options...)
	e.IdentityFiles = []string{r.fleet.KeyFile}
	return e
}

func (r *rig) agent(keys ...key) (option string) {
	ring := agent.NewKeyring()
	for _, k := range keys {
		must(0, ring.Add(agent.AddedKey{PrivateKey: k.private}))
	}
	option, _ = r.serveAgent(ring, 1)
	return option
}

// serveAgent takes only so many connections: one more would hang, and fail the test.
func (r *rig) serveAgent(ring agent.Agent, count int) (option string, accepted <-chan net.Conn) {
	dir := must(os.MkdirTemp("", "agent")) // a socket's path must be short
	listener := must(net.Listen("unix", filepath.Join(dir, "socket")))
	r.Cleanup(func() {
		listener.Close()
		os.RemoveAll(dir)
	})
	conns := make(chan net.Conn, count)
	go func() {
		for range count {
			if conn, err := listener.Accept(); err == nil {
				conns <- conn
				_ = agent.ServeAgent(ring, conn)
			}
		}
	}()
	return "IdentityAgent=" + listener.Addr().String(), conns
}

// enters logs in, and checks that a command runs as that user.
func (r *rig) enters(e Endpoint) {
	r.Helper()
	client, err := r.Dial(r.Context(), e)
	if err != nil {
		r.Errorf("%+v: %v", e, err)
		return
	}
	defer client.Close()
	session, err := client.NewSession()
	if err != nil {
		r.Error(err)
		return
	}
	if output, err := session.Output("id -un"); err != nil || strings.TrimSpace(string(output)) != client.User() {
		r.Errorf("logged in as %q, %v; want %s", output, err, client.User())
	}
}

func (r *rig) fails(e Endpoint, kind Kind, phrases ...string) {
	r.Helper()
	client, err := r.Dial(r.Context(), e)
	var failure *Error
	if !errors.As(err, &failure) {
		client.Close()
		r.Fatalf("%+v: got %v, want a failure", e, err)
	}
	r.Log(failure)
	if failure.Kind != kind {
		r.Errorf("the kind is %d, want %d", failure.Kind, kind)
	}
	for _, phrase := range phrases {
		if !strings.Contains(failure.Error(), phrase) {
			r.Errorf("the message lacks %q", phrase)
		}
	}
}

func sh(t testing.TB, h *testenv.Host, script string) string {
	t.Helper()
	output, err := h.Sh("set -e\n" + script)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func put(path, text string) string {
	return "printf '%s\\n' " + shell.Quote(text) + " >" + path + "\n"
}

// configureSSHD restarts sshd with more settings. Its unit is active only once it listens.
func configureSSHD(t testing.TB, h *testenv.Host, settings string) {
	sh(t, h, put("/etc/ssh/sshd_config.d/00-test.conf", settings)+"systemctl reset-failed ssh; systemctl restart ssh")
}
