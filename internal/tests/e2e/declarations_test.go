package e2e

import (
	"testing"

	"github.com/sshplan/sshplan/testenv"
)

func TestModuleRunJudgesByTheValue(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.Write("failing.sls", "inner: test.fail_without_changes")
	states := r.Apply(`
a: {module.run: [name: cmd.run, cmd: 'echo 0; false']}
b: {module.run: [cmd.retcode: ['false']]}
c: {module.run: [cmd.run_all: ['false']]}
d: {module.run: [name: cmd.run_all, cmd: 'false']}
e: {module.run: [state.sls: [failing]]}`)
	r.equal("results", course(states), "a+ b+ c! d! e!")
	r.equal("changes of the newer and the older form", []bool{states["c"].Changed(), states["d"].Changed()}, "[false true]")
}

func TestOneIDRunsWithoutWhatItListensTo(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.Write("app.sls", `
first: {cmd.run: [name: echo first >>~/log]}
heard: {cmd.run: [name: echo heard >>~/log]}
asked: {cmd.run: [name: echo asked >>~/log, require: [first], listen: [cmd: heard]]}`)
	r.plan(0, "exec", "web1", "state.sls_id", "asked", "app")
	r.equal("the record", r.Sh(readLog), "first asked")
}

func TestListenersRunInTheOrderOfTheirDeclarations(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	states := r.Apply(`
a: {test.succeed_with_changes: [listen_in: [test: second]]}
b: {test.succeed_with_changes: [listen_in: [test: first]]}
first: test.nop
second: test.nop`)
	r.equal("results", course(states), "a+ b+ first second listener_second+ listener_first+")
}

func TestRequisitesThatSaltLetsPass(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.equal("results", course(r.Apply(`
a: test.fail_without_changes
b: {test.succeed_with_changes: [onfail: [test.fail_without_changes: a]]}
c: {test.succeed_with_changes: [require: [{test: b}, {pkg: null}]]}`)), "a! b+ c+")
}
