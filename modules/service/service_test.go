package service_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

// An initSystem is the scripts that set up and observe the service "app", which notes its orders in /run/app.log.
type initSystem struct {
	name, setup, isEnabled string
	order                  string // the command for an order, with %s for its verb
	// more has the tests that are for this system alone.
	more func(*testing.T, *plantest.Project)
}

func (s initSystem) do(verb string) string { return fmt.Sprintf(s.order, verb) }

var (
	systemd = initSystem{name: "systemd", order: "systemctl %s app", isEnabled: "systemctl -q is-enabled app", setup: `cat >/etc/systemd/system/app.service <<'END'
[Service]
ExecStartPre=/bin/sh -c 'echo start >>/run/app.log; test ! -e /run/app.broken'
ExecStart=/bin/sleep 987654
ExecReload=/bin/sh -c 'echo reload >>/run/app.log'
[Install]
WantedBy=multi-user.target
END`}
	// Without its folder in /run, no program takes systemd for running.
	scripts = initSystem{name: "scripts", order: "service app %s", more: testScripts, isEnabled: "ls /etc/rc2.d/S??app", setup: `cat >/etc/init.d/app <<'END'
#!/bin/sh
### BEGIN INIT INFO
# Provides: app
# Required-Start:
# Required-Stop:
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
case $1 in
start) echo start >>/run/app.log; test ! -e /run/app.broken && start-stop-daemon -S -b -m -p /run/app.pid -a /bin/sleep -- 987654;;
stop) start-stop-daemon -K -o -R 20 -p /run/app.pid --remove-pidfile;;
restart) $0 stop; $0 start;;
reload | force-reload) echo reload >>/run/app.log;;
status) [ ! -e /run/app.secret ] || { echo cannot read the PID file; exit 4; }; test -e /run/app.pid;;
esac
END
chmod +x /etc/init.d/app; rm -r /run/systemd/system; ln -sf busybox /bin/sh`}
	openRC = initSystem{name: "openrc", order: "rc-service app %s", more: testOpenRC, isEnabled: "ls /etc/runlevels/*/app", setup: `cat >/etc/init.d/app <<'END'
#!/sbin/openrc-run
command=/bin/sleep command_args=987654 command_background=yes pidfile=/run/app.pid
extra_started_commands=reload
start_pre() { echo start >>/run/app.log; test ! -e /run/app.broken; }
reload() { echo reload >>/run/app.log; }
END
chmod +x /etc/init.d/app`}
)

// TestDistroServices is the suite that every driver passes.
func TestDistroServices(t *testing.T) {
	t.Parallel()
	plantest.EachToolset(t, func(t *testing.T, d testenv.Distro) {
		systems := []initSystem{systemd}
		switch d {
		case testenv.Debian12:
			systems = append(systems, scripts)
		case testenv.Alpine:
			systems = []initSystem{openRC}
		}
		for _, system := range systems {
			t.Run(system.name, func(t *testing.T) {
				t.Parallel()
				p := plantest.OnDistro(t, d)
				if p.Sh(system.setup); system.name != systemd.name {
					p.AsSudo()
				}
				t.Run("states", func(t *testing.T) { system.testStates(t, p) })
				t.Run("undo", func(t *testing.T) { system.testUndo(t, p.With(t)) })
				t.Run("watch", func(t *testing.T) { testWatch(t, p.With(t)) })
				t.Run("functions", func(t *testing.T) { testFunctions(t, p.With(t)) })
				t.Run("failures", func(t *testing.T) { system.testFailures(t, p.With(t)) })
				t.Run("lists", func(t *testing.T) { testLists(t, p.With(t)) })
				if system.more != nil {
					t.Run("its own", func(t *testing.T) { system.more(t, p.With(t)) })
				}
			})
		}
	})
}

func (s initSystem) testStates(t *testing.T, p *plantest.Project) {
	isRunning := s.do("status")
	up := p.Lifecycle(t, plantest.Lifecycle{
		Undoes: "service.running", Snapshot: s.describe(),
		SLS: "app: {service.running: [enable: true]}", Verify: isRunning + "; " + s.isEnabled, Drift: s.do("stop"),
	})
	plantest.Want(t, up.Applied["app"].Comment, "'Service app has been enabled, and is running'")
	plantest.Want(t, up.Mended["app"].Changes, "{'app': True}")

	p.Lifecycle(t, plantest.Lifecycle{
		Undoes: "service.disabled", Snapshot: s.describe(),
		SLS: "app: service.disabled", Verify: isRunning + "; ! " + s.isEnabled,
	})
	p.Lifecycle(t, plantest.Lifecycle{
		Undoes: "service.enabled", Snapshot: s.describe(),
		SLS: "app: service.enabled", Verify: s.isEnabled,
	})

	down := p.Lifecycle(t, plantest.Lifecycle{
		Undoes: "service.dead", Snapshot: s.describe(),
		SLS: "app: {service.dead: [enable: false]}", Verify: "! { " + isRunning + " || " + s.isEnabled + "; }", Drift: s.do("start"),
	})
	plantest.Want(t, down.Applied["app"].Changes, "{'app': True}")
	plantest.Want(t, down.Mended["app"].Changes, "{'app': False}")
}

const changed = "change: test.succeed_with_changes\n"

func testWatch(t *testing.T, p *plantest.Project) {
	for _, step := range []struct{ state, flag, comment, log string }{
		{"service.running: [watch: [change]]", "", "Started service app", "start"},
		{"service.running: [watch: [change]]", "--test", "Service is set to be restarted", ""},
		{"service.running: [watch: [change]]", "", "Service restarted", "start"},
		{"service.running: [watch: [change], reload: true]", "", "Service reloaded", "reload"},
		{"service.running: [watch: [change], reload: true, force: true]", "", "Service forcefully reloaded", "reload"},
		{"service.running: [watch: [change], full_restart: true]", "", "Service fully restarted", "start"},
		{"service.dead: [watch: [change]]", "", "Service app was killed", ""},
		{"service.dead: [watch: [change]]", "", "Service is already stopped", ""},
	} {
		p.Sh(": >/run/app.log")
		state := p.Apply(changed+"app: {"+step.state+"}", strings.Fields(step.flag)...)["app"]
		if log := p.Sh("cat /run/app.log"); state.Failed() || state.Comment != step.comment || log != step.log {
			t.Errorf("%+v: got %v, and the orders %q", step, state, log)
		}
	}
}

func testFunctions(t *testing.T, p *plantest.Project) {
	for _, step := range []struct {
		call, want string
		status     int
	}{
		{"status app", "False", 0}, {"start app", "True", 0}, {"status ap?", "{'app': True}", 0},
		{"reload app", "True", 0}, {"restart app", "True", 0}, {"enable app", "True", 0}, {"enabled app", "True", 0},
		{"disable app", "True", 0}, {"disabled app", "True", 0}, {"stop app", "True", 0},
		{"available app", "True", 0}, {"missing nosuch", "True", 0}, {"stop nosuch", "False", 1},
	} {
		function, name, _ := strings.Cut(step.call, " ")
		if got, status := p.Exec("service."+function, name); value.Repr(got) != step.want || status != step.status {
			t.Errorf("%+v: got %s and status %d", step, value.Repr(got), status)
		}
	}
	if all, _ := p.Exec("service.get_all"); !strings.Contains(value.Repr(all), "'app'") {
		t.Errorf("app is not in %s", value.Repr(all))
	}
}

func (s initSystem) testFailures(t *testing.T, p *plantest.Project) {
	p.Sh(s.do("start") + "; touch /run/app.broken")
	states := p.Apply(changed + `
restart: {service.running: [name: app, watch: [change]]}
start: {service.running: [name: app]}
nosuch: service.running
absent: {service.dead: [name: nosuch]}
odd: {service.running: [name: '--all $(touch /run/expanded) *']}
`)
	plantest.Want(t, states["restart"].Changes, "{'app': False}")
	for id, opening := range map[string]string{"restart": "Failed to restart", "start": "Service app failed to start"} {
		if !states[id].Failed() || !strings.HasPrefix(states[id].Comment, opening) {
			t.Errorf("%s: the comment does not open with its failure: %v", id, states[id])
		}
	}
	plantest.WantFailure(t, states["nosuch"], "is not available")
	plantest.WantFailure(t, states["odd"], "is not available")
	plantest.Want(t, states["absent"].Result, "True")
	p.Sh("rm /run/app.broken && test ! -e /run/expanded")
}

func testScripts(t *testing.T, p *plantest.Project) {
	const sls = `app: {service.running: [sig: 'sleep 9876\d+', init_delay: 1]}`
	plantest.Want(t, p.Apply(sls)["app"].Changes, "{'app': True}")
	p.Sh("rm /run/app.pid")
	plantest.Want(t, p.Apply(sls)["app"].Comment, "'The service app is already running'")

	p.Sh("touch /run/app.secret")
	states := p.Apply("dead: {service.dead: [name: app]}\ndisabled: {service.disabled: [name: app]}\nmasked: {service.masked: [name: app]}", "--test")
	plantest.WantFailure(t, states["dead"], "Cannot tell whether service app runs: exit status 4: cannot read the PID file")
	plantest.Want(t, states["disabled"].Result, "True")
	plantest.WantFailure(t, states["masked"], "needs systemd")

	p.Sh("echo runit >/run/comm; mount --bind /run/comm /proc/1/comm")
	for id, state := range p.Apply("app: service.dead\nall: {module.run: [service.get_all: []]}") {
		if !state.Failed() || !strings.Contains(state.Comment, "(Debian GNU/Linux 12 (bookworm)) has the init system runit, which is not supported") {
			t.Errorf("%s: got %v", id, state)
		}
	}
}

func testOpenRC(t *testing.T, p *plantest.Project) {
	const crash = "rc-service app start; kill $(cat /run/app.pid); while rc-service app status; do sleep 0.1; done"
	p.Lifecycle(t, plantest.Lifecycle{Setup: crash, SLS: "app: service.running", Verify: "rc-service app status"})
	p.Lifecycle(t, plantest.Lifecycle{
		Setup:  crash + "; rc-update add app boot; rc-update add app default",
		SLS:    "app: {service.dead: [enable: false]}",
		Verify: "rc-service app status | grep stopped; ! rc-update show | grep -w ' app'",
	})

	p.Sh("sed -i /reload/d /etc/init.d/app; rc-service app start; : >/run/app.log")
	if got, _ := p.Exec("service.force_reload", "app"); got != true || p.Sh("cat /run/app.log") != "start" {
		t.Errorf("a service that cannot reload was not restarted: %v", got)
	}

	p.Sh("rm /run/openrc/softlevel")
	plantest.WantFailure(t, p.Apply("app: service.dead")["app"], "Cannot tell whether service app runs")
}
