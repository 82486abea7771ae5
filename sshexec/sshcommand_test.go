package sshexec_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/sshexec"
	"github.com/sshplan/sshplan/sshexec/internal/login"
)

// A wrapper is an ssh command that notes each of its processes.
type wrapper struct{ dir string }

// throughSSH reaches the host with OpenSSH's client, which a script runs as its child.
func (r rig) throughSSH(t *testing.T, flags ...string) (rig, wrapper) {
	w := wrapper{t.TempDir()}
	// The cheapest key exchange, and none of the agent's keys.
	script := `echo $$ >>"$0/groups"; ssh -o KexAlgorithms=ecdh-sha2-nistp256,curve25519-sha256 -o IdentityAgent=none "$@"; exit`
	r.endpoint.SSHCommand = append([]string{"sh", "-c", script, w.dir}, flags...)
	return r, w
}

func (w wrapper) groups() []string {
	text, _ := os.ReadFile(filepath.Join(w.dir, "groups"))
	return strings.Fields(string(text))
}

func (w wrapper) wantAllEnded(t *testing.T) {
	t.Helper()
	for _, group := range w.groups() {
		id, _ := strconv.Atoi(group)
		expect.Eventually(t, "the end of process group "+group, func() bool { return syscall.Kill(-id, 0) != nil })
	}
}

func wantKind(t *testing.T, r rig, kind login.Kind, words string) {
	t.Helper()
	_, err := r.open(t).Run(t.Context())
	wantError[*sshexec.UnreachableError](t, err, words)
	want(t, "the kind of "+err.Error(), errorOf[*login.Error](t, err, words).Kind, kind)
}

func TestSSHCommand(t *testing.T) {
	t.Parallel()
	r, w := system(t).withLease("ann", "1").throughSSH(t)
	pool := r.pool(t)
	h := pool.Open(r.endpoint, r.use)
	t.Run("commands", func(t *testing.T) { testCommands(t, h) })
	t.Run("uploads", func(t *testing.T) { testUploads(t, h) })
	t.Run("cut", func(t *testing.T) { testCutUnderJob(t, r, h) })
	t.Run("dial", func(t *testing.T) {
		conn, err := h.Dial(t.Context(), "127.0.0.1:22")
		want(t, "error", err, nil)
		defer conn.Close()
		greeting, _ := io.ReadAll(io.LimitReader(conn, 4))
		want(t, "greeting", string(greeting), "SSH-")
		closed, err := h.Dial(t.Context(), "127.0.0.1:1")
		want(t, "error", err, nil)
		defer closed.Close()
		_, err = io.ReadAll(closed)
		wantError[*ssh.OpenChannelError](t, err, "cannot connect to 127.0.0.1:1")
	})
	t.Run("reboot", func(t *testing.T) { awaitBoot(t, h, reboot(t, h, "reboot")) })
	closeHost(t, h)
	r.wantNothingLeft(t)

	r.use.Lease = nil
	t.Run("a password on a terminal", func(t *testing.T) {
		h := withSu(t, r).open(t)
		testRandomBytes(t, h)
		closeHost(t, h)
	})
	t.Run("sudo's refusal", func(t *testing.T) {
		knows := withSudoPassword(t, r)
		want(t, "user", whoAmI(t, knows), "root root root /root")
		wantRefusal(t, r.withSudo(), "sudo_password")
	})
	t.Run("a command that kills its shell", func(t *testing.T) {
		r := r
		r.endpoint.Timeout = 7 * time.Second
		_, err := r.open(t).Run(t.Context(), sshexec.Command{Script: "kill -9 $$"})
		wantError[*sshexec.UnreachableError](t, err, "the shell ended")
	})
	pool.Close()
	w.wantAllEnded(t)
	r.until(t, "! pgrep -f 'sh -s [p]lan-'")
}

// The master is the operator's own and has no keepalives, so only the shell's pulse can show the freeze.
func TestSSHCommandThroughAMaster(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "master") // a socket's path must be short
	want(t, "error", err, nil)
	defer os.RemoveAll(dir)
	r, w := embedded(t).throughSSH(t, "-S", dir+"/socket", "-o", "ProxyCommand=false")
	master := exec.CommandContext(t.Context(), "ssh", "-F", r.fleet.SSHConfig, "-MNS", dir+"/socket", r.Name)
	want(t, "error", master.Start(), nil)
	t.Cleanup(func() { _ = master.Wait() })
	expect.Eventually(t, "the master", func() bool { _, err := os.Stat(dir + "/socket"); return err == nil })

	lost := make(chan error, 10)
	r.endpoint.Timeout = 4 * time.Second
	r.use.OnLink = func(up bool, cause error) {
		if !up {
			lost <- cause
		}
	}
	pool := r.pool(t)
	h := pool.Open(r.endpoint, r.use)
	want(t, "a command that is silent for longer than the timeout", run(t, h, "sleep 6; echo woke").Stdout, "woke\n")
	running := startJob(t, h, job("frozen", gated("$HOME/frozen")))
	r.until(t, "[ -e $HOME/frozen.log ]")
	r.Freeze()
	wantError[error](t, <-lost, "silent")
	r.Thaw()
	r.sh(t, "touch $HOME/frozen.go")
	want(t, "output", running.result(t).Stdout, "done\n")
	want(t, "log", r.sh(t, "cat $HOME/frozen.log"), "start\nend")
	pool.Close()
	w.wantAllEnded(t)
	want(t, "connections", r.Traffic().Connections, 1)
}

func TestSSHCommandFailures(t *testing.T) {
	t.Parallel()
	direct := embedded(t)
	r, w := direct.throughSSH(t)
	with := func(options ...string) rig {
		r := r
		r.endpoint.SSHOptions = append(options, r.endpoint.SSHOptions...)
		return r
	}
	unknown := with("UserKnownHostsFile=" + w.dir + "/known")
	wantKind(t, unknown, login.HostKey, "--accept-new-host-keys")
	unknown.options.Ask = func(string) (string, error) { return "", errors.New("nobody should be asked") }
	wantKind(t, unknown, login.HostKey, "SHA256:")
	unknown.options.AcceptNewHostKeys = true
	run(t, unknown.open(t), "true")

	otherKey, _ := os.ReadFile(r.fleet.KeyFile + ".pub")
	want(t, "error", os.WriteFile(w.dir+"/known", append([]byte("[127.0.0.1]:"+strconv.Itoa(r.Port)+" "), otherKey...), 0o600), nil)
	wantKind(t, unknown, login.HostKey, "the host shows SHA256:")
	wantKind(t, with("PubkeyAuthentication=no"), login.Refused, "Permission denied")
	wantKind(t, with("NoSuchOption=1"), login.Config, "nosuchoption")

	r.Freeze()
	hurried := r
	hurried.endpoint.Timeout = time.Second
	wantKind(t, hurried, login.Network, "timed out")
	r.Thaw()
	r.PowerOff()
	wantKind(t, r, login.Network, "check that the host is up")
	w.wantAllEnded(t)

	direct.endpoint.SSHCommand = []string{w.dir + "/missing"}
	wantKind(t, direct, login.Config, "cannot start the SSH command")
	direct.endpoint.SSHCommand = []string{"sh", "-c", `echo "$@"; echo your ticket has expired >&2; exit 3`}
	wantKind(t, direct, login.Refused, "your ticket has expired")
	direct.endpoint.Host = "-oProxyCommand=true"
	wantKind(t, direct, login.Config, "not a host's name")
}

func TestSSHCommandQuestions(t *testing.T) {
	t.Parallel()
	r, w := system(t).throughSSH(t)
	var mu sync.Mutex
	var asked []string
	answering := func(r rig, answers ...string) rig {
		asked = nil
		r.options.Ask = func(prompt string) (string, error) {
			mu.Lock()
			defer mu.Unlock()
			asked = append(asked, prompt)
			return answers[min(len(asked), len(answers))-1], nil
		}
		return r
	}
	threeHosts := func(r rig) {
		pool := r.pool(t)
		defer pool.Close()
		var group sync.WaitGroup
		for _, r.endpoint.Name = range []string{"a", "b", "c"} {
			h := pool.Open(r.endpoint, r.use)
			group.Go(func() {
				_, err := h.Run(t.Context())
				want(t, "error", err, nil)
			})
		}
		group.Wait()
	}
	r.options.ConfigFile = os.DevNull

	t.Run("passphrase", func(t *testing.T) {
		r := r
		key := w.dir + "/key"
		want(t, "error", exec.Command("sh", "-c", `cp "$0" "$1" && ssh-keygen -qp -a 1 -N 'open sesame' -f "$1"`, r.fleet.KeyFile, key).Run(), nil)
		r.endpoint.IdentityFiles = []string{key}
		threeHosts(answering(r, "wrong", "open sesame"))
		want(t, "prompts", strings.Join(asked, ""), "Passphrase for "+key+": Wrong passphrase. Try again for "+key+": ")
		r.endpoint.Passphrase = "open sesame"
		run(t, r.open(t), "true")
	})
	t.Run("password", func(t *testing.T) {
		r := r.asOps()
		r.sh(t, `echo 'ops: pa\ss ' | chpasswd`)
		r.configureSSHD(t, "PasswordAuthentication yes")
		r.endpoint.SSHOptions = append(r.endpoint.SSHOptions, "PubkeyAuthentication=no")
		threeHosts(answering(r, ` pa\ss `))
		want(t, "prompts", len(asked), 1)
		r.endpoint.Password = ` pa\ss `
		run(t, r.open(t), "true")
		r.endpoint.Password = "wrong"
		wantKind(t, r, login.Refused, "refused the password")
	})
	// The questions are those of ssh for a hardware key, and for a jump host.
	t.Run("touch and PIN", func(t *testing.T) {
		r := answering(r, "1234", "gate's own")
		told := make(chan string, 1)
		r.options.Tell = func(message string) { told <- message }
		r.endpoint.Password = "the host's"
		r.endpoint.SSHCommand = append([]string{"sh", "-c", `SSH_ASKPASS_PROMPT=none "$SSH_ASKPASS" 'Confirm user presence' >/dev/null
			[ "$("$SSH_ASKPASS" 'Enter PIN for key: ')" = 1234 ] && [ "$("$SSH_ASKPASS" "ann@gate's password: ")" = "gate's own" ] && exec "$@"`, "sh"}, r.endpoint.SSHCommand...)
		run(t, r.open(t), "true")
		want(t, "notice", <-told, "ssh to 127.0.0.1: Confirm user presence")
	})
	w.wantAllEnded(t)
}
