package user_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
	"github.com/sshplan/sshplan/testenv"
)

const accounts = `
staffers: {group.present: [gid: 2500]}
deploy:
  user.present:
    - uid: 2100
    - gid: staffers
    - groups: [sudo, staffers]
    - optional_groups: [adm, ghosts]
    - home: /srv/deep/deploy
    - shell: /bin/bash
    - fullname: Deploy Robot
    - roomnumber: 007
    - other: a,b
    - password: $6$salt$hash
    - date: 19000
    - mindays: 0
    - maxdays: 90
    - expire: 30000
    - require: [group: staffers]
daemonic: {user.present: [system: true, createhome: false, usergroup: false]}
plain: {user.present: [password: "s3cret: $x", hash_password: true, password_lock: true]}
solo: {user.present: [gid: staffers, groups: [staffers], require: [group: staffers]]}
open: {user.present: [empty_password: true]}
leaver: {user.absent: [purge: true]}
`

func TestOnAHost(t *testing.T) {
	fleet := testenv.System(t, testenv.Options{})

	t.Run("no secret is in the process list, or left behind", func(t *testing.T) { testNoSecretOnTheHost(t, fleet) })

	t.Run("lifecycle through sudo", func(t *testing.T) {
		p := plantest.New(t, fleet).AsSudo()
		passes := p.Lifecycle(t, plantest.Lifecycle{
			Setup: "useradd -m leaver",
			SLS:   accounts,
			Verify: `test "$(getent passwd deploy)" = 'deploy:x:2100:2500:Deploy Robot,007,,,a,b:/srv/deep/deploy:/bin/bash'
				test "$(id -Gn solo)" = staffers; test -z "$(grep solo /etc/group)"
				test "$(id -Gn deploy)" = 'staffers adm sudo'
				test "$(getent shadow deploy)" = 'deploy:$6$salt$hash:19000:0:90:7::30000:'
				test "$(stat -c %U:%G /srv/deep /srv/deep/deploy | xargs)" = 'root:root deploy:staffers'
				test "$(id -u daemonic)" -lt 1000; test "$(id -gn daemonic)" = users; test ! -e /home/daemonic
				hash=$(getent shadow plain | cut -d: -f2)
				test "$hash" = "!$(perl -e 'print crypt $ARGV[0], $ARGV[1]' 's3cret: $x' "${hash#!}")"
				getent shadow open | grep -q '^open::'; test -d /home/open
				test -z "$(getent passwd leaver)"; test ! -e /home/leaver`,
			Drift: `usermod -s /bin/sh -c Other -G video,adm -p other -e 2040-01-01 deploy; rm -r /srv/deep /home/open
				echo plain:wrong | chpasswd; useradd -m leaver`,
			Snapshot: "cat /etc/passwd /etc/group /etc/shadow; ls /home /srv",
		})
		statetest.Changes(t, passes.Applied, map[string]string{
			"deploy": "{'gid': 2500, 'groups': ['adm', 'staffers', 'sudo'], 'home': '/srv/deep/deploy', 'name': 'deploy', 'passwd': 'x', 'shell': '/bin/bash', 'uid': 2100, " +
				"'fullname': 'Deploy Robot', 'roomnumber': '007', 'workphone': '', 'homephone': '', 'other': 'a,b', " +
				"'password': 'XXX-REDACTED-XXX', 'date': 19000, 'maxdays': 90, 'expire': 30000}",
			"leaver": "{'leaver group': 'removed', 'leaver': 'removed'}",
		})
		statetest.Changes(t, passes.Mended, map[string]string{
			"deploy": "{'groups': ['adm', 'staffers', 'sudo'], 'shell': '/bin/bash', 'fullname': 'Deploy Robot', 'roomnumber': '007', 'other': 'a,b', " +
				"'passwd': 'XXX-REDACTED-XXX', 'lstchg': 19000, 'expire': 30000}",
			"plain": "{'passwd': 'XXX-REDACTED-XXX'}",
			"open":  "{'home': '/home/open'}",
		})
		if all := fmt.Sprint(passes); strings.Contains(all, "s3cret") || strings.Contains(all, "$6$") {
			t.Errorf("a result holds a password: %s", all)
		}
	})

	t.Run("what is not asked for stays", func(t *testing.T) {
		p := plantest.New(t, fleet)
		p.Sh(`for u in u1 u2 u3 u4 u5; do useradd -m -G video -c 'Name,Room' $u; done; echo u3:mine | chpasswd; echo u4:same | chpasswd`)
		states := p.Apply(`
u1: {user.present: [shell: /bin/sh, optional_groups: [ghosts], password_lock: false]}
u2: {user.present: [groups: [adm], remove_groups: false, workphone: 5]}
u3: {user.present: [password: other, enforce_password: false]}
u4: {user.present: [password: same, hash_password: true]}
u5: {user.present: [groups: [], uid: 3000, gid: 100, allow_uid_change: true, allow_gid_change: true]}
`)
		statetest.Changes(t, states, map[string]string{
			"u1": "{}", "u3": "{}", "u4": "{}",
			"u2": "{'groups': ['adm', 'u2', 'video'], 'workphone': '5'}",
			"u5": "{'gid': 100, 'groups': ['users'], 'uid': 3000}",
		})
		if failed := states.Failed(); len(failed) > 0 {
			t.Error(states)
		}
	})

	t.Run("refusals", func(t *testing.T) {
		p := plantest.New(t, fleet)
		p.Sh("useradd -m fixed")
		before := p.Sh("cat /etc/passwd /etc/shadow")
		statetest.Refused(t, p.Apply(`
uid: {user.present: [name: fixed, uid: 4000, shell: /bin/bash]}
gid: {user.present: [name: fixed, gid: users]}
taken: {user.present: [uid: 0]}
groups: {user.present: [groups: [ghosts, adm]]}
comma: {user.present: [fullname: "a,b"]}
injected: {user.present: [name: fixed, password: "x\nroot:y"]}
number: {user.present: [name: "0"]}
root: user.absent
`), map[string]string{
			"uid": "allow_uid_change", "gid": "allow_gid_change", "taken": "not unique", "groups": "not present: ghosts",
			"comma": "Unsupported char ','", "injected": "line break", "number": "not a valid user name", "root": "currently used",
		})
		if after := p.Sh("cat /etc/passwd /etc/shadow"); after != before {
			t.Errorf("the accounts changed:\n%s", after)
		}
	})

	t.Run("a login without root", func(t *testing.T) {
		statetest.Refused(t, statetest.WithoutRoot(t, fleet).Apply("ops: {user.present: [password: x]}\nnew: user.present"),
			map[string]string{"ops": "needs root", "new": "Permission denied"})
	})

	t.Run("groups of a directory count, and stay", func(t *testing.T) {
		p := plantest.New(t, fleet)
		p.Sh(`useradd -m -u 4100 roaming; mv /usr/bin/getent /usr/bin/getent.real; cat >/usr/bin/getent <<'END'
#!/bin/sh
case $* in
initgroups*) echo 'roaming               90001';;
group*) getent.real "$@"; echo 'domain users:*:90001:';;
*) getent.real "$@";;
esac
END
chmod 755 /usr/bin/getent`)
		defer p.Sh("mv /usr/bin/getent.real /usr/bin/getent")
		states := p.Apply("has: {user.present: [name: roaming, groups: [domain users]]}\nmore: {user.present: [name: roaming, groups: [adm]]}")
		statetest.Changes(t, states, map[string]string{"has": "{}", "more": "{'groups': ['adm', 'domain users', 'roaming']}"})
		if len(states.Failed()) > 0 {
			t.Error(states)
		}
	})

	t.Run("functions", func(t *testing.T) {
		statetest.Calls(t, plantest.New(t, fleet), [][]string{
			{"user.add", "fn", "5000", "users", "True"},
			{"user.chgroups", "fn", "adm,video", "True"},
			{"user.chshell", "fn", "/bin/bash", "True"},
			{"user.list_groups", "fn", "['adm', 'users', 'video']"},
			{"user.primary_group", "fn", "'users'"},
			{"user.info", "5000", "{}"},
			{"user.delete", "fn", "remove=True", "True"},
			{"user.info", "fn", "{}"},
			// The hash comes from libxcrypt.
			{"shadow.gen_password", "Hello world!", "saltstring", "sha256", "'$5$saltstring$5B8vYYiY.CVt1RlTTf8KbXBH3hsxY/GNooZaBBGWEc5'"},
		}...)
	})

	t.Run("shadow.set_password", func(t *testing.T) {
		p := plantest.New(t, fleet).AsSudo()
		p.Sh("useradd -M -s /bin/bash -c Name -G video -p '!old' keeper; chage -M 90 keeper")
		const others = `getent passwd keeper; id -Gn keeper; getent shadow keeper | cut -d: -f4-; grep -v ^keeper: /etc/shadow; ls /home`
		before := p.Sh(others)
		wantHash := func(want string) {
			t.Helper()
			if got := p.Sh("getent shadow keeper | cut -d: -f2"); got != want {
				t.Errorf("the hash is %q, want %q", got, want)
			}
		}
		for _, hash := range []string{"$6$salt$hash", "$6$salt$hash", "$(false) `false` it's", "", "!locked"} {
			statetest.Calls(t, p, []string{"shadow.set_password", "keeper", fmt.Sprintf("password=%q", hash), "True"})
			wantHash(hash)
		}
		for _, refused := range []struct {
			p                 *plantest.Project
			user, hash, words string
		}{
			{p, "ghost", "h", "does not exist"},
			{p, "keeper", "a:b", "cannot hold ':'"},
			{p, "keeper", `"x\nroot:y"`, "line break"},
			{statetest.WithoutRoot(t, fleet), "keeper", "h", "needs root"},
		} {
			got, status := refused.p.Exec("shadow.set_password", refused.user, refused.hash)
			if status == 0 || !strings.Contains(fmt.Sprint(got), refused.words) {
				t.Errorf("%s %s: got %v with status %d, want a failure with %q", refused.user, refused.hash, got, status, refused.words)
			}
		}
		wantHash("!locked")
		if after := p.Sh(others); after != before {
			t.Errorf("more than the password changed:\n%s\nwas\n%s", after, before)
		}
	})

	t.Run("many users take as many lookups as few", func(t *testing.T) {
		p := plantest.New(t, fleet)
		p.Sh(`for i in $(seq 100); do echo "m$i:x:$((6000+i)):100::/:/bin/sh" >>/etc/passwd; echo "m$i:h:1::::::" >>/etc/shadow; done
			printf '#!/bin/sh\necho >>/tmp/getents; exec /usr/bin/getent.real "$@"\n' >/tmp/getent; chmod 755 /tmp/getent
			mv /usr/bin/getent /usr/bin/getent.real; cp /tmp/getent /usr/bin/getent`)
		defer p.Sh("mv /usr/bin/getent.real /usr/bin/getent")
		lookups := func(users int) string {
			var sls strings.Builder
			for i := range users {
				fmt.Fprintf(&sls, "m%d: {user.present: [password: h, home: /, gid: users]}\n", i+1)
			}
			if states := p.Apply(sls.String()); len(states.Changed())+len(states.Failed()) > 0 {
				t.Fatal(states)
			}
			return p.Sh("wc -l </tmp/getents; rm /tmp/getents")
		}
		if few, many := lookups(5), lookups(100); few != many {
			t.Errorf("getent ran %s times for 5 users, and %s times for 100", few, many)
		}
	})

	t.Run("awkward text", func(t *testing.T) {
		p := plantest.New(t, fleet)
		accepted := statetest.ApplyAwkward(t, p, 20, "user.present", func(i int, text string) statetest.Args {
			return statetest.Args{"name": fmt.Sprint("t", i), "other": text, "home": "/srv/" + text, "password": text, "hash_password": true}
		})
		for i, text := range accepted {
			if got, want := p.Sh(fmt.Sprintf("getent passwd t%d | cut -d: -f5-", i)), ",,,,"+text+":/srv/"+text+":/bin/sh"; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		byName := func(_ int, text string) statetest.Args { return statetest.Args{"name": text} }
		names := statetest.ApplyAwkward(t, p, 16, "user.present", byName)
		users := p.Sh("cut -d: -f1 /etc/passwd") + "\n"
		statetest.ApplyAwkward(t, p, 16, "user.absent", byName)
		left := p.Sh("cut -d: -f1 /etc/passwd") + "\n"
		for _, name := range names {
			if line := "\n" + name + "\n"; !strings.Contains(users, line) || strings.Contains(left, line) {
				t.Errorf("user %q was not made and removed", name)
			}
		}
	})
}
