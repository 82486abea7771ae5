package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

const (
	lockoutFlag = "--undo-on-lockout=5"
	// watchdogTraces prints what a watchdog has left on a host. Its process ends within a second.
	watchdogTraces = `ls -d /var/lib/sshplan/undo/*/watchdog* /home/ops/.sshplan/undo*/*/watchdog* /etc/systemd/system/plan-* /etc/systemd/system/*/plan-* 2>/dev/null; :`
	hasReverted    = "ls /var/lib/sshplan/undo/*/watchdog-*/reverted"
	harmless       = "/etc/motd: {file.managed: [contents: harmless]}\n"
	denyRoot       = "/etc/ssh/sshd_config: {file.append: [text: DenyUsers root]}\n"
)

// A lockout is a way to shut oneself out.
type lockout struct {
	sudo bool
	// setUp runs first. isShut succeeds once the states have done their harm, and snapshot prints what they change.
	setUp, states, isShut, snapshot string
	// says is part of the reason.
	says []string
}

// sideBySide runs each test on a host of its own, all at once, as they mostly wait for timers.
func sideBySide(t *testing.T, distro testenv.Distro, tests map[string]func(r rig)) {
	names := slices.Sorted(maps.Keys(tests))
	all := onSystem(t, testenv.Options{Names: names, Distros: []testenv.Distro{distro}})
	var running sync.WaitGroup
	for _, name := range names {
		running.Go(func() {
			all.sub(name, func(r rig) {
				r.Host = r.host(name)
				tests[name](r)
			})
		})
	}
	running.Wait()
}

func (l lockout) prepare(r rig) (apply []string, before string) {
	if l.sudo {
		r.AsSudo()
	}
	r.Sh("echo as before >/etc/motd\n" + l.setUp)
	r.Write("door.sls", harmless+l.states)
	return []string{"apply", r.Host.Name, "door", lockoutFlag, "--out", "json"}, r.Sh("cat /etc/motd; " + l.snapshot)
}

func (l lockout) isAsBefore(r rig, before string) {
	r.t.Helper()
	r.equal("the host", r.Sh("cat /etc/motd; "+l.snapshot), before)
}

// reason returns the comment of the state that fails an unconfirmed run.
func (r rig) reason(printed plantest.Result, host string) string {
	return r.Returns(printed).States(host)["undo on lockout"].Comment
}

func (l lockout) survived(r rig) {
	apply, before := l.prepare(r)
	r.says(r.reason(r.plan(1, apply...), r.Host.Name), append(l.says, "Put back: /etc/motd")...)
	l.isAsBefore(r, before)
	r.equal("traces", r.Sh(watchdogTraces), "")
	r.plan(0, "exec", r.Host.Name, "test.ping")
}

func (l lockout) survivedAlone(r rig) {
	apply, before := l.prepare(r)
	controller := r.Spawn(apply...)
	r.awaitOn(r.Host.Name, l.isShut)
	if err := controller.Kill(); err != nil {
		r.t.Fatal(err)
	}
	r.ended(-1, controller.Wait())
	r.awaitOn(r.Host.Name, hasReverted)
	l.isAsBefore(r, before)

	r.Write("door.sls", harmless)
	r.says(r.plan(0, "resume", "--accept-changes").Stderr, "starts over")
	r.equal("the file that is written again", r.Sh("cat /etc/motd"), "harmless")
	r.equal("traces", r.Sh(watchdogTraces), "")
}

func withLockouts(tests map[string]func(rig), lockouts map[string]lockout) map[string]func(rig) {
	for name, l := range lockouts {
		tests[name], tests[name+"-killed"] = l.survived, l.survivedAlone
	}
	return tests
}

func TestLockout(t *testing.T) {
	sshd := lockout{
		states: denyRoot + "ssh: {service.running: [watch: [/etc/ssh/sshd_config]]}",
		setUp:  "systemctl show -p MainPID ssh >/run/sshd-before", isShut: "! systemctl show -p MainPID ssh | grep -qxFf /run/sshd-before",
		snapshot: "cksum /etc/ssh/sshd_config; systemctl is-active ssh", says: []string{"A fresh login failed", "Put back: /etc/ssh/sshd_config"},
	}
	atBoot := sshd
	atBoot.states, atBoot.says = denyRoot+"boot: system.rebooted", []string{"Put back: settings of ssh"}
	sideBySide(t, testenv.Debian12, withLockouts(map[string]func(rig){
		"boot": atBoot.survived, "patient": slowRunIsConfirmed, "master": masterConfirmsNothing, "no-reboot": lockoutIsNotRebooted,
		"on-failure": failureUndoesTheRest,
	}, map[string]lockout{
		"sshd": sshd,
		"key": {
			states: "/root/.ssh/authorized_keys: file.absent", isShut: "! test -e /root/.ssh/authorized_keys",
			snapshot: "stat -c '%a %U' /root/.ssh/authorized_keys; cat /root/.ssh/authorized_keys", says: []string{"A fresh login failed"},
		},
		"sudoers": {
			sudo: true, states: "/etc/sudoers.d/ops: {file.managed: [contents: ops ALL=(]}", isShut: "! grep NOPASSWD /etc/sudoers.d/ops",
			snapshot: "stat -c %a /etc/sudoers.d/ops; cat /etc/sudoers.d/ops", says: []string{"sudo", "Put back: /etc/sudoers.d/ops"},
		},
	}))
}

// A command, the wait for a retry and a reboot each outlast the timer, or come on top of it.
func slowRunIsConfirmed(r rig) {
	r.Write("large", strings.Repeat("x", 300<<10))
	r.Write("slow.sls", harmless+`
/large: {file.managed: [source: "salt://large"]}
sleep 7: cmd.run
second try: {cmd.run: [name: "test -e /tried || ! touch /tried", retry: {attempts: 2, interval: 7}]}
boot: system.rebooted`)
	r.plan(0, "apply", r.Host.Name, "slow", lockoutFlag)
	r.equal("the file", r.Sh("cat /etc/motd"), "harmless")
	r.equal("traces", r.Sh(watchdogTraces), "")
	r.awaitOn(r.Host.Name, "! pgrep -f '/watchdog-[0-9a-f]'")
}

func masterConfirmsNothing(r rig) {
	apply, _ := lockout{states: "/root/.ssh/authorized_keys: file.absent"}.prepare(r)
	ssh := fmt.Sprintf("ssh -o ControlMaster=auto -S %s/%%p", r.Fleet.Dir)
	r.says(r.reason(r.plan(1, append(apply, "--ssh-command", ssh)...), r.Host.Name), "Put back: /root/.ssh/authorized_keys")
}

func lockoutIsNotRebooted(r rig) {
	boot := r.Sh(readBoot)
	lockout{states: "/root/.ssh/authorized_keys: file.absent\nboot: system.rebooted", snapshot: "cat /root/.ssh/authorized_keys"}.survived(r)
	r.equal("the boot", r.Sh(readBoot), boot)
}

// What the command does to the kept file is no change since the job.
func failureUndoesTheRest(r rig) {
	l := lockout{snapshot: "cat /root/.ssh/authorized_keys; ls /usr/share/demo-tool 2>&1; :", states: `demo-tool: pkg.installed
/root/.ssh/authorized_keys: {file.append: [text: "# a remark"]}
"echo >/root/.ssh/authorized_keys": cmd.run`}
	apply, before := l.prepare(r)
	r.says(r.reason(r.plan(1, append(apply, "--undo-on-failure")...), r.Host.Name), "Put back: /root/.ssh/authorized_keys", "Not put back: ")
	l.isAsBefore(r, before)
}

// These hosts have neither root nor systemd.
func TestLockoutByOutage(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	home, link := r.on("web1", "echo ~"), r.host("web1")
	r.Write("work.sls", fmt.Sprintf("file: {file.managed: [name: ~/file, contents: new]}\ngate: {cmd.run: [name: %q]}\n'touch ~/after': cmd.run", gate))
	run := r.Start("apply", "*", "work", lockoutFlag, "--batch", "1", "--max-fail", "100%", "--out", "json")
	r.awaitOn("web1", "test -e ~/log")
	link.Freeze()
	r.on("web1", "touch ~/open")
	r.awaitOn("web1", "ls ~/.sshplan/undo*/*/watchdog-*/reverted")
	link.Thaw()
	stopped := r.ended(2, run.Wait())
	if reason := r.reason(stopped, "web1"); !strings.HasSuffix(reason, "\nPut back: "+home+"/file") {
		t.Errorf("the reason is %q", reason)
	}
	r.says(stopped.Stderr, "no fresh login confirmed the run on web1")
	r.equal("the homes", r.onAll("ls ~"), []string{"log\nopen", ""})

	// A resume in time takes the run up.
	killed := r.Spawn("apply", "web2", "work", "--undo-on-lockout", "600")
	r.awaitOn("web2", "test -e ~/log")
	if err := killed.Kill(); err != nil {
		t.Fatal(err)
	}
	r.ended(-1, killed.Wait())
	r.on("web2", "touch ~/open")
	r.plan(0, "resume")
	r.equal("web2", r.on("web2", "cat ~/file ~/log ~/after; find ~/.sshplan -name 'watchdog*'"), "new\nstart\nend")
}
