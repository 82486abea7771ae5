package e2e

import (
	"testing"

	"github.com/sshplan/sshplan/testenv"
)

func TestAPlanPausesWithModuleRun(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.equal("results", course(r.run(0, `
older: {module.run: [name: test.sleep, length: 0]}
newer: {module.run: [test.sleep: [0]]}
after: {salt.function: [tgt: web1, name: test.ping]}`)), "older+ newer+ after+")
	for _, step := range []string{
		"a: {module.run: [test.sleep: [0], cmd.run: ['true']]}",
		"test.sleep: {module.run: [cmd.run: ['true']]}",
		"a: {module.run: [name: cmd.run, cmd: 'true', test.sleep: [0]]}",
	} {
		r.says(r.plan(1, "run", r.Write("site.yaml", step)).Stdout, "a state for hosts")
	}
}

func TestRunnersForCachesHaveNothingToDo(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.equal("results", course(r.run(0, `
sync: {salt.runner: [name: saltutil.sync_modules]}
clear: {salt.runner: [name: cache.clear_pillar, tgt: '*']}`)), "sync+ clear+")
}

func TestAnEmptyTargetMatchesNoHost(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.Write("note.sls", "note: {cmd.run: [name: echo ran >>~/log]}")
	r.equal("results", course(r.run(1, `
a: {salt.state: [tgt: "{{ [] | join(',') }}", tgt_type: list, sls: note, expect_minions: false]}
b: {salt.state: [tgt: '', sls: note]}
c: {salt.function: [tgt: web1, name: test.ping]}`)), "a b! c+")
	r.equal("the record", r.Sh(readLog), "")
}

func TestAMarkedMapAmongArgsIsNamedArguments(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	steps := r.run(0, "a: {salt.function: [tgt: web1, name: test.arg, arg: [x, {n: 1, __kwarg__: true}]]}")
	r.equal("the return", steps["a"].Change("ret"), "{'web1': {'args': ['x'], 'kwargs': {'n': 1}}}")
}

func TestAWaitSeesAHostThatWasOffAtFirst(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	r.host("web2").PowerOff()
	run := r.Start("run", r.Write("site.yaml", `
power_on: {salt.function: [name: cmd.run, tgt: web1, arg: ['`+gate+`']]}
wait: {salt.wait_for_event: [name: salt/minion/*/start, id_list: [web2], require: [power_on]]}`), "--out", "json")
	r.awaitOn("web1", "test -s ~/log")
	r.host("web2").PowerOn()
	r.Sh("touch ~/open")
	r.equal("hosts seen", r.Steps(r.ended(0, run.Wait()))["wait"].Change("minions_seen"), "['web2']")
}
