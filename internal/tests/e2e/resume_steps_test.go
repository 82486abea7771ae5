//go:build unix

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/testenv"
)

func TestAGuardDoesNotSkipAStepThatIsHalfDone(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	r.Write("site.yaml", `all: {salt.function: [name: cmd.run, tgt: '*', arg: ['`+gate+`'], batch: 1, unless: 'test -e `+filepath.Join(r.Root, "live")+`']}`)
	run := r.Start("run", "site")
	r.awaitOn("web1", "test -s ~/log")
	run.Interrupt()
	r.awaitProgress(run.Stderr, "interrupted")
	r.onAll("touch ~/open")
	r.ended(1, run.Wait())
	r.Write("live", "") // the first host now serves the new version
	r.plan(0, "resume")
	r.equal("records", strings.Join(r.onAll(readLog), "; "), "start end; start end")
}

func TestAHandlerRunsForEachFailureOfItsStep(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.run(1, `
deploy: {salt.function: [name: cmd.run, tgt: web1, arg: ['echo deploy >>~/log; false']]}
rollback: {salt.function: [name: cmd.run, tgt: web1, arg: ['echo rollback >>~/log'], onfail: [deploy]]}`)
	r.plan(1, "resume")
	r.plan(1, "resume")
	r.equal("the record", r.Sh(readLog), "deploy rollback deploy rollback deploy rollback")
}

func TestResumeAttachesAStepsLaterAttempt(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.Write("site.yaml", `work: {salt.function: [name: cmd.run, tgt: web1, retry: {attempts: 2, interval: 0},
  arg: ['[ -e ~/tried ] || { touch ~/tried; exit 1; }; `+gate+`']]}`)
	process := r.Spawn("run", "site")
	r.awaitOn("web1", "test -s ~/log")
	r.kill(process)
	r.Sh("touch ~/open")
	r.awaitOn("web1", "grep -q end ~/log")
	r.plan(0, "resume")
	r.equal("the record", r.Sh(readLog), "start end")
}

func TestResumeFinishesARollbackBeforeItTriesAgain(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.Write("site.yaml", `
deploy: {salt.function: [name: cmd.run, tgt: web1, arg: ['echo deploy >>~/log; test -e ~/open']]}
rollback: {salt.function: [name: cmd.run, tgt: web1, arg: ['`+gate+`'], onfail: [deploy]]}`)
	process := r.Spawn("run", "site")
	r.awaitOn("web1", "grep -q start ~/log")
	r.kill(process)
	r.Sh("touch ~/open")
	steps := r.Steps(r.plan(1, "resume", "--out", "json"))
	r.equal("the rollback's result", steps["rollback"].Change("ret:web1"), "passed")
	r.equal("the record", r.Sh(readLog), "deploy start end")
	r.plan(0, "resume")
	r.equal("the record", r.Sh(readLog), "deploy start end deploy")
}

func TestAllowFailDoesNotCoverAHostThatMayBeAtWork(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	run := r.Start("run", r.Write("site.yaml", `work: {salt.function: [name: cmd.run, tgt: web1, arg: ['`+gate+`'], allow_fail: 1, timeout: 1]}`))
	r.awaitOn("web1", "test -s ~/log")
	r.Host.PowerOff()
	r.says(r.ended(1, run.Wait()).Stdout, "collects the result")
}
