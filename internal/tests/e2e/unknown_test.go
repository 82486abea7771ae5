//go:build unix

package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

// The host never got to say which boot it was in, so only its uptime shows that the record may be lost.
func TestACrashBeforeTheFirstAnswerRepeatsNothing(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.Host.SetDelay(600 * time.Millisecond)
	run := r.Start("exec", "web1", "cmd.run", gate)
	r.awaitOn("web1", "test -s ~/log")
	r.Host.Freeze()
	r.Host.Cut()
	r.Host.SetDelay(0)
	r.Host.Crash()
	r.Host.Thaw()
	r.Sh("touch ~/open")
	r.says(r.ended(1, run.Wait()).Stdout, "Outcome unknown")
	r.equal("the record", r.Sh(readLog), "start")
}

func TestAStepDoesNotRepeatAnUnknownOutcome(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	const step = `
ping: {salt.function: [name: test.ping, tgt: web2]}
work: {salt.function: [name: cmd.run, tgt: web2, arg: ['` + gate + `']`
	crashUnder := func(r rig, command ...string) {
		r.on("web2", "rm -f ~/log ~/open")
		run := r.Start(command...)
		r.awaitOn("web2", "test -s ~/log")
		r.host("web2").Crash()
		r.on("web2", "touch ~/open")
		r.equal("the status", run.Wait().Status, 1)
	}
	r.sub("by retry", func(r rig) {
		crashUnder(r, "run", r.Write("site.yaml", step+`, retry: {attempts: 2, interval: 0}]}`))
		r.equal("the record", r.on("web2", readLog), "start")
	})
	r.sub("by resume, if it is nested", func(r rig) {
		r.Write("work.sls", step+`]}`)
		crashUnder(r, "apply", "web1", "work")
		r.equal("the status of resume", r.Plan("resume").Status, 1)
		r.equal("the record", r.on("web2", readLog), "start")
		r.plan(0, "resume", "--rerun-unknown")
		r.equal("the record", r.on("web2", readLog), "start start end")
	})
	r.sub("but collects it from a host that was away", func(r rig) {
		roster, _ := os.ReadFile(r.Roster)
		r.Roster = r.Write("roster", strings.ReplaceAll(string(roster), "  user: root\n", "  user: root\n  timeout: 4\n"))
		r.on("web2", "rm -f ~/log ~/open")
		r.Write("work.sls", step+`, timeout: 1]}`)
		run := r.Start("apply", "web1", "work")
		r.awaitOn("web2", "test -s ~/log")
		r.host("web2").Freeze()
		r.host("web2").Cut()
		r.ended(1, run.Wait())
		r.on("web2", "touch ~/open")
		r.host("web2").Thaw()
		r.plan(0, "resume")
		r.equal("the record", r.on("web2", readLog), "start end")
	})
}

func TestAStepsRetryTakesNoMoreHostsDownThanItsBatch(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	r.on("web2", "touch ~/open")
	run := r.Start("run", r.Write("site.yaml",
		`work: {salt.function: [name: cmd.run, tgt: '*', arg: ['`+gate+`'], batch: 1, timeout: 1, retry: {attempts: 2, interval: 0}]}`))
	r.awaitOn("web1", "test -s ~/log")
	r.Host.PowerOff()
	r.ended(1, run.Wait())
	r.equal("web2's record, while web1 holds the slot", r.on("web2", readLog), "")
}

func TestACrashUnderAWriteLeavesNoTemporaryFile(t *testing.T) {
	r := onSystem(t, testenv.Options{})
	r.Sh(`printf '#!/bin/sh\nrm /usr/local/bin/mv; touch /root/stuck; sleep 600\n' >/usr/local/bin/mv; chmod +x /usr/local/bin/mv`)
	run := r.Start("exec", "web1", "state.single", "file.managed", "/etc/written", "contents=whole")
	r.awaitOn("web1", "test -e /root/stuck")
	r.says(r.Sh(plantest.ListLeftovers), "/etc/.plan-")
	r.Host.Crash()
	r.ended(0, run.Wait())
	r.equal("the file, and what is left", r.Sh("cat /etc/written; "+plantest.ListLeftovers), "whole")
}
