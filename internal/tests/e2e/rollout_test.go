package e2e

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

// recordFlight makes a host note the time when apt begins, and when its next boot has started the service.
const recordFlight = `echo 'APT::Update::Pre-Invoke {"date +%s%N >>/var/log/flight";};' >/etc/apt/apt.conf.d/flight
mkdir -p /etc/systemd/system/demo-app.service.d
printf '[Service]\nExecStartPre=/bin/sh /root/note-flight\n' >/etc/systemd/system/demo-app.service.d/flight.conf
echo 'date +%s%N >>/var/log/flight' >/root/note-flight`

func (r rig) flights(hosts ...string) []plantest.Span {
	r.t.Helper()
	var spans []plantest.Span
	for _, host := range hosts {
		times := strings.Fields(r.on(host, "cat /var/log/flight"))
		if len(times) != 2 {
			r.t.Fatalf("%s should have refreshed once and booted once, but noted %v", host, times)
		}
		spans = append(spans, plantest.SpanOf(r.t, times))
	}
	return spans
}

func TestTheExampleUpgradesAndRebootsInBatches(t *testing.T) {
	r := onSystem(t, withRoles("db1", "db2", "web1", "web2", "web3", "web4"))
	r.AsSudo().Root = "../../../examples"
	r.onAll(recordFlight)
	command := []string{"run", "../../../examples/site.yaml", "--batch", "50%", "--out", "json"}
	boots := r.onAll(readBoot)

	predicted := r.Steps(r.plan(0, append(command, "--test")...))
	r.equal("steps with pending changes", predicted.Changed(), "[databases web]")
	r.equal("versions after --test", r.onAll(readLib+"; rm -f /var/log/flight"), "[1.0 1.0 1.0 1.0 1.0 1.0]")

	steps := r.Steps(r.plan(0, command...))
	r.equal("versions", r.onAll(readLib), "[2.0 2.0 2.0 2.0 2.0 2.0]")
	r.equal("rebooted", r.rebootedSince(boots), "[true true true true true true]")
	r.equal("web hosts", steps["web"].Returns().Hosts(), "[web1 web2 web3 web4]")
	for _, step := range steps {
		for _, host := range step.Returns().Hosts() {
			states := step.Returns().States(host)
			r.equal(host+"'s upgrade", states["upgrade"].Change("demo-lib:old")+" "+states["upgrade"].Change("demo-lib:new"), "1.0 2.0")
			r.equal(host+"'s reboot", states["reboot"].Change("rebooted"), "True")
		}
	}
	databases, web := r.flights("db1", "db2"), r.flights("web1", "web2", "web3", "web4")
	r.equal("databases in flight", plantest.MostAtOnce(databases), 1)
	r.equal("web hosts in flight", plantest.MostAtOnce(web), 2)
	for _, span := range web {
		if span.From < databases[1].To {
			t.Error("a web host began before the databases were done")
		}
	}

	boots = r.onAll(readBoot)
	for _, step := range r.Steps(r.plan(0, command...)) {
		for _, host := range step.Returns().Hosts() {
			r.equal(host+"'s changes in a second run", step.Returns().States(host).Changed(), "[healthy]")
		}
	}
	r.equal("rebooted by a second run", r.rebootedSince(boots), "[false false false false false false]")
	r.equal("files left", r.onAll(plantest.ListLeftovers), "[     ]")
}

func TestAFailedHealthCheckStopsTheRollout(t *testing.T) {
	r := onSystem(t, withRoles("web1", "web2", "web3", "web4"))
	r.on("web2", "systemctl disable demo-app")
	r.Write("patch.sls", `
upgrade: pkg.uptodate
reboot: {system.rebooted: [if_required: true, require: [upgrade]]}
healthy: {cmd.run: [name: systemctl is-active demo-app, retry: {attempts: 2, interval: 0}, require: [reboot]]}`)
	r.Write("site.yaml", `
web: {salt.state: [tgt: web*, sls: patch]}
after: {salt.function: [name: cmd.run, tgt: web1, arg: [touch /root/after], require: [web]]}`)
	printed := r.plan(1, "run", "site", "--batch", "1", "--out", "json", "--summary")
	steps := r.Steps(printed)
	r.says(steps["web"].Comment, "Run failed on minions: web2\n", "Not started: web3, web4\n")
	r.says(printed.Stderr, "2 not started: web3, web4", "plan resume")
	r.equal("hosts in the changes", steps["web"].Returns().Hosts(), "[web1 web2]")
	r.equal("web2's failures", steps["web"].Returns().States("web2").Failed(), "[healthy]")
	r.equal("the next step", steps["after"].Comment, "One or more requisite failed: site.web")
	r.equal("versions", r.onAll(readLib), "[2.0 2.0 1.0 1.0]")

	r.on("web2", "systemctl enable --now demo-app")
	boots := r.onAll(readBoot)
	steps = r.Steps(r.plan(0, "resume", "--out", "json"))
	r.equal("hosts after resume", steps["web"].Returns().Hosts(), "[web1 web2 web3 web4]")
	r.equal("rebooted by resume", r.rebootedSince(boots), "[false false true true]")
	r.on("web1", "test -e /root/after")
}

func TestAHostThatNeverReturnsKeepsItsSlot(t *testing.T) {
	r := onSystem(t, testenv.Options{Hosts: 3})
	r.on("web1", `printf '#!/bin/sh\nexec systemctl poweroff\n' >/usr/local/sbin/reboot; chmod +x /usr/local/sbin/reboot`)
	r.Write("restart.sls", `reboot: {system.rebooted: [timeout: 8]}`)
	untouched := r.on("web2", readBoot) + r.on("web3", readBoot)

	returns := r.Returns(r.plan(2, "apply", "*", "restart", "--batch", "1", "--max-fail", "100%", "--out", "json"))
	r.says(value.Repr(returns["web1"]), "within 8s")
	for _, host := range []string{"web2", "web3"} {
		r.says(value.Str(returns[host]), "[Not started]", "did not come back, which fills the batch")
	}
	r.equal("the others' boots", r.on("web2", readBoot)+r.on("web3", readBoot), untouched)
}

func TestACutLinkGivesOneInstallAndItsChanges(t *testing.T) {
	r := onSystem(t, testenv.Options{})
	r.Sh(gatedInstall)
	r.Write("slow.sls", "demo-slow: pkg.installed")
	run := r.AsSudo().Start("apply", "web1", "slow", "--out", "json")
	r.awaitOn("web1", "grep -q start /var/log/demo-slow")
	r.Host.Cut()
	r.awaitProgress(run.Stderr, "link lost")
	r.Sh("systemctl restart ssh; touch /root/open")
	states := r.Returns(r.ended(0, run.Wait())).States("web1")
	r.equal("changes", value.Repr(states["demo-slow"].Changes), "{'demo-slow': {'old': '', 'new': '1.0'}}")
	r.equal("the package's record", r.Sh(slowRecord), "start\nend")
	r.equal("files left", r.Sh(plantest.ListLeftovers), "")
}

func TestTheDrainExample(t *testing.T) {
	r := onSystem(t, withRoles("balancer1", "web1", "web2", "web3", "web4"))
	r.Root = "../../../examples/drain"
	r.onAll(recordFlight)
	// A service stands in for nginx, and notes at each reload who is down.
	r.on("balancer1", `mkdir -p /etc/nginx/conf.d
for n in 1 2 3 4; do echo "server web$n:80;"; done >/etc/nginx/conf.d/upstream.conf
echo 'echo $(date +%s%N) $(grep down /etc/nginx/conf.d/upstream.conf | grep -o "web[0-9]") >>/var/log/reloads' >/root/reload
printf '[Service]\nExecStart=/bin/sleep infinity\nExecReload=/bin/sh /root/reload\n' >/etc/systemd/system/nginx.service
systemctl daemon-reload; systemctl start nginx`)

	r.plan(0, "run", "../../../examples/drain/site.yaml")
	r.equal("versions", r.onAll(readLib), "[1.0 2.0 2.0 2.0 2.0]")
	reloads := strings.Split(r.on("balancer1", "cat /var/log/reloads"), "\n")
	if len(reloads) != 8 {
		t.Fatalf("each host should leave and come back once: %q", reloads)
	}
	down := func(reload int) []string { return strings.Fields(reloads[reload])[1:] }
	r.equal("the canary", [][]string{down(0), down(1)}, "[[web1] []]")
	r.equal("down at the end", down(7), "[]")
	for _, host := range []string{"web1", "web2", "web3", "web4"} {
		var times []string
		for i := range reloads[:7] {
			if len(down(i)) > 2 {
				t.Errorf("more than the batch were down: %s", reloads[i])
			}
			if strings.Contains(reloads[i], host) {
				times = append(times, strings.Fields(reloads[i])[0], strings.Fields(reloads[i+1])[0])
			}
		}
		if drained, work := plantest.SpanOf(t, times), r.flights(host)[0]; work.From < drained.From || work.To > drained.To {
			t.Errorf("%s was worked on at %v, but drained only at %v", host, work, drained)
		}
	}
}
