package sshexec_test

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/sshexec"
	"github.com/sshplan/sshplan/testenv"
)

func TestLoginShellsAndNoise(t *testing.T) {
	t.Parallel()
	r := rigOf(testenv.System(t, testenv.Options{Tools: true}), 0)
	works := func(t *testing.T, r rig) {
		h := r.open(t)
		want(t, "job", runJob(t, h, job("id", "echo '!\\\\'x")).Stdout[0], '!')
		want(t, "command", run(t, h, "printf ok"), sshexec.Output{Stdout: "ok"})
		if _, err := h.Upload(t.Context(), uploadOf(randomBytes(1<<20), "")); err != nil {
			t.Error(err)
		}
		if _, err := h.Boot(t.Context()); err != nil {
			t.Error(err)
		}
		closeHost(t, h)
	}
	t.Run("noise", func(t *testing.T) {
		r.sh(t, `sed -i '1i printf noise; date +%N >\&2' /root/.bashrc /home/ops/.bashrc; echo 127.0.0.1 localhost >/etc/hosts`)
		works(t, r)
		works(t, r.withSudo())
	})
	t.Run("locale and PATH", func(t *testing.T) {
		r.sh(t, `printf 'LANGUAGE=de\nLC_ALL=de_DE.UTF-8\n' >>/etc/environment`)
		h := r.asOps().open(t)
		const script = `echo "$LC_ALL ${LANGUAGE-unset} $PLAN_LC_ALL $PLAN_LANGUAGE"; command -v shutdown`
		const expected = "C unset de_DE.UTF-8 de\n/usr/sbin/shutdown\n"
		want(t, "command", run(t, h, script).Stdout, expected)
		want(t, "job", runJob(t, h, job("locale", script)).Stdout, expected)
		closeHost(t, h)
	})
	for _, name := range []string{"tcsh", "fish"} {
		t.Run(name, func(t *testing.T) {
			r.sh(t, "usermod -s $(command -v "+name+") ops")
			works(t, r.asOps())
			bySu, _ := withSu(t, r).throughSSH(t)
			works(t, bySu)
			r := withSudoPassword(t, r)
			r.endpoint.SudoUser, r.endpoint.TTY = "root", name == "fish"
			works(t, r)
		})
	}
	t.Run("one session", func(t *testing.T) {
		r.sh(t, "sed -i 1d /root/.bashrc")
		r.configureSSHD(t, "MaxSessions 1")
		works(t, r)
	})
	t.Run("the first request, with and without AcceptEnv", func(t *testing.T) {
		const script = `echo x >>first; echo "${plan_early-late} $(cat first; rm first; grep -c LC_PLAN /proc/$$/environ)"`
		want(t, "with", run(t, r.open(t), script).Stdout, "1 x\n0\n")
		r.sh(t, "sed -i /AcceptEnv/d /etc/ssh/sshd_config; systemctl restart ssh")
		h := r.open(t)
		want(t, "without", run(t, h, script).Stdout, "late x\n0\n")
		want(t, "the next request", run(t, h, "cat first").Status, 1)
	})
	t.Run("start-up files hang", func(t *testing.T) {
		r := r
		r.sh(t, "sed -i '1i sleep 60' /root/.bashrc")
		r.endpoint.Timeout = 3 * time.Second
		_, err := r.open(t).Run(t.Context())
		wantError[*sshexec.UnreachableError](t, err, "3s")
	})
	r.wantNothingLeft(t)
}

func TestDropbear(t *testing.T) {
	t.Parallel()
	r := system(t).withLease("ann", "1")
	r.sh(t, `systemctl stop ssh; dropbearconvert openssh dropbear /etc/ssh/ssh_host_ed25519_key /etc/dropbear.key
		systemd-run -q dropbear -F -r /etc/dropbear.key -p 22`)
	r.until(t, "ss -ltn | grep -q ':22 '")
	h := r.open(t)
	testCutUnderJob(t, r, h)
	testUploads(t, h)
	closeHost(t, h)
	r.wantNothingLeft(t)
}

func TestSudo(t *testing.T) {
	t.Parallel()
	r := system(t).withSudo()
	whoami := func(t *testing.T, r rig) string {
		return strings.TrimSpace(runJob(t, r.open(t), job(t.Name(), "id -un")).Stdout)
	}
	refused := func(t *testing.T, r rig, words string) {
		err := (<-startJob(t, r.open(t), job("refused", "true"))).err
		wantError[*sshexec.UnreachableError](t, err, words)
	}
	t.Run("another user", func(t *testing.T) {
		r := r
		r.endpoint.SudoUser = "nobody"
		want(t, "user", whoami(t, r), "nobody")
		r.endpoint.SudoUser = "x'; id"
		refused(t, r, "not a user name")
	})
	t.Run("needless password", func(t *testing.T) {
		r := r
		r.endpoint.SudoPassword = "touch /root/obeyed"
		want(t, "user", whoami(t, r), "root")
		r.sh(t, "[ ! -e /root/obeyed ]")
	})
	t.Run("requiretty", func(t *testing.T) {
		r := r
		r.sh(t, "echo 'Defaults requiretty' >/etc/sudoers.d/tty")
		defer r.sh(t, "rm /etc/sudoers.d/tty")
		refused(t, r, "tty: true")
		r.endpoint.TTY = true
		want(t, "user", whoami(t, r), "root")
	})
	t.Run("password", func(t *testing.T) {
		knows := withSudoPassword(t, r)
		refused(t, r, "sudo_password")
		h := knows.open(t)
		want(t, "the password is in no process list", strings.Contains(run(t, h, "ps -A e -ww").Stdout, "pa$$"), false)
		knows.endpoint.SudoPassword = "wrong"
		refused(t, knows, "refused the password")
	})
}

func TestDialFromTheHost(t *testing.T) {
	t.Parallel()
	r := system(t)
	h := r.open(t)
	conn, err := h.Dial(t.Context(), "127.0.0.1:22")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	greeting, _ := io.ReadAll(io.LimitReader(conn, 4))
	want(t, "greeting", string(greeting), "SSH-")
	_, err = h.Dial(t.Context(), net.JoinHostPort("127.0.0.1", "1"))
	wantError[error](t, err, "cannot connect to 127.0.0.1:1")
}
