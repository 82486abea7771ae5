//go:build unix

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

const readLog = "cat ~/log 2>/dev/null | xargs"

func (r rig) kill(process *plantest.Process) {
	r.t.Helper()
	if err := process.Kill(); err != nil {
		r.t.Fatalf("%v: %v", err, process.Wait())
	}
	r.ended(-1, process.Wait())
}

func (r rig) signal(process *plantest.Process, signal os.Signal) {
	r.t.Helper()
	if err := process.Signal(signal); err != nil {
		r.t.Fatalf("%v: %v", err, process.Wait())
	}
}

func TestResumeAttachesAnInstallAndRebootsOnce(t *testing.T) {
	r := onSystem(t, testenv.Options{Hosts: 3})
	r.onAll(gatedInstall + `
printf '#!/bin/sh\necho reboot >>/root/log; exec systemctl reboot\n' >/usr/local/sbin/reboot; chmod +x /usr/local/sbin/reboot
printf '[Unit]\nBefore=ssh.service ssh.socket\nDefaultDependencies=no\n[Service]\nType=oneshot\nExecStart=/bin/sh /root/hold\n[Install]\nWantedBy=sysinit.target\n' >/etc/systemd/system/hold.service
echo 'while [ -e /root/held ]; do sleep 0.1; done' >/root/hold; systemctl enable hold`)
	r.on("web1", "touch /root/open")
	r.on("web2", "touch /root/held")
	r.on("web3", "touch /root/open")
	r.Write("slow.sls", `
demo-slow: pkg.installed
reboot: {system.rebooted: [onchanges: [demo-slow]]}
after: {cmd.run: [name: echo after >>/root/log, onchanges: [reboot]]}`)
	r.Write("site.yaml", `
first: {salt.function: [name: cmd.run, tgt: web1, arg: [echo first >>/root/log]]}
all: {salt.state: [tgt: '*', sls: slow]}`)

	process := r.Spawn("run", "site", "--batch", "1")
	r.awaitOn("web2", "grep -q start /var/log/demo-slow")
	r.says(r.plan(1, "resume").Stderr, "running")
	r.kill(process)
	r.says(r.plan(0, "jobs").Stdout, "died")

	boot := r.on("web2", readBoot)
	process = r.Spawn("resume")
	r.awaitProgress(process.Stderr, "web2")
	r.on("web2", "touch /root/open")
	r.awaitOn("web2", `test "$(`+readBoot+`)" != `+boot)
	r.kill(process)
	r.equal("the third host so far", r.on("web3", slowRecord), "")

	process = r.Spawn("resume", "--out", "json")
	r.on("web2", "rm /root/held")
	printed := r.ended(0, process.Wait())
	returns := r.Steps(printed)["all"].Returns()
	for _, host := range []string{"web1", "web2", "web3"} {
		r.equal(host+"'s changed states", returns.States(host).Changed(), "[after demo-slow reboot]")
		r.equal(host+"'s install", returns.States(host)["demo-slow"].Change("demo-slow:new"), "1.0")
		r.equal(host+"'s package record", r.on(host, slowRecord), "start\nend")
	}
	r.equal("the hosts' records", strings.Join(r.onAll(readLog), "; "), "first reboot after; reboot after; reboot after")
	r.equal("files left", r.onAll(plantest.ListLeftovers), "[  ]")

	jid := strings.Fields(lastLine(r.plan(0, "jobs").Stdout))[0]
	r.equal("the stored results", r.plan(0, "jobs", jid, "--out", "json").Stdout, printed.Stdout)
	r.says(lastLine(r.plan(0, "events").Stdout), "salt/run/"+jid+"/ret", "pkg_|-demo-slow")
	if kept, _ := filepath.Glob(filepath.Join(r.StateDir, "jobs", "*", "resume.jsonl")); len(kept) > 0 {
		t.Errorf("a job that succeeded keeps %v", kept)
	}
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndex(text, "\n")+1:]
}

func TestACrashUnderACommandIsNotRepeatedUnasked(t *testing.T) {
	r := onSystem(t, testenv.Options{})
	r.Write("work.sls", `
work: {cmd.run: [name: '`+gate+`', retry: {attempts: 3, interval: 0}]}
next: {cmd.run: [name: echo next >>~/log, require: [work]]}`)
	run := r.Start("apply", "web1", "work", "--out", "json")
	r.awaitOn("web1", "test -s ~/log")
	r.Host.Crash()
	r.Sh("touch ~/open")
	for _, printed := range []plantest.Result{r.ended(1, run.Wait()), r.plan(1, "resume", "--out", "json")} {
		r.says(r.Returns(printed).States("web1")["work"].Comment, "Outcome unknown", "restarted", "--rerun-unknown")
		r.says(printed.Stderr, "outcome unknown")
		r.equal("the record", r.Sh(readLog), "start")
	}
	r.plan(0, "resume", "--rerun-unknown")
	r.equal("the record", r.Sh(readLog), "start start end next")
	r.equal("files left", r.Sh(plantest.ListLeftovers), "")
}

func TestTheFirstInterruptLetsRunningHostsFinish(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	r.Write("work.sls", `
work: {cmd.run: [name: '`+gate+`']}
restore: {cmd.run: [name: echo restored >>~/log]}`)
	r.Write("site.yaml", `
all: {salt.state: [tgt: '*', sls: work, batch: 1]}
later: {salt.function: [name: cmd.run, tgt: web1, arg: [echo later >>~/log]]}`)
	process := r.Spawn("run", "site", "--out", "json")
	r.awaitOn("web1", "test -s ~/log")
	r.signal(process, os.Interrupt)
	r.awaitProgress(process.Stderr, "interrupted")
	r.onAll("touch ~/open")
	printed := r.ended(1, process.Wait())
	r.says(r.Steps(printed)["all"].Comment, "Not started: web2")
	r.says(printed.Stderr, "plan resume")
	r.equal("records", strings.Join(r.onAll(readLog), "; "), "start end restored; ")

	r.plan(0, "resume")
	r.equal("records", strings.Join(r.onAll(readLog), "; "), "start end restored later; start end restored")
}

func TestTheSecondInterruptLeavesAtOnce(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 3})
	r.on("web1", "touch ~/open")
	r.Write("work.sls", `work: {cmd.run: [name: '`+gate+`']}`)
	process := r.Spawn("apply", "*", "work", "--batch", "1", "--out", "json")
	r.awaitOn("web2", "test -s ~/log")
	r.signal(process, os.Interrupt)
	r.awaitProgress(process.Stderr, "interrupted")
	time.Sleep(400 * time.Millisecond) // or both would be one request
	r.signal(process, os.Interrupt)
	printed := r.ended(1, process.Wait())
	returns := r.Returns(printed)
	r.equal("hosts", returns.Hosts(), "[web1 web2 web3]")
	r.equal("web1's result", returns.States("web1")["work"].Change("stdout"), "passed")
	r.says(printed.Stderr, "web2", "work (cmd.run)", "plan resume")

	r.says(value.Repr(r.Returns(r.plan(1, "apply", "web2", "work", "--out", "json"))["web2"]), "queue")
	r.onAll("touch ~/open")
	jid := strings.Fields(strings.Split(r.plan(0, "jobs").Stdout, "\n")[1])[0]
	returns = r.Returns(r.plan(0, "resume", jid, "--out", "json"))
	r.equal("web2's result", returns.States("web2")["work"].Change("stdout"), "passed")
	r.equal("records", r.onAll(readLog), "[start end start end start end]")
}

func TestASleepingControllerLosesNothing(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	process := r.Spawn("exec", "web1", "cmd.run", gate, "--timeout", "5", "--out", "json")
	r.awaitOn("web1", "test -s ~/log")
	r.signal(process, syscall.SIGSTOP)
	r.Host.Cut()
	r.Sh("touch ~/open")
	time.Sleep(6 * time.Second) // longer than the timeout
	r.signal(process, syscall.SIGCONT)
	r.equal("the result", r.Returns(r.ended(0, process.Wait()))["web1"], "passed")
	r.equal("the record", r.Sh(readLog), "start end")
}

func TestAHostThatStaysAwayIsCollectedByResume(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	roster, _ := os.ReadFile(r.Roster)
	r.Roster = r.Write("roster", strings.ReplaceAll(string(roster), "  user: root\n", "  user: root\n  timeout: 4\n"))
	r.on("web2", "touch ~/open")
	run := r.Start("exec", "*", "cmd.run", gate, "--timeout", "1", "--batch", "1", "--max-fail", "2", "--out", "json")
	r.awaitOn("web1", "test -s ~/log")
	r.Host.Freeze()
	r.Host.Cut()
	returns := r.Returns(r.ended(1, run.Wait()))
	r.says(value.Str(returns["web1"]), "[Outcome unknown]", "may still be running")
	r.says(value.Str(returns["web2"]), "[Not started]")

	r.plan(1, "resume")
	r.equal("web2's record, while web1 holds the slot", r.on("web2", readLog), "")

	r.Sh("touch ~/open")
	r.Host.Thaw()
	r.equal("results", r.Returns(r.plan(0, "resume", "--out", "json")), "map[web1:passed web2:passed]")
	r.equal("records", r.onAll(readLog), "[start end start end]")
}

func TestAnInterruptedHostKeepsItsSlotWhileItIsAway(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	r.Write("work.sls", `
drain: {cmd.run: [name: echo drained >>~/log]}
work: {cmd.run: [name: '`+gate+`']}`)
	r.Write("site.yaml", `all: {salt.state: [tgt: '*', sls: work, batch: 1, timeout: 1]}`)
	r.on("web2", "touch ~/open")
	process := r.Spawn("run", "site")
	r.awaitOn("web1", "grep -q start ~/log")
	r.kill(process)
	r.Host.PowerOff()
	r.plan(1, "resume")
	r.equal("web2's record", r.on("web2", readLog), "")
}

func TestResumeRefusesChangedSources(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	path := r.Write("work.sls", `work: {cmd.run: [name: "echo old >>~/log; test {{ grains.id }} = web1"]}`)
	r.plan(1, "apply", "*", "work")
	r.Write("work.sls", `work: {cmd.run: [name: "echo new >>~/log"]}`)
	r.says(r.plan(1, "resume").Stderr, path, "--accept-changes")
	r.plan(0, "resume", "--accept-changes")
	r.equal("records", strings.Join(r.onAll(readLog), "; "), "old; old new")
	r.says(r.plan(0, "resume").Stderr, "nothing to resume")
}

func TestNothingStartsOnceTheJournalCannotBeWritten(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 8})
	command := []string{"exec", "*", "cmd.run", "echo ran >>~/log; printf %2000s done", "--batch", "1", "--out", "json"}
	printed := r.ended(1, r.SpawnAfter("ulimit -f 16", command...).Wait())
	r.says(printed.Stderr, "the journal cannot be written")
	returns := r.Returns(printed)
	r.says(value.Str(returns["web1"]), "done")
	r.says(value.Str(returns["web8"]), "[Not started]")
	r.equal("the last host's record", r.on("web8", readLog), "")

	r.plan(0, "resume")
	r.equal("records", r.onAll(readLog), "[ran ran ran ran ran ran ran ran]")

	r.StateDir = r.Write("a-file", "")
	r.says(r.plan(1, command...).Stderr, "the journal cannot be written")
	r.equal("the record", r.Sh(readLog), "ran")
}

// Each sample is of a job that was killed after web1, while web2 ran b, and before web3.
func TestAJobOfEachEarlierVersionResumes(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 3})
	for _, version := range []string{"version1"} {
		r.sub(version, func(r rig) {
			r.onAll("touch ~/open; rm -f ~/log")
			r.StateDir = r.Root
			if err := os.CopyFS(r.Root, os.DirFS(filepath.Join("testdata", version))); err != nil {
				r.t.Fatal(err)
			}
			kept, _ := fs.Glob(os.DirFS(r.Root), "jobs/*/resume.jsonl")
			text, _ := os.ReadFile(filepath.Join(r.Root, kept[0]))
			r.Write(kept[0], strings.ReplaceAll(string(text), "@ROOT@", r.Root))

			steps := r.Steps(r.plan(1, "resume", "--out", "json"))
			interrupted := steps["rest"].Returns().States("web2")
			r.equal("the finished step", steps["first"].Returns().States("web1").Changed(), "[a b c]")
			r.equal("the finished state", interrupted["a"].Change("stdout"), "from a")
			r.says(interrupted["b"].Comment, "Outcome unknown") // these hosts have another boot
			r.equal("records", strings.Join(r.onAll(readLog), "; "), "; c; a b c")
		})
	}
}
