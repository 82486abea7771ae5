//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/testenv"
)

func TestAFailedHostStartsOverAfterAResumeThatMissedIt(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	r.Write("work.sls", `work: {cmd.run: [name: 'echo ran >>~/log; test -e ~/mended']}`)
	r.plan(2, "apply", "*", "work", "--batch", "1")
	r.onAll("touch ~/mended")
	r.Host.PowerOff()
	r.plan(1, "resume")
	r.Host.PowerOn()
	r.plan(0, "resume")
	r.equal("records", r.onAll(readLog), "[ran ran ran]")
}

func TestResumeForgetsGrainsFromBeforeAReboot(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	const file = `${PLAN_TESTENV_ROOT:?}/etc/salt/grains`
	r.Sh(`mkdir -p $(dirname ` + file + `) && echo generation: old >` + file)
	r.Write("pillar/top.sls", `base: {'*': [data]}`)
	r.Write("pillar/data.sls", `platform: {{ grains.generation }}`)
	r.Write("work.sls", `
move: {cmd.run: [name: 'echo generation: new >`+file+`']}
reboot: system.rebooted
work: {cmd.run: [name: '`+gate+`']}`)
	r.Write("site.yaml", `
all: {salt.state: [tgt: web1, sls: work]}
ask: {salt.function: [name: grains.get, tgt: web1, arg: [generation]]}`)
	process := r.Spawn("run", "site")
	r.awaitOn("web1", "test -s ~/log")
	r.kill(process)
	r.Sh("touch ~/open")
	r.equal("the grain", r.Steps(r.plan(0, "resume", "--out", "json"))["ask"].Returns()["web1"], "new")
}

func TestAnInterruptedHostStaysSoIfAResumeCannotBegin(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	interrupt := func(r rig) {
		r.Sh("rm -f ~/log ~/open ~/other ~/release")
		r.Write("work.sls", "first: {cmd.run: [name: echo first >>~/log]}\nwork: {cmd.run: [name: '"+gate+"']}")
		process := r.Spawn("apply", "web1", "work", "--timeout", "3") // its lease lasts that much longer
		r.awaitOn("web1", "grep -q start ~/log")
		r.kill(process)
		r.Sh("touch ~/open")
		r.awaitOn("web1", "grep -q end ~/log")
	}
	r.sub("for another run's lease", func(r rig) {
		interrupt(r)
		other := *r.Project
		other.StateDir = r.t.TempDir()
		r.Write("other.sls", `hold: {cmd.run: [name: 'touch ~/other; until [ -e ~/release ]; do sleep 0.05; done']}`)
		run := other.Start("apply", "web1", "other", "queue=True")
		r.awaitOn("web1", "test -e ~/other")
		r.says(r.plan(1, "resume").Stdout, "queue")
		r.Sh("touch ~/release")
		r.ended(0, run.Wait())
		r.plan(0, "resume")
		r.equal("the record", r.Sh(readLog), "first start end")
	})
	r.sub("for a broken pillar", func(r rig) {
		r.Write("pillar/top.sls", `base: {'*': [data]}`)
		r.Write("pillar/data.sls", `a: 1`)
		interrupt(r)
		r.Write("pillar/data.sls", `a: {{ missing }}`)
		r.says(r.plan(1, "resume", "--accept-changes").Stdout, "Pillar failed to render")
		r.Write("pillar/data.sls", `a: 2`)
		r.plan(0, "resume", "--accept-changes")
		r.equal("the record", r.Sh(readLog), "first start end")
	})
}

func TestResumeDoesNotTakeARepairForTheRollout(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.Write("work.sls", `work: {cmd.run: [name: test -e ~/mended]}`)
	r.plan(1, "apply", "web1", "work")
	r.plan(1, "exec", "web1", "cmd.run", note+"; touch ~/mended; false")
	advice := strings.Split(r.plan(1, "resume").Stderr, "plan resume ")
	r.plan(0, "resume", strings.Fields(advice[1])[0])
	r.equal("the repair's record", r.Sh(readLog), "ran")
}
