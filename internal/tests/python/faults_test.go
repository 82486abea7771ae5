//go:build unix

package python

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

const (
	atTheGate = "grep -qx start ~/log"
	eachOnce  = "first before start end after last"
)

// places are where the gate stands. In a template, and after a call back, it is in a quick turn.
var places = []string{"state", "callback", "state callback", "after a callback", "template"}

func applyWithGate(where string) []string {
	sls := "state"
	if where == "template" {
		sls = where
	}
	return []string{"apply", "web1", sls, "--pillar", "{where: " + where + "}", "--out", "json"}
}

func (r rig) log() string { return strings.Join(strings.Fields(r.Sh("cat ~/log")), " ") }

// ranOnce checks a job that has got past the gate. The count of steps shows that one process, with its __context__, did them all.
func (r rig) ranOnce(where string, printed plantest.Result) {
	r.t.Helper()
	states := r.Returns(r.WantStatus(0, printed)).States("web1")
	expect.Equal(r.t, "the log", r.log(), eachOnce)
	if where == "template" {
		expect.Equal(r.t, "the rendered name", states["work"].Name, "after 3 steps")
	} else {
		expect.Equal(r.t, "the changes", states["work"].Change("steps"), 2)
	}
	r.leftNothing()
}

func TestACallOutlivesACutLink(t *testing.T) {
	t.Parallel()
	for _, where := range places {
		t.Run(where, func(t *testing.T) {
			r := onEmbedded(t, "faults")
			run := r.Start(applyWithGate(where)...)
			plantest.AwaitSh(r.t, r.Host, atTheGate)
			r.Host.Cut()
			r.Sh("touch ~/open")
			r.ranOnce(where, run.Wait())
		})
	}
}

func (r rig) killAtTheGate(where string) {
	r.t.Helper()
	process := r.Spawn(applyWithGate(where)...)
	plantest.AwaitSh(r.t, r.Host, atTheGate)
	if err := process.Kill(); err != nil {
		r.t.Fatal(err)
	}
	process.Wait()
}

func TestACallIsAttachedAfterTheControllerIsKilled(t *testing.T) {
	t.Parallel()
	for _, where := range places {
		t.Run(where, func(t *testing.T) {
			r := onEmbedded(t, "faults")
			r.killAtTheGate(where)
			r.Sh("touch ~/open")
			r.ranOnce(where, r.Plan("resume", "--out", "json"))
		})
	}
}

func TestACallWhosePythonIsKilledIsUnknown(t *testing.T) {
	t.Parallel()
	for where, log := range map[string]string{"state": "first before start", "callback": "first before start end", "template": "first before start"} {
		t.Run(where, func(t *testing.T) {
			r := onEmbedded(t, "faults")
			r.killAtTheGate(where)
			r.Sh(`kill -KILL "$(cat ~/pid)"; touch ~/open`)
			for range 2 {
				printed := r.Plan("resume")
				expect.Says(r.t, printed.Stdout+printed.Stderr, "outcome unknown", "Python ended in the middle of work.")
				expect.Equal(r.t, "the log", r.log(), log)
			}
			r.plan(0, "resume", "--rerun-unknown")
			expect.Equal(r.t, "the log", r.log(), log+" "+eachOnce)
			r.leftNothing()
		})
	}
}

// It could try again what may have been done.
func TestPythonNeverLearnsOfAnUnknownOutcome(t *testing.T) {
	r := onEmbedded(t, "faults")
	r.killAtTheGate("callback")
	r.Sh(`touch ~/open; until grep -qx end ~/log; do sleep 0.05; done`)
	plantest.AwaitSh(r.t, r.Host, `rm -rf ~/.sshplan/.plan-job-*`)
	printed := r.Plan("resume")
	expect.Says(r.t, printed.Stdout+printed.Stderr, "outcome unknown")
	expect.Equal(r.t, "the log", r.log(), "first before start end")
	r.leftNothing()
}

func TestAnEditedModuleIsAChangedSource(t *testing.T) {
	r := onEmbedded(t, "faults")
	r.killAtTheGate("state")
	r.Sh("touch ~/open")
	r.Write("_modules/work.py", "import steps\ndef step(word):\n    steps.note('edited')\n    return True\n")
	expect.Says(r.t, r.plan(1, "resume").Stderr, "_modules/work.py", "--accept-changes")
	r.plan(0, "resume", "--accept-changes")
	expect.Equal(r.t, "the log", r.log(), "first before start end after edited")
	r.leftNothing()
}

func TestOnARealHost(t *testing.T) {
	t.Parallel()
	fleet := testenv.System(t, testenv.Options{Tools: true})

	t.Run("through sudo, across a restart of sshd", func(t *testing.T) {
		r := withTree(t, fleet, "faults")
		r.AsSudo()
		run := r.Start(applyWithGate("callback")...)
		plantest.AwaitSh(r.t, r.Host, atTheGate)
		r.Sh("systemctl restart ssh")
		r.Host.Cut()
		r.Sh("touch ~/open")
		r.ranOnce("callback", run.Wait())
	})
	t.Run("a crash is unknown, and a reboot between calls is not", func(t *testing.T) {
		r := withTree(t, fleet, "faults")
		r.Sh("rm -f ~/log ~/open")
		run := r.Start(applyWithGate("state")...)
		plantest.AwaitSh(r.t, r.Host, atTheGate)
		r.Host.Crash()
		expect.Says(r.t, run.Wait().Stderr, "outcome unknown")
		expect.Equal(r.t, "the log", r.log(), "first before start")

		states := r.Apply("a: {module.run: [work.step: [a]]}\nboot: system.rebooted\nb: {module.run: [work.step: [b]]}")
		expect.Equal(r.t, "failed states", states.Failed(), "[]")
		expect.Equal(r.t, "the count in a new process", states["b"].Change("work.step"), 1)
	})
	t.Run("a host without Python is refused before it changes", func(t *testing.T) {
		r := withTree(t, fleet, "faults")
		r.Sh("mv /usr/bin/python3 /usr/bin/python3.away")
		r.Write("page.jinja", "{{ salt['work.step']('x') }}")
		for _, state := range []string{
			"work.done: [where: state]", "module.run: [work.step: [x]]", "cmd.run: [unless: [{fun: work.step, word: x}]]",
			"file.managed: [template: jinja, source: 'salt://page.jinja']", "file.managed: [template: py, contents: x]",
		} {
			r.Write("some.sls", "touch /root/changed: cmd.run\n/root/b: {"+state+"}")
			expect.Says(r.t, r.plan(1, "apply", "web1", "some").Stdout, "some.sls:2", "needs python3, version 3.6 or later, but it has no python3")
			r.Sh("test ! -e /root/changed")
		}
		expect.Says(r.t, r.exec(1, "work.step", "x"), "needs python3")
		expect.Equal(r.t, "a run that uses none", r.Apply("touch /root/changed: cmd.run").Failed(), "[]")
	})
}
