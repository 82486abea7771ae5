package distrotest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules/internal/python/pythontest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
	"github.com/sshplan/sshplan/testenv"
)

const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"

func testRunas(t *testing.T, h host) {
	h.Write("who.sh", "#!/bin/sh\nid -un\n")
	states := h.Apply(`
crew: group.present
extra: group.present
runner: {user.present: [usergroup: true, groups: [extra], shell: /bin/false]}
user: {cmd.run: [name: 'echo $(id -un) $(id -Gn) $HOME $PWD $A; cat; exit 3', runas: runner, env: {A: b}, stdin: in, success_retcodes: 3]}
both: {cmd.run: [name: 'echo $(id -un) $(id -gn) $USER $HOME $PWD; cat', runas: runner, group: crew, stdin: in]}
group: {cmd.run: [name: 'echo $(id -un) $(id -gn)', group: crew]}
script: {cmd.script: [name: 'salt://who.sh', runas: runner]}
no user: {cmd.run: [name: id, runas: ghost]}
no group: {cmd.run: [name: id, group: ghosts]}
`)
	for id, want := range map[string]string{
		"user": "runner runner extra /home/runner /home/runner b\nin", "both": "runner crew runner /home/runner /home/runner\nin", "group": "root crew", "script": "runner",
	} {
		if states[id].Failed() || states[id].Change("stdout") != want {
			t.Errorf("%s: want the output %q, got %v", id, want, states[id])
		}
	}
	statetest.Refused(t, states, map[string]string{"no user": "User 'ghost' is not available", "no group": "Group 'ghosts' is not available"})
}

func testCron(t *testing.T, h host) {
	h.Lifecycle(t, plantest.Lifecycle{
		Undoes: "cron.present cron.env_present",
		SLS: `
backup: {cron.present: [minute: 5, user: ops]}
MAILTO: {cron.env_present: [value: ops]}
never: {cron.absent: [user: daemon]}
`,
		Verify: `crontab -u ops -l | grep -qxF '5 * * * * backup'; crontab -l | grep -qx MAILTO=ops`,
		Drift:  "crontab -u ops -r",
	})
	t.Run("without cron", func(t *testing.T) {
		h.hide(t, "crontab")
		if got, status := h.Exec("cron.raw_cron", "ops"); status == 0 {
			t.Errorf("got the crontab %q", got)
		}
	})
	// BusyBox's crontab ends so when it cannot write.
	h.fake(t, "crontab", `case $* in *-l) exec `+h.Sh("command -v crontab")+` "$@";; esac; echo "crontab: can't create ops.new" >&2`)
	statetest.Refused(t, h.Apply("other: {cron.present: [user: ops]}"), map[string]string{"other": "can't create ops.new"})
}

func testSmallStates(t *testing.T, h host) {
	l := plantest.Lifecycle{
		Setup: `git config --system safe.directory '*'; git init -q /srv/up; cd /srv/up; echo 1 >n; git add n; git -c user.name=T -c user.email=t@example.com commit -qm 1
			mkdir /srv/work; chown daemon /srv/work`,
		SLS: `
Asia/Tokyo: timezone.system
keys: {user.present: [usergroup: true]}
key: {ssh_auth.present: [name: ` + publicKey + `, user: keys, require: [user: keys]]}
checkout: {git.latest: [name: /srv/up, target: /srv/work/app, user: daemon]}
setting: {git.config_set: [name: app.mode, value: fast, repo: /srv/work/app, user: daemon]}
tier: {grains.present: [value: db]}
`,
		Verify: `test "$(date +%Z)" = JST; test "$(find /home/keys/.ssh -user keys ! -perm /077 | wc -l)" = 2; grep -q AAAAC3 /home/keys/.ssh/*
			test "$(stat -c %U /srv/work/app/n)" = daemon; grep -q 'mode = fast' /srv/work/app/.git/config; grep -q 'tier: db' /etc/salt/grains`,
		Drift: `ln -sf /usr/share/zoneinfo/UTC /etc/localtime; : >/home/keys/.ssh/authorized_keys
			cd /srv/up; git -c user.name=T -c user.email=t@example.com commit -qm 2 --allow-empty`,
	}
	const alternative = "tool: {alternatives.install: [link: /usr/bin/tool, path: /etc/passwd, priority: 1]}\n"
	if h.has("update-alternatives") {
		l.SLS, l.Verify = l.SLS+alternative, l.Verify+"; test /usr/bin/tool -ef /etc/passwd"
	} else {
		statetest.Refused(t, h.Apply(alternative), map[string]string{"tool": "update-alternatives is not on this host"})
	}
	if passes := h.Lifecycle(t, l); !passes.Mended["checkout"].Changed() {
		t.Errorf("the checkout did not follow: %v", passes.Mended["checkout"])
	}
	if h.has("setfacl") {
		h.Sh("setfacl -m u:ops:r /home/keys/.ssh/authorized_keys")
		acl := h.Sh("getfacl -p /home/keys/.ssh/authorized_keys")
		h.succeed(t, "key: {ssh_auth.absent: [name: "+publicKey+", user: keys]}")
		h.want(t, "cat /home/keys/.ssh/authorized_keys; getfacl -p /home/keys/.ssh/authorized_keys", acl)
	}
	// A repository that git cannot read is not one without changes.
	h.Sh("echo broken >/srv/work/app/.git/index")
	statetest.Refused(t, h.Apply("checkout: {git.latest: [name: /srv/up, target: /srv/work/app, user: daemon]}"), map[string]string{"checkout": "index"})
}

func testGrains(t *testing.T, h host) {
	want := map[testenv.Distro]string{
		testenv.Debian12: "Debian Debian systemd", testenv.Debian13: "Debian Debian systemd", testenv.SELinux: "Debian Debian systemd",
		testenv.Ubuntu: "Ubuntu Debian systemd", testenv.Rocky: "Rocky RedHat systemd", testenv.Fedora: "Fedora RedHat systemd",
		testenv.SUSE: "SUSE Suse systemd", testenv.Arch: "Arch Arch systemd", testenv.Alpine: "Alpine Alpine unknown",
	}[h.distro] + " Linux root True True ['127.0.0.1'] 127.0.0.1 C"
	states := h.succeed(t, `
facts:
  test.succeed_without_changes:
    - comment: >-
        {{ grains.os }} {{ grains.os_family }} {{ grains.init }} {{ grains.kernel }} {{ grains.username }} {{ grains.num_cpus > 0 and grains.mem_total > 0 }}
        {{ grains.virtual != 'physical' }} {{ grains.ip4_interfaces.lo }} {{ salt['network.interface_ip']('lo') }} {{ salt['environ.get']('LC_ALL') }}
`)
	if got := states["facts"].Comment; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	h.Sh("mkdir -p /etc/salt; touch /etc/salt/grains; chmod 755 /etc/salt; chmod 600 /etc/salt/grains")
	defer h.Sh("chmod 644 /etc/salt/grains")
	if got, status := statetest.WithoutRoot(t, h.fleet).Exec("grains.get", "tier"); status == 0 || !strings.Contains(value.Str(got), "Permission denied") {
		t.Errorf("grains that cannot be read gave %v", got)
	}
}

func testHTTP(t *testing.T, h host) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s", r.Method, body)
	}))
	defer server.Close()
	if err := h.Host.Forward("127.0.0.1:81", server.Listener.Addr().String()); err != nil {
		t.Fatal(err)
	}
	const url = "http://127.0.0.1:81"
	sls := "get: {http.query: [name: '" + url + "', status: 200, match: GET]}\npost: {http.query: [name: '" + url + "', method: POST, data: sent, match: POST sent]}"
	h.succeed(t, sls)
	if h.has("curl") {
		h.hide(t, "curl")
		h.succeed(t, sls)
	}
}

func testPip(t *testing.T, h host) {
	if _, err := h.Host.Sh("python3 -c 'import pip'"); err != nil {
		statetest.Refused(t, h.Apply("demo-app: pip.installed"), map[string]string{"demo-app": "pip is not installed"})
		return
	}
	// The environment borrows the host's pip, which is compiled already.
	h.Sh(pythontest.Wheels + "python3 -m venv --without-pip --system-site-packages /srv/t/env")
	statetest.Changes(t, h.succeed(t, "demo-tool: {pip.installed: [bin_env: /srv/t/env]}"), map[string]string{"demo-tool": "{'demo-tool==1.0': 'Installed'}"})
	h.want(t, "/srv/t/env/bin/python -c 'import demo_tool; print(demo_tool.version)'", "1.0")
}
