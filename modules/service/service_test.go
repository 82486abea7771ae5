package service_test

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

// An initSystem is the scripts that set up and observe the service "app", which notes its orders in /run/app.log.
type initSystem struct{ name, setup, isEnabled string }

var (
	systemd = initSystem{name: "systemd", isEnabled: "systemctl -q is-enabled app", setup: `cat >/etc/systemd/system/app.service <<'END'
[Service]
ExecStartPre=/bin/sh -c 'echo start >>/run/app.log; test ! -e /run/app.broken'
ExecStart=/bin/sleep 987654
ExecReload=/bin/sh -c 'echo reload >>/run/app.log'
[Install]
WantedBy=multi-user.target
END`}
	// Without its folder in /run, no program takes systemd for running.
	scripts = initSystem{name: "scripts", isEnabled: "ls /etc/rc2.d/S??app", setup: `cat >/etc/init.d/app <<'END'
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
status) test -e /run/app.pid;;
esac
END
chmod +x /etc/init.d/app; rm -r /run/systemd/system; ln -sf busybox /bin/sh`}
)

const isRunning = "service app status"

func TestInitSystems(t *testing.T) {
	t.Parallel()
	for _, system := range []initSystem{systemd, scripts} {
		t.Run(system.name, func(t *testing.T) {
			t.Parallel()
			p := plantest.New(t, testenv.System(t, testenv.Options{}))
			if p.Sh(system.setup); system == scripts {
				p.AsSudo()
			}
			t.Run("states", func(t *testing.T) { system.testStates(t, p) })
			t.Run("watch", func(t *testing.T) { testWatch(t, p.With(t)) })
			t.Run("functions", func(t *testing.T) { testFunctions(t, p.With(t)) })
			t.Run("failures", func(t *testing.T) { testFailures(t, p.With(t)) })
			if system == scripts {
				t.Run("sig", func(t *testing.T) { testSig(t, p.With(t)) })
			}
		})
	}
}

func (s initSystem) testStates(t *testing.T, p *plantest.Project) {
	up := p.Lifecycle(t, plantest.Lifecycle{SLS: "app: {service.running: [enable: true]}", Verify: isRunning + "; " + s.isEnabled, Drift: "service app stop"})
	plantest.Want(t, up.Applied["app"].Comment, "'Service app has been enabled, and is running'")
	plantest.Want(t, up.Mended["app"].Changes, "{'app': True}")

	p.Lifecycle(t, plantest.Lifecycle{SLS: "app: service.disabled", Verify: isRunning + "; ! " + s.isEnabled})
	p.Lifecycle(t, plantest.Lifecycle{SLS: "app: service.enabled", Verify: s.isEnabled})

	down := p.Lifecycle(t, plantest.Lifecycle{SLS: "app: {service.dead: [enable: false]}", Verify: "! { " + isRunning + " || " + s.isEnabled + "; }", Drift: "service app start"})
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

func testFailures(t *testing.T, p *plantest.Project) {
	p.Sh("service app start; touch /run/app.broken")
	states := p.Apply(changed + `
restart: {service.running: [name: app, watch: [change]]}
start: {service.running: [name: app]}
nosuch: service.running
absent: {service.dead: [name: nosuch]}
odd: {service.running: [name: '--all $(touch /run/expanded) *']}
`)
	plantest.WantFailure(t, states["restart"], "Failed to restart")
	plantest.WantFailure(t, states["start"], "Service app failed to start")
	plantest.WantFailure(t, states["nosuch"], "is not available")
	plantest.WantFailure(t, states["odd"], "is not available")
	plantest.Want(t, states["absent"].Result, "True")
	p.Sh("rm /run/app.broken && test ! -e /run/expanded")
}

func testSig(t *testing.T, p *plantest.Project) {
	const sls = `app: {service.running: [sig: 'sleep 9876\d+', init_delay: 1]}`
	plantest.Want(t, p.Apply(sls)["app"].Changes, "{'app': True}")
	p.Sh("rm /run/app.pid")
	plantest.Want(t, p.Apply(sls)["app"].Comment, "'The service app is already running'")
}

func TestSystemdUnits(t *testing.T) {
	t.Parallel()
	p := plantest.New(t, testenv.System(t, testenv.Options{DemoApp: true})).AsSudo()
	t.Run("masks", func(t *testing.T) {
		p := p.With(t)
		masks := p.Lifecycle(t, plantest.Lifecycle{
			SLS:    "demo-app: service.masked\ncron: {service.masked: [runtime: true]}",
			Verify: "test -h /etc/systemd/system/demo-app.service; test -h /run/systemd/system/cron.service",
			Drift:  "systemctl unmask demo-app; systemctl stop demo-app",
		})
		plantest.Want(t, masks.Applied["cron"].Changes, "{'runtime masked': {'old': False, 'new': True}}")
		plantest.WantFailure(t, p.Apply("demo-app: service.running")["demo-app"], "is masked")
		p.Lifecycle(t, plantest.Lifecycle{
			SLS:    "demo-app: {service.running: [unmask: true, enable: true]}\ncron: {service.unmasked: [runtime: true]}",
			Verify: "systemctl is-active demo-app; systemctl is-enabled demo-app; test ! -h /run/systemd/system/cron.service",
		})
	})
	t.Run("instances, timers and aliases", func(t *testing.T) {
		p.Lifecycle(t, plantest.Lifecycle{
			Setup: `cd /etc/systemd/system; cp /lib/systemd/system/demo-app.service worker@.service; systemctl -q disable cron
printf '[Timer]\nOnActiveSec=1d\nUnit=demo-app.service\n[Install]\nWantedBy=timers.target\n' >tick.timer`,
			SLS: `
worker@a: {service.running: [enable: true]}
worker@b: service.dead
tick.timer: {service.running: [enable: true]}
sshd: {service.running: [enable: true]}
systemd-journald: {service.running: [enable: true]}
`,
			Verify: "for unit in worker@a tick.timer; do systemctl is-active $unit; systemctl is-enabled $unit; done",
		})
	})
	t.Run("a changed unit is read again", func(t *testing.T) {
		p := p.With(t)
		p.Sh(`mkdir /etc/systemd/system/demo-app.service.d; printf '[Service]\nExecStartPre=/bin/touch /run/new\n' >/etc/systemd/system/demo-app.service.d/new.conf`)
		p.Apply(changed + "demo-app: {service.running: [watch: [change]]}")
		p.Sh("test -e /run/new")
	})
	t.Run("one that keeps failing is not dead", func(t *testing.T) {
		p.Lifecycle(t, plantest.Lifecycle{
			Setup: `printf '[Service]\nExecStart=/bin/false\nRestart=always\nRestartSec=1h\n' >/etc/systemd/system/loop.service; systemctl start loop
until [ "$(systemctl is-active loop)" = activating ]; do sleep 0.1; done`,
			SLS: "loop: service.dead", Verify: `[ "$(systemctl is-active loop)" != activating ]`,
		})
	})
	t.Run("the SSH server", func(t *testing.T) {
		plantest.Want(t, p.With(t).Apply(changed + "ssh: {service.running: [watch: [change]]}")["ssh"].Comment, "'Service restarted'")
	})
	t.Run("settled states share one systemctl", func(t *testing.T) {
		p := p.With(t)
		p.Sh(`printf '#!/bin/sh\necho $1 >>/run/calls; exec /usr/bin/systemctl "$@"\n' >/usr/local/bin/systemctl; chmod +x /usr/local/bin/systemctl`)
		p.Apply("ssh: service.running\ndemo-app: service.enabled\nloop: service.dead\ncron: service.disabled\ndbus: service.unmasked")
		plantest.Want(t, p.Sh("grep -c show /run/calls"), "'1'")
	})
}
