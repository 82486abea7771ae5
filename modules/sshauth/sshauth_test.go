package sshauth_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
	"github.com/sshplan/sshplan/testenv"
)

// blob returns the nth of some keys.
func blob(n int) string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "\x00\x00\x00\x0bssh-ed25519\x00\x00\x00\x20%032d", n))
}

// keys puts real keys in the place of K1~, K2~ and so on.
func keys(text string) string {
	for n := range 10 {
		text = strings.ReplaceAll(text, fmt.Sprint("K", n, "~"), blob(n))
	}
	return text
}

func TestOnAHost(t *testing.T) {
	fleet := testenv.System(t, testenv.Options{})

	t.Run("lifecycle through sudo", func(t *testing.T) {
		p := plantest.New(t, fleet).AsSudo()
		p.Write("two.pub", keys("# a comment\nssh-ed25519 K3~ three words here\nno-pty ssh-ed25519 K4~\n"))
		passes := p.Lifecycle(t, plantest.Lifecycle{
			Undoes: "ssh_auth.present ssh_auth.manage",
			Setup: keys(`useradd -m app; useradd -m team; echo 'exit 1' >/home/app/.profile
				install -d -o team /home/team/.ssh; printf '# kept\nssh-rsa K5~\nnot a key\nssh-ed25519 K6~ old' >/home/team/.ssh/authorized_keys
				chown team /home/team/.ssh/authorized_keys; chmod 440 /home/team/.ssh/authorized_keys`),
			SLS: keys(`
bare: {ssh_auth.present: [name: K1~, user: app, comment: one]}
whole: {ssh_auth.present: [name: 'command="echo ssh-rsa a,b" ssh-ed25519 K2~ two', user: app]}
sourced: {ssh_auth.present: [source: salt://two.pub, user: app, options: [restrict]]}
gone: {ssh_auth.absent: [name: K7~, user: app]}
central: {ssh_auth.present: [name: K1~, user: app, config: /etc/ssh/keys/%u]}
managed: {ssh_auth.manage: [user: team, ssh_keys: [ssh-ed25519 K6~ new, K8~]]}
`),
			Verify: keys(`cd /home/app/.ssh
				printf '%s\n' 'ssh-ed25519 K1~ one' 'command="echo ssh-rsa a,b" ssh-ed25519 K2~ two' 'restrict ssh-ed25519 K3~ three words here' 'no-pty ssh-ed25519 K4~' | cmp - authorized_keys
				test "$(ssh-keygen -lf authorized_keys | wc -l)" = 4
				printf '%s\n' '# kept' 'not a key' 'ssh-ed25519 K6~ new' 'ssh-ed25519 K8~' | cmp - /home/team/.ssh/authorized_keys
				test "$(stat -c %a:%U . authorized_keys /etc/ssh/keys /etc/ssh/keys/app /home/team/.ssh/* | xargs)" = '700:app 600:app 755:root 600:app 440:team'`),
			Drift: keys(`sed -i 's/ one$/ other/; s/^restrict //' /home/app/.ssh/authorized_keys
				for u in app team; do echo ssh-ed25519 K7~ >>/home/$u/.ssh/authorized_keys; done`),
			Snapshot: "cat /home/*/.ssh/*; ls -a /home/app /etc/ssh",
		})
		statetest.Changes(t, passes.Applied, map[string]string{
			"bare": keys("{'K1~': 'New'}"), "sourced": "{'sourced': 'New'}", "gone": "{}",
			"managed": keys("{'K5~': 'Key removed', 'K6~': 'Updated', 'K8~': 'New'}"),
		})
		statetest.Changes(t, passes.Mended, map[string]string{
			"bare": keys("{'K1~': 'Updated'}"), "whole": "{}", "sourced": "{'sourced': 'Updated'}", "gone": keys("{'K7~': 'Removed'}"),
		})
	})

	t.Run("files and links of others", func(t *testing.T) {
		p := plantest.New(t, fleet)
		p.Sh(`for u in file dir own locked jailed blind; do useradd -m $u; done; useradd homeless; mkdir /srv/private; echo secret >/srv/private/authorized_keys
			install -d -o file /home/file/.ssh; ln -s /srv/private/authorized_keys /home/file/.ssh; ln -s /srv/private /home/dir/.ssh
			su own -c 'cd; mkdir .ssh; : >dotfile; ln -s ../dotfile .ssh/authorized_keys'
			su blind -c 'cd; mkdir .ssh; echo a >.ssh/authorized_keys; chmod 200 .ssh/authorized_keys'
			mkdir /home/locked/.ssh; : >/home/locked/.ssh/authorized_keys; chown root: /home/jailed`)
		var sls string
		for _, user := range strings.Fields("file dir own locked jailed blind homeless ghost") {
			sls += fmt.Sprintf("%[1]s: {ssh_auth.present: [user: %[1]s, name: %s]}\n", user, blob(1))
		}
		statetest.Refused(t, p.Apply(sls+keys(`
broken: {ssh_auth.present: [user: own, name: "not base64!"]}
options: {ssh_auth.present: [user: own, name: K2~, options: [command=a b]]}
lost: {ssh_auth.present: [user: own, source: salt://lost.pub]}
`)), map[string]string{
			"file": "not followed", "dir": "not followed", "blind": "cannot read it", "homeless": "home directory", "ghost": "does not exist",
			"broken": "Invalid public ssh key", "options": "Invalid options", "lost": "not found",
		})
		got := p.Sh("cd /home; cat /srv/private/* own/dotfile; stat -c %U:%s locked/.ssh/* jailed/.ssh/*")
		if want := keys("secret\nssh-ed25519 K1~\nroot:81\njailed:81"); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	})

	t.Run("a login without root", func(t *testing.T) {
		statetest.WithoutRoot(t, fleet).Lifecycle(t, plantest.Lifecycle{
			Undoes: "ssh_auth.present",
			SLS:    keys("K1~: {ssh_auth.present: [user: ops]}"),
			Verify: keys("grep -q K1~ ~ops/.ssh/authorized_keys"),
		})
		statetest.WithoutRoot(t, fleet).Lifecycle(t, plantest.Lifecycle{
			Undoes: "ssh_auth.absent",
			SLS:    keys("K1~: {ssh_auth.absent: [user: ops]}"),
			Verify: keys("! grep -q K1~ ~ops/.ssh/authorized_keys"),
		})
	})

	t.Run("functions", func(t *testing.T) {
		statetest.Calls(t, plantest.New(t, fleet), [][]string{
			{"ssh.set_auth_key", "ops", "AAAA", "options=[no-pty, 'from=\"a,b\"']", "config=more", "'new'"},
			{"ssh.auth_keys", "ops", "more", "md5", `{'AAAA': {'enc': 'ssh-rsa', 'comment': '', 'options': ['no-pty', 'from="a,b"'], ` +
				`'fingerprint': '69:3e:9a:f8:4d:3d:fc:c7:1e:64:0e:00:5b:dc:5e:2e'}}`},
			{"ssh.rm_auth_key", "ops", "AAAA", "more", "'Key removed'"},
			{"ssh.rm_auth_key", "ops", "AAAA", "more", "'Key not present'"},
		}...)
	})

	t.Run("awkward text", func(t *testing.T) {
		p := plantest.New(t, fleet)
		p.Sh("useradd -m odd")
		accepted := statetest.ApplyAwkward(t, p, 24, "ssh_auth.present", func(i int, text string) statetest.Args {
			return statetest.Args{"name": blob(i), "user": "odd", "comment": text, "config": fmt.Sprintf("%02d/%s", i, strings.ReplaceAll(text, "%", "%%"))}
		})
		for i, text := range accepted {
			want := strings.Join(append([]string{"ssh-ed25519", blob(i)}, strings.Fields(text)...), " ")
			if got := p.Sh(fmt.Sprintf(`cd /home/odd/%02d; cat ./*; printf '<%%s>' *`, i)); got != want+"\n<"+text+">" {
				t.Errorf("with %q, got %q", text, got)
			}
		}
	})

	t.Run("with BusyBox's tools, and no runuser or getent", func(t *testing.T) {
		plantest.New(t, fleet).Lifecycle(t, plantest.Lifecycle{
			Undoes: "ssh_auth.present",
			Setup: `useradd -m small; rm /usr/sbin/runuser /usr/bin/getent
				for tool in cat chgrp chmod head id mkdir mv readlink sha256sum stat sh; do busybox ln -sf busybox /usr/bin/$tool; done`,
			SLS:    keys("K1~: {ssh_auth.present: [user: small]}"),
			Verify: keys(`grep -q K1~ ~small/.ssh/authorized_keys; test "$(stat -c %U:%a ~small/.ssh/*)" = small:600`),
			Drift:  "echo >~small/.ssh/authorized_keys",
		})
	})
}
