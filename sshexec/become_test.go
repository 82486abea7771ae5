package sshexec_test

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/sshexec"
)

const identity = `echo "$(id -un) $USER $LOGNAME $HOME"`

func whoAmI(t *testing.T, r rig) string {
	t.Helper()
	h := r.open(t)
	defer closeHost(t, h)
	return strings.TrimSpace(runJob(t, h, job(t.Name(), identity)).Stdout)
}

func wantRefusal(t *testing.T, r rig, words string) {
	t.Helper()
	wantError[*sshexec.UnreachableError](t, (<-startJob(t, r.open(t), job("refused", "true"))).err, words)
}

// withSu gives root a password, which su asks ops for.
func withSu(t *testing.T, r rig) rig {
	r.endpoint.User, r.endpoint.Become, r.endpoint.SudoPassword = "ops", "su", `touch /tmp/obeyed #'"`
	r.sh(t, "echo "+shell.Quote("root:"+r.endpoint.SudoPassword)+" | chpasswd")
	return r
}

func testSu(t *testing.T, r rig) {
	toService := r
	toService.endpoint.Become, toService.endpoint.SudoUser = "su", "nobody"
	want(t, "from root, without a password", strings.Fields(whoAmI(t, toService))[0], "nobody")

	r = withSu(t, r)
	want(t, "with a password", whoAmI(t, r), "root root root /root")
	r.endpoint.SudoPassword = ""
	wantRefusal(t, r, "sudo_password")
	r.endpoint.SudoPassword = "wrong"
	wantRefusal(t, r, "su refused the password")
}

func TestBecome(t *testing.T) {
	t.Parallel()
	r := system(t)
	t.Run("another program and flags", func(t *testing.T) {
		r := r.withSudo()
		r.sh(t, `printf '#!/bin/sh\necho "$@" >/tmp/words; exec sudo "$@"\n' >'/usr/bin/my sudo'; chmod +x '/usr/bin/my sudo'`)
		r.endpoint.BecomeExe, r.endpoint.BecomeFlags = []string{"my sudo"}, []string{"-H", "-Sn", "-i"}
		for _, r.endpoint.SudoPassword = range []string{"", "needless"} {
			want(t, "folder after -i", runJob(t, r.open(t), job("pwd", "pwd")).Stdout, "/root\n")
			want(t, "-n", strings.Contains(r.sh(t, "cat /tmp/words"), " -n "), r.endpoint.SudoPassword == "")
		}
	})
	t.Run("sudo su -", func(t *testing.T) {
		r := r.asOps()
		r.endpoint.Become, r.endpoint.BecomeExe = "su", []string{"sudo", "su", "-"}
		want(t, "user", whoAmI(t, r), "root root root /root")
	})
	t.Run("what only looks like a prompt", func(t *testing.T) {
		r := withSu(t, r)
		r.sh(t, `printf '#!/bin/bash\nprintf "Last login: "; until read -t 0; do sleep 0.05; done; exec sh -c "$3"\n' >/usr/bin/chatty; chmod +x /usr/bin/chatty`)
		r.endpoint.BecomeExe = []string{"chatty"}
		want(t, "the password did not run", run(t, r.open(t), "[ -e /tmp/obeyed ]").Status, 1)
	})
	t.Run("no such program", func(t *testing.T) {
		r := r.asOps()
		r.endpoint.Become = "doas"
		wantRefusal(t, r, "install doas")
		r.endpoint.Become = "pbrun"
		wantRefusal(t, r, "must be sudo, doas or su")
	})
	t.Run("PATH", func(t *testing.T) {
		const local = "/usr/local/sbin:/usr/local/bin:"
		for login, expected := range map[string]string{
			"/sbin:/bin:/usr/sbin:/usr/bin":                local + "/sbin:/bin:/usr/sbin:/usr/bin",
			"/opt/[x]:/usr/bin:/opt/y":                     "/opt/[x]:" + local + "/usr/bin:/opt/y:/usr/sbin:/sbin:/bin",
			local + "/usr/sbin:/usr/bin:/sbin:/bin":        local + "/usr/sbin:/usr/bin:/sbin:/bin",
			"/bin:/sbin:/usr/bin:/usr/sbin:/usr/local/bin": local + "/bin:/sbin:/usr/bin:/usr/sbin:/usr/local/bin",
			"/opt/x": "/opt/x:" + local + "/usr/sbin:/usr/bin:/sbin:/bin",
		} {
			r.sh(t, `echo 'Defaults secure_path="`+login+`"' >/etc/sudoers.d/path`)
			want(t, login, run(t, r.withSudo().open(t), `printf %s "$PATH"`).Stdout, expected)
		}
	})
	t.Run("su", func(t *testing.T) { testSu(t, r) })
}
