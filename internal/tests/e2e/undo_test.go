package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/testenv"
)

const (
	readConf  = "cat /srv/conf"
	keptJobs  = "ls /var/lib/sshplan/undo 2>/dev/null | wc -l"
	confState = "conf: {file.managed: [name: /srv/conf, contents: new]}\n"
	// checkState fails on the hosts that have /srv/sick.
	checkState = "check: {cmd.run: [name: 'test ! -e /srv/sick', undo: 'echo undone >>~/log']}\n"
)

func (r rig) lastJob() string {
	r.t.Helper()
	jobs, err := os.ReadDir(filepath.Join(r.StateDir, "jobs"))
	if err != nil {
		r.t.Fatal(err)
	}
	return jobs[len(jobs)-1].Name()
}

// applyAll applies a text to all hosts, and returns the job's ID.
func (r rig) applyAll(sls string, flags ...string) string {
	r.t.Helper()
	r.plan(0, append([]string{"apply", "*", r.Write("job.sls", sls)}, flags...)...)
	return r.lastJob()
}

func TestUndo(t *testing.T) {
	r := onSystem(t, testenv.Options{Hosts: 2, DemoApp: true})
	for name, test := range map[string]func(rig){
		"on request": undoOnRequest, "refusals": undoRefusals, "on failure": undoOnFailure, "steps": undoOfSteps, "at a pause": undoAtAPause,
		"killed": undoKilled, "bound and age": undoBoundAndAge, "secrets": undoHidesSecrets, "another login": undoAsAUser,
		"after a crash": undoAfterACrash, "a script that never ran": undoOnlyWhatRan, "changed before a resume": undoResumedAsksAgain,
		"changed between steps": undoSparesWorkBetweenSteps, "a function at work": undoWaitsForAFunction, "a service that runs": undoStartsNothing,
	} {
		r.onAll("rm -rf /srv/* /var/lib/sshplan/undo ~/log ~/open; echo old >/srv/conf")
		r.sub(name, test)
	}
}

func undoOnRequest(r rig) {
	const states = confState + checkState + "plain: {cmd.run: [name: 'true']}"
	plain := r.applyAll("other: {file.managed: [name: /srv/other]}")
	r.says(r.plan(1, "undo").Stderr, plain, "without --undoable")
	predicted := r.plan(0, "apply", "*", r.Write("job.sls", states), "--undoable", "--test")
	r.says(predicted.Stdout, "Could not be undone: the command true")
	r.equal("kept without the flag, and by a test", r.onAll(keptJobs), "[0 0]")

	jid := r.applyAll(states, "--undoable")
	r.equal("what others may read", r.on("web1", "find /var/lib/sshplan/undo ! -name saved -perm /077"), "")
	r.plan(0, "exec", "*", "test.ping")
	r.says(r.plan(0, "undo", "--test").Stdout, "/srv/conf", "would be put back", "Cannot be taken back: the command true")
	r.equal("after a test", r.onAll(readConf), "[new new]")

	r.Roster, r.SSHConfig = "", "" // the job knows its way
	r.plan(0, "undo", jid, "--limit", "web2")
	r.equal("with --limit", r.onAll(readConf), "[new old]")
	r.says(r.plan(0, "undo", "--batch", "1").Stdout, "Not all of job "+jid)
	r.equal("the files", r.onAll(readConf), "[old old]")
	r.equal("the undo commands", r.onAll(readLog), "[undone undone]")
	r.says(r.plan(0, "report").Stdout, "undo")
	r.says(r.plan(1, "undo", r.lastJob()).Stderr, "is an undo itself")

	r.plan(0, "undo", "--forget", jid)
	r.equal("kept after --forget", r.onAll(keptJobs), "[0 0]")
	r.says(r.plan(1, "undo", jid).Stdout, "The host has nothing of what the job changed")
}

func undoRefusals(r rig) {
	jid := r.applyAll("mode: {file.managed: [name: /srv/conf, mode: 600, replace: false]}\n"+confState+
		"other: {file.managed: [name: /srv/other]}\nedit: {cmd.run: [name: 'echo own >>/srv/other', undo: ':']}", "--undoable")
	r.on("web1", "echo mine >/srv/conf")
	const describe = "cd /srv; echo $(stat -c %a conf) $(cat conf) $(ls)"
	r.says(r.plan(1, "undo", "--test").Stdout, "Refused /srv/conf: it has changed since the job")
	r.says(r.plan(1, "undo").Stdout, "Refused /srv/conf", "Not all of job", "All that job "+jid+" changed is as it was")
	r.equal("refused", r.onAll(describe), "[600 mine conf 644 old conf]")
	r.plan(0, "undo", "--force")
	r.equal("forced", r.onAll(describe), "[644 old conf 644 old conf]")
}

func undoOnFailure(r rig) {
	r.on("web1", "touch /srv/sick")
	failed := r.plan(2, "apply", "*", r.Write("job.sls", confState+checkState), "--undo-on-failure", "--batch", "1")
	r.says(failed.Stderr, "1 failed: web1", "was undone")
	r.equal("after the failure", r.onAll(readConf+"; "+readLog), "[old\nundone old]")
	r.on("web1", "rm /srv/sick")
	if resumed := r.plan(0, "resume"); strings.Contains(resumed.Stdout, "earlier try") || strings.Contains(resumed.Stdout, "undo.") {
		r.t.Errorf("what was undone is still in the results: %v", resumed)
	}
	r.equal("after the resume", r.onAll(readConf), "[new new]")
	r.plan(0, "undo")
	r.equal("after an undo of both tries", r.onAll(readConf+"; "+readLog), "[old\nundone undone old\nundone]")
}

func undoOfSteps(r rig) {
	r.Write("first.sls", confState)
	r.Write("second.sls", "conf: {file.managed: [name: /srv/conf, contents: newer]}\n"+checkState)
	r.on("web2", "touch /srv/sick")
	r.run(1, `
first: {salt.state: [tgt: '*', sls: first, undoable: true]}
call: {salt.function: [name: file.write, tgt: '*', arg: [/srv/written, x], undoable: true]}
unkept: {salt.function: [name: file.touch, tgt: web1, arg: [/srv/stays]]}
second: {salt.state: [tgt: '*', sls: second, undo_on_failure: true]}`)
	jid := r.lastJob()
	r.equal("only the failed step is undone", r.onAll(readConf), "[newer new]")
	r.says(r.plan(0, "undo").Stdout, "what the step 'unkept' did, as it was not undoable")
	r.equal("the hosts", r.onAll("cd /srv; echo $(cat conf) $(ls)"), "[old conf stays old conf sick]")
	r.says(r.plan(1, "resume", jid).Stderr, "cannot go on")
}

func undoAtAPause(r rig) {
	paused := r.Plan("apply", "*", r.Write("job.sls", confState), "--undoable", "--batch", "1,pause,1")
	jid := r.lastJob()
	r.says(paused.Stderr, "is paused", "plan undo "+jid)
	r.equal("at the pause", r.onAll(readConf), "[new old]")
	r.plan(0, "undo")
	r.equal("undone", r.onAll(readConf), "[old old]")
	r.says(r.plan(0, "locks").Stderr, "on 0 hosts")
	r.says(r.plan(1, "resume", jid, "--approve").Stderr, "cannot go on")
}

func undoKilled(r rig) {
	r.plan(0, "apply", "web1", r.Write("job.sls", confState+"slow: {cmd.run: [name: 'true', undo: '"+gate+"']}"), "--undoable")
	undoing := r.Spawn("undo")
	r.awaitOn("web1", "test -s ~/log")
	r.kill(undoing)
	r.on("web1", "touch ~/open")
	r.says(r.plan(0, "resume").Stdout, "is as it was before")
	r.equal("after the resume", r.on("web1", readConf+"; "+readLog), "old\nstart end")

	// A job that was killed keeps its lease for minutes, and cannot say what its last state did.
	r.on("web1", "rm ~/log ~/open")
	applying := r.Spawn("apply", "web1", r.Write("job.sls", confState+"slow: {cmd.run: [name: '"+gate+"', undo: 'echo undone >>~/log']}"), "--undoable")
	r.awaitOn("web1", "test -s ~/log")
	r.kill(applying)
	r.on("web1", "touch ~/open")
	r.says(r.plan(1, "undo").Stdout, "the job stopped in this state")
	r.plan(0, "undo", "--force")
	r.equal("after the undo", r.on("web1", readConf+"; "+readLog), "old\nstart end undone")
}

func undoOnlyWhatRan(r rig) {
	r.Write("broken.sh", "{{ nothing }}")
	r.plan(1, "apply", "web1", r.Write("job.sls", `
salt://missing.sh: {cmd.script: [undo: 'echo missing >>~/log']}
salt://broken.sh: {cmd.script: [template: jinja, undo: 'echo broken >>~/log']}
'false': {cmd.run: [undo: 'echo failed >>~/log']}`), "--undo-on-failure")
	r.equal("the undo commands", r.on("web1", readLog), "failed")
}

func undoResumedAsksAgain(r rig) {
	r.plan(0, "apply", "web1", r.Write("job.sls", confState+"slow: {cmd.run: [name: 'true', undo: '"+gate+"']}"), "--undoable")
	undoing := r.Spawn("undo")
	r.awaitOn("web1", "test -s ~/log")
	r.kill(undoing)
	r.on("web1", "echo mine >/srv/conf; touch ~/open")
	r.says(r.plan(1, "resume").Stdout, "Refused /srv/conf: it has changed since the job")
	r.equal("the file", r.on("web1", readConf), "mine")
}

// The second step keeps nothing. It waits, after its guard, for as long as its watchdog needs to look at what is kept.
func undoSparesWorkBetweenSteps(r rig) {
	r.Write("first.sls", confState)
	r.Write("second.sls", "skipped: {cmd.run: [name: 'true', unless: 'true']}\nwait: {module.run: [test.sleep: [4]]}")
	r.run(0, `
first: {salt.state: [tgt: web1, sls: first, undoable: true]}
other: {salt.function: [name: cmd.run, tgt: web1, arg: ['echo mine >/srv/conf']]}
second: {salt.state: [tgt: web1, sls: second, undo_on_lockout: 60]}`)
	r.says(r.plan(1, "undo").Stdout, "Refused /srv/conf")
	r.equal("the file", r.on("web1", readConf), "mine")
}

func undoWaitsForAFunction(r rig) {
	r.on("web1", `printf '[Service]\nExecStartPre=/bin/sh /srv/gate\nExecStart=/bin/sleep infinity\nUser=root\n' >/run/systemd/system/gated.service
		echo '`+gate+`' >/srv/gate; systemctl daemon-reload`)
	starting := r.Spawn("exec", "web1", "service.start", "gated", "--undoable")
	r.awaitOn("web1", "test -s ~/log")
	r.kill(starting)
	r.says(r.plan(1, "undo", "--timeout", "1").Stdout, "a command of it still runs")
	r.on("web1", "touch ~/open")
	r.plan(0, "undo", "--force")
	r.equal("the service", r.on("web1", "systemctl is-active gated; :"), "inactive")
}

func undoStartsNothing(r rig) {
	r.ApplyUndoable(confState + "demo-app: {service.running: [watch: [conf]]}")
	if printed := r.plan(0, "undo").Stdout; !strings.Contains(printed, "restart demo-app") || strings.Contains(printed, " start demo-app") {
		r.t.Errorf("want a restart, and no start: %s", printed)
	}
}

func undoAfterACrash(r rig) {
	kept := "cd /var/lib/sshplan/undo/" + r.applyAll(confState+checkState, "--undoable") + "; "
	r.on("web1", kept+"for id in $(cat log); do echo '1 of another boot' >$id/began; done; echo half >/srv/conf")
	r.on("web2", kept+"echo 2 >format")
	r.says(r.plan(1, "undo").Stdout, "an earlier undo was cut short", "needs a newer release")
	r.equal("the file is put back, and the command is not run again", r.onAll(readConf+"; "+readLog), "[old new]")
}

func undoBoundAndAge(r rig) {
	const state = "huge: {file.absent: [name: /srv/huge]}"
	r.on("web1", "truncate -s 3G /srv/huge")
	r.says(r.plan(0, "apply", "web1", r.Write("job.sls", state), "--undoable", "--test").Stdout, "it would fail")
	r.says(r.Apply(state, "--undoable")["huge"].Comment, "was not made", "at most 2048 MiB")
	r.equal("the file", r.on("web1", "stat -c %s /srv/huge"), 3<<30)

	old := r.applyAll(confState, "--undoable")
	r.on("web1", "touch -d '15 days ago' /var/lib/sshplan/undo/"+old+"/log")
	r.on("web2", "touch -d '13 days ago' /var/lib/sshplan/undo/"+old+"/log")
	r.applyAll("other: {file.managed: [name: /srv/other]}", "--undoable")
	r.equal("hosts that keep the old job", r.onAll("ls /var/lib/sshplan/undo | grep "+old+" | wc -l"), "[0 1]")
}

func undoHidesSecrets(r rig) {
	const secret = "hunter2-hunter2"
	r.applyAll(`login: {cmd.run: [name: 'true {{ pillar.token }}', undo: 'echo {{ pillar.token }} >&2; false']}
plain: {cmd.run: [name: ': {{ pillar.token }}']}
/srv/{{ pillar.token }}: file.managed`, "--undoable", "--pillar", "{token: "+secret+"}", "--secret", "token")
	if undone := r.plan(1, "undo", "-v"); strings.Contains(undone.Stdout+undone.Stderr, secret) || !strings.Contains(undone.Stdout, "withheld") {
		r.t.Errorf("want the secret withheld: %v", undone)
	}
}

func undoAsAUser(r rig) {
	roster, err := os.ReadFile(r.Fleet.SudoRoster)
	if err != nil {
		r.t.Fatal(err)
	}
	r.Roster = r.Write("plain.yaml", strings.ReplaceAll(strings.ToLower(string(roster)), "sudo: true", "sudo: false"))
	r.on("web1", "echo old >~ops/own; chown ops: ~ops/own; chmod 622 /srv/conf")
	states := r.ApplyUndoable("own: {file.managed: [name: ~ops/own, contents: new]}\nunreadable: {module.run: [file.write: [/srv/conf, new]]}")
	r.says(states["unreadable"].Comment, "/srv/conf cannot be read")
	r.equal("kept in the home", r.on("web1", "ls -d ~ops/.sshplan/undo*/* | wc -l; "+readConf), "1\nold")
	r.plan(0, "undo")
	r.equal("the file", r.on("web1", "cat ~ops/own"), "old")
}
