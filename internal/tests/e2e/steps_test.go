package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

func TestAPlanChangesTheControllerOnlyIfAsked(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	marker := filepath.Join(t.TempDir(), "marker")
	const onHost = "first: {salt.function: [name: cmd.run, tgt: web1, arg: ['" + note + "']]}\n"
	for step, advice := range map[string]string{
		marker + ": file.touch":                                       "plan apply",
		"touch " + marker + ": cmd.run":                               "--allow-local",
		"{% do salt['cmd.run']('touch " + marker + "') %}":            "--allow-local",
		"{% do salt['file.touch']('" + marker + "') %}":               "controller",
		"m: {module.run: [name: cmd.run, cmd: touch " + marker + "]}": "plan apply",
	} {
		r.says(r.plan(1, "run", r.Write("site.yaml", onHost+step)).Stdout, "site.yaml:2", advice)
	}
	if _, err := os.Stat(marker); err == nil {
		t.Fatal("a refused plan changed the controller")
	}
	r.equal("the host's record", r.Sh(readLog), "")

	r.run(0, "a: {cmd.run: [name: echo a >>"+marker+", local: true]}")
	r.run(0, "b: {cmd.run: [name: echo b >>"+marker+"]}", "--allow-local")
	text, _ := os.ReadFile(marker)
	r.equal("the controller's record", string(text), "a\nb\n")
}

func TestNestedSteps(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Names: []string{"lb", "web1", "web2", "web3"}})
	r.sub("take turns on their target", func(r rig) {
		r.Write("nested.sls", `tell: {salt.function: [name: cmd.run, tgt: lb, arg: ['mkdir ~/lock && sleep 0.2 && echo {{ grains.id }} >>~/told && rmdir ~/lock']]}`)
		r.plan(0, "apply", "web*", "nested")
		r.equal("the record", r.on("lb", "sort ~/told | xargs"), "web1 web2 web3")
	})
	r.sub("run on their own host, and on each other", func(r rig) {
		r.Write("inner.sls", `note: {cmd.run: [name: 'echo {{ pillar.by }} >>~/visitors']}`)
		r.Write("nested.sls", `tell: {salt.state: [tgt: web*, sls: inner, pillar: {by: {{ grains.id }}}]}`)
		r.says(r.plan(1, "apply", "web*", "nested").Stdout, "looks like a plan")
		r.plan(0, "apply", "web*", "nested", "--lenient")
		for _, host := range []string{"web1", "web2", "web3"} {
			r.equal(host+"'s record", r.on(host, "sort ~/visitors | xargs"), "web1 web2 web3")
		}
	})
	r.sub("cannot nest further", func(r rig) {
		r.Write("nested.sls", "own: test.nop\nagain: {salt.state: [tgt: lb, sls: nested]}")
		r.says(r.plan(1, "apply", "web1", "nested").Stdout, "cannot start steps of its own")
	})
	r.sub("may not reboot another host", func(r rig) {
		before := r.onAll(readBoot)
		r.Write("nested.sls", `restart: {salt.function: [name: system.reboot, tgt: lb]}`)
		r.says(r.plan(1, "apply", "web1", "nested").Stdout, "may not reboot another host")
		r.equal("rebooted", r.rebootedSince(before), "[false false false false]")
	})
}

func TestASecondStateRunIsRefusedOrQueued(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.Write("first.sls", "reboot: system.rebooted\nwork: {cmd.run: [name: '"+gate+"']}")
	r.Write("second.sls", `work: {cmd.run: [name: echo second >>~/log]}`)
	first := r.Start("apply", "web1", "first")
	r.awaitOn("web1", "test -s ~/log")
	jid := strings.Fields(strings.Split(r.plan(0, "jobs").Stdout, "\n")[1])[0]
	r.says(r.plan(1, "apply", "web1", "second").Stdout, jid, "queue=True")
	r.plan(0, "exec", "web1", "cmd.run", "true")

	queued := r.Start("apply", "web1", "second", "queue=True")
	r.awaitProgress(queued.Stderr, jid)
	r.Sh("touch ~/open")
	r.ended(0, first.Wait())
	r.ended(0, queued.Wait())
	r.equal("the record", r.Sh(readLog), "start end second")
}

func TestRunnersRunOtherPlans(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	r.Write("inner.sls", `work: {salt.function: [name: cmd.run, tgt: {{ pillar.host }}, arg: ['`+gate+`; test ! -e ~/broken']]}`)
	r.on("web2", "touch ~/broken")
	run := r.Start("run", "--out", "json", r.Write("site.yaml", `
both:
  salt.parallel_runners:
    - runners:
        one: {name: state.orchestrate, kwarg: {mods: inner, pillar: {host: web1}}}
        two: {name: state.orchestrate, kwarg: {mods: inner, pillar: {host: web2}}}
up:
  salt.runner: [name: manage.up, require: [both]]`))
	r.awaitOn("web1", "test -s ~/log")
	r.awaitOn("web2", "test -s ~/log")
	r.onAll("touch ~/open")
	steps := r.Steps(r.ended(1, run.Wait()))
	r.says(steps["both"].Comment, "Runner two failed", "failed on minions: web2")
	r.equal("failed steps", steps.Failed(), "[both up]")

	r.on("web2", "rm ~/broken")
	steps = r.Steps(r.plan(0, "resume", "--out", "json"))
	r.equal("the runner's value", steps["up"].Change("return"), "['web1', 'web2']")
	r.equal("records", strings.Join(r.onAll(readLog), "; "), "start end; start end start end")
}

func TestAgentFunctionsSayWhatTheyDo(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	for _, function := range []string{"saltutil.sync_all", "saltutil.refresh_pillar", "mine.update"} {
		printed := r.plan(0, "exec", "web1", function, "--out", "json")
		r.says(printed.Stderr, function+": there is no agent")
		r.says("{} True", value.Repr(r.Returns(printed)["web1"]))
	}
}
