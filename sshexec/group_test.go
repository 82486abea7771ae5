package sshexec_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/sshexec"
)

// chain returns a group in which each script's success leads to the next.
func chain(id string, scripts ...string) sshexec.Job {
	group := &sshexec.Group{}
	for i, script := range scripts {
		group.Parts = append(group.Parts, sshexec.Part{Command: sshexec.Command{Script: script}, Next: (i + 1) % len(scripts)})
	}
	return sshexec.Job{ID: id, Group: group}
}

func outline(p sshexec.Progress) string {
	var text strings.Builder
	for _, part := range p.Ended {
		fmt.Fprintf(&text, "%d: %d %q %q, ", part.Part, part.Status, part.Stdout, part.Stderr)
	}
	return fmt.Sprintf("%srunning %d, final %t", text.String(), p.Running, p.Final)
}

// testGroups is part of TestEveryShell.
func testGroups(t *testing.T, h *sshexec.Host) {
	j := chain("branches", `printf 'a\0\n==> ./1.out <==\n'; echo b >&2`, "exit 3", "echo skipped", "", "cat", "echo no")
	parts := j.Group.Parts
	parts[1].Else, parts[3].Premise, parts[5].Premise = 3, "[ -d / ]", "[ ! -d / ]"
	parts[4].Stdin, parts[4].Repeatable = []byte("input"), true
	j.Then = []sshexec.Command{{Script: "echo then"}}
	done := runJob(t, h, j)
	want(t, "branches", outline(done.Parts), `0: 0 "a\x00\n==> ./1.out <==\n" "b\n", 1: 3 "" "", 3: 0 "" "", 4: 0 "input" "", running -1, final true`)
	want(t, "then", done.Then[0].Stdout, "then\n")

	j = chain("fails", "true", "exit 125", "echo no")
	j.Group.Parts[1].Else = 2
	want(t, "a refusal", outline(runJob(t, h, j).Parts), `0: 0 "" "", 1: 125 "" "", running -1, final true`)
}

func TestAGroupUnderFaults(t *testing.T) {
	t.Parallel()
	r := system(t)
	const first = `0: 0 "one\n" "", `
	// begin leaves a group at its second part.
	begin := func(t *testing.T, name string) runningJob {
		running := startJob(t, r.open(t), chain(name, "echo one", gated(name), "touch "+name+".third"))
		r.until(t, "test -e /root/"+name+".log")
		return running
	}
	t.Run("progress", func(t *testing.T) {
		j, streamed := chain("progress", "echo one", "echo early; "+gated("progress")), ""
		j.Group.Stream, j.Group.OnProgress = true, func(p sshexec.Progress) {
			if streamed += p.Stdout; p.Stdout != "" {
				want(t, "meanwhile", outline(p), first+"running 1, final false")
				r.sh(t, "touch /root/progress.go")
			}
		}
		want(t, "parts", outline(runJob(t, r.open(t), j).Parts), first+`1: 0 "early\ndone\n" "", running -1, final true`)
		want(t, "streamed", streamed, "early\n")
	})
	t.Run("the controller goes", func(t *testing.T) {
		pool := r.pool(t)
		h := pool.Open(r.endpoint, r.use)
		run(t, h, ":")
		attach := sshexec.Job{ID: "goes", Group: &sshexec.Group{}, FirstSent: time.Now(), Boot: h.LastBoot(), Witness: h.Witness()}
		shell := strings.TrimSpace(run(t, h, "echo $$").Stdout)
		running := startJob(t, h, chain("goes", "echo one", gated("goes"), "touch goes.third"))
		r.until(t, "test -e /root/goes.log")
		pool.Close()
		<-running
		r.until(t, "! kill -0 "+shell+" && touch /root/goes.go")
		want(t, "parts", outline(runJob(t, r.open(t), attach).Parts), first+`1: 0 "done\n" "", running -1, final true`)

		attach.ID = "never sent"
		want(t, "parts", outline(runJob(t, r.open(t), attach).Parts), "running -1, final true")
	})
	t.Run("no sync", func(t *testing.T) {
		r.sh(t, "ln -s /bin/false /usr/local/bin/dd")
		defer r.sh(t, "rm /usr/local/bin/dd")
		j := chain("sync", "echo one", "touch sync.third")
		j.Group.Parts[0].Repeatable = true
		want(t, "parts", outline(runJob(t, r.open(t), j).Parts), first+"running -1, final true")
	})
	t.Run("syncs", func(t *testing.T) {
		r.sh(t, `printf '#!/bin/sh\nprintf "sync " >>/root/order\n' >/usr/local/bin/dd; chmod +x /usr/local/bin/dd`)
		defer r.sh(t, "rm /usr/local/bin/dd")
		kinds := strings.Fields("again again guard guard once guard again again once")
		j := chain("syncs", kinds...)
		for i, kind := range kinds {
			part := &j.Group.Parts[i]
			part.Script, part.Repeatable, part.Guard = "printf '"+kind+" ' >>/root/order", kind == "again", kind == "guard"
		}
		runJob(t, r.open(t), j)
		want(t, "order", r.sh(t, "cat /root/order"), "again again sync guard guard sync once guard sync again again sync once")
	})
	t.Run("deleted folder", func(t *testing.T) {
		running := begin(t, "deleted")
		r.sh(t, "rm -rf /var/lib/sshplan/.plan-job-*; touch /root/deleted.go")
		got := <-running
		wantError[*sshexec.UnknownOutcomeError](t, got.err, "gone")
		want(t, "final", got.Parts.Final, false)
	})
	t.Run("crash", func(t *testing.T) {
		running := begin(t, "crash")
		r.Crash()
		got := <-running
		wantError[*sshexec.UnknownOutcomeError](t, got.err, "restarted")
		want(t, "parts", outline(got.Parts), first+"running 1, final true")
	})
	want(t, "third parts", r.sh(t, "find /root -name '*.third'"), "")
}
