//go:build unix

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sshplan/sshplan/testenv"
)

const deployAndRollBack = `
deploy: {salt.function: [name: cmd.run, tgt: '*', arg: ['echo deploy >>~/log; test -e ~/well']]}
rollback: {salt.function: [name: cmd.run, tgt: '*', arg: ['echo rollback >>~/log'], onfail: [deploy]]}`

func TestResumeAsksAboutHostsThatAHandlerActedOn(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	for flag, web1 := range map[string]string{"--rerun-step": "deploy rollback deploy", "--keep-succeeded": "deploy rollback"} {
		r.sub(flag, func(r rig) {
			r.onAll("rm -f ~/log ~/well")
			r.on("web1", "touch ~/well")
			r.says(r.plan(1, "run", r.Write("site.yaml", deployAndRollBack)).Stderr, " --rerun-step", " --keep-succeeded")
			r.on("web2", "touch ~/well")
			events := r.plan(0, "events").Stdout
			r.says(r.plan(1, "resume").Stderr, "'rollback'", "in it: web1.", "--rerun-step", "--keep-succeeded")
			r.equal("events after the refusal", r.plan(0, "events").Stdout, events)

			resumed := r.plan(0, "resume", flag, "--out", "json")
			steps := r.Steps(resumed)
			r.says(resumed.Stderr, "rollback (salt.function): changed, before this resume")
			r.equal("records", strings.Join(r.onAll(readLog), "; "), web1+"; deploy rollback deploy")
			r.says(steps["rollback"].Comment, "ran on web1, web2")
		})
	}
	r.sub("in a nested plan", func(r rig) {
		r.onAll("rm -f ~/log ~/well")
		r.on("web1", "touch ~/well")
		r.Write("inner.sls", "first: {salt.function: [name: cmd.run, tgt: web1, arg: ['echo first >>~/log']]}"+deployAndRollBack)
		r.run(1, "inner: {salt.runner: [name: state.orchestrate, mods: inner]}")
		r.on("web2", "touch ~/well")
		r.says(r.plan(1, "resume").Stderr, "--rerun-step")
		r.plan(0, "resume", "--rerun-step")
		r.equal("the record", r.Sh(readLog), "first deploy rollback deploy")
	})
}

func TestResumeWarnsOfLaterStepsOnTheSameHosts(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.run(1, `
deploy: {salt.function: [name: cmd.run, tgt: web1, arg: [test -e ~/well]]}
undrain: {salt.function: [name: cmd.run, tgt: web1, arg: ['`+note+`']]}
announce: {test.nop: [require: [deploy]]}`)
	r.says(r.plan(1, "resume").Stderr, "'undrain' has acted on web1", "Steps that did not run: announce (test.nop)")
}

func TestAHostWhoseNestedStepCannotBeDoneIsInterrupted(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Names: []string{"web1", "lb"}})
	r.Write("restore.sls", `restore: {cmd.run: [name: echo restore >>~/log]}`)
	r.Write("work.sls", `
work: {cmd.run: [name: echo work >>~/log]}
restore: {salt.state: [tgt: lb, sls: restore, timeout: 1]}
after: {cmd.run: [name: echo after >>~/log]}`)
	printed := func(r rig, args ...string) string {
		return strings.Join(strings.Fields(r.plan(1, args...).Stderr), " ")
	}

	r.host("lb").PowerOff()
	r.says(printed(r, "apply", "web1", "work"), "1 interrupted: web1", "'restore' could not be finished on lb", "did not run on web1: after (cmd.run)")
	r.host("lb").PowerOn()

	other := *r.Project
	other.StateDir = t.TempDir()
	r.Write("hold.sls", `hold: {cmd.run: [name: '`+gate+`']}`)
	holder := other.Start("apply", "lb", "hold")
	r.awaitOn("lb", "test -s ~/log")
	r.says(printed(r, "resume"), "1 interrupted: web1", "in use by")
	r.on("lb", "touch ~/open")
	r.ended(0, holder.Wait())

	r.plan(0, "resume")
	r.equal("records", r.on("web1", readLog)+"; "+r.on("lb", readLog), "work after; start end restore")
}

func TestChangesOutliveAFailure(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.Write("work.sls", `
conf: {file.managed: [name: ~/conf, contents: fresh]}
gate: {cmd.run: [name: 'test -e ~/well || { touch ~/well; false; }']}
restart: {cmd.run: [name: '`+note+`', onchanges: [conf], require: [gate]]}`)
	r.Sh("echo old >~/conf")
	r.plan(1, "apply", "web1", "work")
	r.Host.PowerOff()
	r.says(r.plan(1, "resume").Stdout, "+fresh", "[Not connected]")
	r.Host.PowerOn()
	r.says(r.plan(0, "resume").Stdout, "+fresh")
	r.says(r.plan(0, "report").Stdout, "fresh")
	r.equal("restarts after a resume", r.Sh(readLog), "ran")

	r.Sh("rm ~/well ~/log; echo old >~/conf")
	steps := r.run(0, `all: {salt.state: [tgt: web1, sls: work, retry: {attempts: 2, interval: 0}]}`)
	r.says(steps["all"].Returns().States("web1")["conf"].Change("diff"), "+fresh")
	r.equal("restarts after a retry", r.Sh(readLog), "ran")
}

func TestASignalThatIsIgnoredStaysIgnored(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	process := r.SpawnAfter("trap '' HUP INT", "exec", "*", "cmd.run", gate, "--batch", "1")
	r.awaitOn("web1", "test -s ~/log")
	r.signal(process, syscall.SIGHUP)
	r.signal(process, os.Interrupt)
	r.onAll("touch ~/open")
	r.ended(0, process.Wait())
}

func TestAReactingStepActsOnceOnEachChange(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Names: []string{"web1", "web2", "lb"}})
	r.Write("conf.sls", `conf: {file.managed: [name: ~/conf, contents: new]}`)
	r.host("web2").PowerOff()
	r.run(1, `
config: {salt.state: [tgt: 'web*', sls: conf]}
restart: {salt.function: [name: cmd.run, tgt: 'web*', arg: ['`+note+`'], onchanges: [config]]}
reload: {salt.function: [name: cmd.run, tgt: lb, arg: ['`+note+`'], onchanges: [config]]}`, "--skip-unreachable")
	r.plan(1, "resume")
	r.host("web2").PowerOn()
	r.plan(0, "resume")
	r.equal("records", strings.Join(r.onAll(readLog), "; "), "ran; ran; ran ran")
}

func TestAHandlerThatIsNoLongerCalledForFiresNothing(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	r.run(1, `
deploy: {salt.function: [name: cmd.run, tgt: web1, arg: [test -e ~/well]]}
other: {salt.function: [name: cmd.run, tgt: '*', arg: ['`+note+`; [ -e ~/well ] || [ $(uname -n) = web2 ]']]}
rollback: {salt.function: [name: cmd.run, tgt: web1, arg: ['false'], onfail: [deploy]]}
pin: {salt.function: [name: cmd.run, tgt: web1, arg: [echo pin >>~/log], onchanges: [rollback]]}`)
	r.Sh("touch ~/well")
	steps := r.Steps(r.plan(0, "resume", "--rerun-step", "--out", "json"))
	r.says(steps["rollback"].Comment, "It ran before the job was resumed, and failed")
	r.equal("records", strings.Join(r.onAll(readLog), "; "), "ran ran; ran")
}

func TestAGuardIsPlayedBackWithTheGrainsThatItSaw(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	const file = `${PLAN_TESTENV_ROOT:?}/etc/salt/grains`
	r.Sh(`mkdir -p $(dirname ` + file + `)`)
	r.Write("work.sls", `
{{ grains.kernel }}: test.nop
work: {cmd.run: [name: 'echo done: true >`+file+`; `+gate+`', unless: [{fun: grains.get, args: [done]}]]}`)
	process := r.Spawn("apply", "web1", "work")
	r.awaitOn("web1", "test -s ~/log")
	r.kill(process)
	r.Sh("touch ~/open")
	r.says(r.plan(0, "resume").Stdout, "passed")
	r.equal("the record", r.Sh(readLog), "start end")
}

func TestEarlierChangesStayMaskedWithoutTheirPillar(t *testing.T) {
	const plain, secret = "pillar-81c2aa", "secret-5d09fe"
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	r.Write("pillar/top.sls", `base: {'*': [data]}`)
	r.Write("pillar/data.sls", "{plain: "+plain+", pw: "+secret+"}")
	r.Write("work.sls", `
say: {cmd.run: [name: 'echo {{ pillar.plain }} {{ pillar.pw }}']}
gate: {cmd.run: [name: test -e ~/well]}`)
	r.plan(2, "apply", "*", "work", "--secret", "pw", "--batch", "2")
	r.Host.PowerOff()
	away := r.plan(2, "resume").Stdout
	r.Host.PowerOn()
	r.onAll("touch ~/well")
	r.Write("pillar/data.sls", "{plain: rotated-1, pw: rotated-2}")
	for _, printed := range []string{away, r.plan(0, "resume", "--accept-changes").Stdout} {
		r.equal("pillar and the secret in the results", []bool{strings.Contains(printed, plain), strings.Contains(printed, secret)}, "[true false]")
	}
	events := r.plan(0, "events").Stdout
	r.equal("pillar and the secret in the events", []bool{strings.Contains(events, plain), strings.Contains(events, secret)}, "[false false]")
}
