package inventory_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/crypto/ssh"

	"github.com/sshplan/sshplan/internal/cli"
	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// typing runs a command with a terminal as its input. Prompts past the given line get empty answers.
func (o operator) typing(line string, args []string) plantest.Result {
	keyboard, terminal, err := pty.Open()
	if err != nil {
		o.t.Fatal(err)
	}
	defer keyboard.Close()
	defer terminal.Close()
	must(keyboard.WriteString(line + strings.Repeat("\n", 20)))
	stdout, stderr := must(os.CreateTemp(o.Root, "")), must(os.CreateTemp(o.Root, ""))
	status := cli.Main(o.t.Context(), cli.Process{Args: o.Args(args...), Stdin: terminal, Stdout: stdout, Stderr: stderr})
	must(0, errors.Join(stdout.Close(), stderr.Close()))
	return plantest.Result{Stdout: string(must(os.ReadFile(stdout.Name()))), Stderr: string(must(os.ReadFile(stderr.Name()))), Status: status}
}

const password = "0123 s3cret"

func (o operator) wantPasswordKeptPrivate(result plantest.Result) {
	o.t.Helper()
	text, state := result.String(), os.DirFS(o.StateDir)
	must(0, fs.WalkDir(state, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text += string(must(fs.ReadFile(state, path)))
		}
		return err
	}))
	if strings.Contains(text, password) {
		o.t.Errorf("the password is in the output or the job's files:\n%s", text)
	}
}

func TestLoginsFromTheCommandLine(t *testing.T) {
	fleet := testenv.System(t, testenv.Options{})
	plantest.New(t, fleet).Sh(`echo 'ops:` + password + `' | chpasswd -c SHA256
		sed -i 's/pam_unix.so/& nodelay/' /etc/pam.d/common-auth
		printf 'ops ALL=(ALL) PASSWD: ALL\nDefaults timestamp_timeout=0\n' >/etc/sudoers.d/zz-password
		echo 'PasswordAuthentication yes' >/etc/ssh/sshd_config.d/00-test.conf; systemctl restart ssh`)
	// Each case has two hosts with these settings.
	run := func(name, settings string, test func(operator)) {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t, fleet)
			o.write("roster", "a:\nb:\nroster_defaults: {host: 127.0.0.1, port: PORT, user: ops, "+settings+"}\n")
			test(o)
		})
	}
	enters := func(o operator, result plantest.Result, user string) {
		o.t.Helper()
		o.wantUsers(result, files{"a": user, "b": user})
		o.wantPasswordKeptPrivate(result)
	}
	answersOnce := func(o operator, prompt, user string, flags ...string) {
		o.t.Helper()
		result := o.typing(password, whoami("*", flags...))
		if enters(o, result, user); strings.Count(result.Stderr, prompt) != 1 {
			o.t.Errorf("want one prompt with %q, got %v", prompt, result)
		}
	}

	run("passwords in the roster", "passwd: "+password+", sudo_user: nobody, sudo_password: "+password, func(o operator) {
		enters(o, o.Plan(whoami("*")...), "nobody")
	})
	run("a sudo password from the environment", "priv: KEY, sudo: true", func(o operator) {
		o.wantFailure(o.Plan(whoami("a")...), "--ask-sudo-password")
		o.t.Setenv("PLAN_SUDO_PASSWORD", "wrong")
		o.wantFailure(o.Plan(whoami("a")...), "refused the password")
		o.t.Setenv("PLAN_SUDO_PASSWORD", password)
		enters(o, o.Plan(whoami("*")...), "root")
	})
	run("a typed sudo password, with requiretty", "priv: KEY, sudo: true, tty: true", func(o operator) {
		o.Sh("echo 'Defaults requiretty' >/etc/sudoers.d/tty")
		defer o.Sh("rm /etc/sudoers.d/tty")
		o.wantFailure(o.Plan(whoami("*", "--ask-sudo-password")...), "needs a terminal")
		answersOnce(o, "sudo password: ", "root", "--ask-sudo-password")
	})
	run("a typed SSH password", "", func(o operator) { answersOnce(o, "SSH password of ops", "ops") })
	run("a typed passphrase", "priv: ~/locked", func(o operator) {
		key := must(ssh.ParseRawPrivateKey(must(os.ReadFile(fleet.KeyFile))))
		o.Write("locked", string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(password))))))
		answersOnce(o, "locked", "ops")
	})
	run("host keys", "priv: KEY", func(o operator) {
		shown, _, _, _, err := ssh.ParseAuthorizedKey([]byte(fleet.HostKey))
		must(0, errors.Join(err, os.RemoveAll(".ssh")))
		o.wantFailure(o.Plan(whoami("*")...), ssh.FingerprintSHA256(shown), "--accept-new-host-keys")
		enters(o, o.Plan(whoami("*", "--accept-new-host-keys")...), "ops")
		enters(o, o.Plan(whoami("*")...), "ops")

		recorded := must(ssh.NewPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public()))
		o.Write(".ssh/known_hosts", o.fill.Replace("[127.0.0.1]:PORT ")+string(ssh.MarshalAuthorizedKey(recorded)))
		o.wantFailure(o.Plan(whoami("*", "--accept-new-host-keys")...), "has changed", ssh.FingerprintSHA256(shown), ssh.FingerprintSHA256(recorded))
	})
}
