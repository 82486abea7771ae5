package service_test

import (
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

func TestSystemdUnits(t *testing.T) {
	t.Parallel()
	p := plantest.New(t, testenv.System(t, testenv.Options{DemoApp: true})).AsSudo()
	t.Run("masks", func(t *testing.T) {
		p := p.With(t)
		masks := p.Lifecycle(t, plantest.Lifecycle{
			Undoes: "service.masked",
			SLS:    "demo-app: service.masked\ncron: {service.masked: [runtime: true]}",
			Verify: "test -h /etc/systemd/system/demo-app.service; test -h /run/systemd/system/cron.service",
			Drift:  "systemctl unmask demo-app; systemctl stop demo-app",
		})
		plantest.Want(t, masks.Applied["cron"].Changes, "{'runtime masked': {'old': False, 'new': True}}")
		plantest.Want(t, p.Apply("demo-app: service.running")["demo-app"].Comment, `'Service demo-app failed to start\nFailed to start demo-app.service: Unit demo-app.service is masked.'`)
		p.Lifecycle(t, plantest.Lifecycle{
			Undoes: "service.running service.unmasked",
			SLS:    "demo-app: {service.running: [unmask: true, enable: true]}\ncron: {service.unmasked: [runtime: true]}",
			Verify: "systemctl is-active demo-app; systemctl is-enabled demo-app; test ! -h /run/systemd/system/cron.service",
		})
	})
	t.Run("instances, timers and aliases", func(t *testing.T) {
		p.Lifecycle(t, plantest.Lifecycle{
			Undoes: "service.running",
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
	t.Run("orders that have no effect", func(t *testing.T) {
		p := p.With(t)
		p.Sh(`cd /etc/systemd/system; printf '[Service]\nExecStart=/bin/sleep infinity\n' >fixed.service
cp /lib/systemd/system/demo-app.service brief.service; systemctl -q enable --runtime brief
printf '[Service]\nExecStartPre=/bin/sleep infinity\nExecStart=/bin/true\n' >slow.service`)
		states := p.Apply("fixed: {service.running: [enable: false]}\nbrief: service.disabled\nslow: {service.running: [no_block: true]}")
		plantest.Want(t, states["fixed"].Comment, `'Started service fixed\nService fixed cannot be disabled: it has no say in whether it starts at boot'`)
		plantest.Want(t, states["brief"].Comment, "'Service brief has been disabled, and is in the desired state'")
		plantest.Want(t, states["slow"].Comment, "'Service slow was told to start'")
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
	t.Run("a systemd that does not answer", func(t *testing.T) {
		p := p.With(t)
		p.Sh(`printf '#!/bin/sh\necho Failed to connect to bus >&2; exit 1\n' >/usr/local/bin/systemctl`)
		states := p.Apply("demo-app: service.dead\nall: {module.run: [service.get_all: []]}")
		plantest.WantFailure(t, states["demo-app"], "Failed to connect to bus")
		plantest.WantFailure(t, states["all"], "Failed to connect to bus")
	})
}
