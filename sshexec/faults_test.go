package sshexec_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/sshexec"
)

func TestCutsAtRandomBytesRunEachJobOnce(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) rig{"embedded": embedded, "system": system} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t).withLease("ann", "1")
			h := r.open(t)
			run(t, h, "true")
			random := rand.New(rand.NewPCG(1, 2))
			var expected []string
			for i := range 15 {
				r.CutAfter(random.IntN(3000))
				id := fmt.Sprint(i)
				want(t, "output", runJob(t, h, job(id, "echo "+id+" | tee -a $HOME/ran")).Stdout, id+"\n")
				expected = append(expected, id)
			}
			r.CutAfter(50)
			closeHost(t, h)
			want(t, "what ran", r.sh(t, "cat $HOME/ran"), strings.Join(expected, "\n"))
			want(t, "links were cut", r.Traffic().Connections > 8, true)
			r.wantNothingLeft(t)
		})
	}
}

func TestCutBeforeTheFirstReply(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) rig{"embedded": embedded, "system": system} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t)
			// A slow machine may miss the start window and send a job twice, so the least of three counts.
			whole := int64(math.MaxInt64)
			for i := range 3 {
				before := r.Traffic()
				runJob(t, r.open(t), job(fmt.Sprint("measure", i), "true"))
				after := r.Traffic()
				whole = min(whole, after.Sent+after.Received-before.Sent-before.Received)
			}
			// The boot must be plainly older than the job, or the outcome is rightly unknown.
			time.Sleep(3 * time.Second)
			for i, share := range []float64{0.4, 0.7, 0.9} {
				before := r.Traffic().Connections
				r.CutAfter(int(share * float64(whole)))
				count := job(fmt.Sprint(i), fmt.Sprintf("echo x >>$HOME/%d; cat $HOME/%[1]d", i))
				h := r.open(t)
				want(t, "runs", runJob(t, h, count).Stdout, "x\n")
				// The job may outrun the end of its own request, and the cut with it.
				expect.Eventually(t, "the cut", func() bool { run(t, h, "true"); return r.Traffic().Connections > before+1 })
			}
		})
	}
}

func TestFrozenLink(t *testing.T) {
	t.Parallel()
	r := system(t)
	r.endpoint.Timeout = 3 * time.Second
	events := make(chan bool, 100)
	r.use.OnLink = func(up bool, _ error) { events <- up }
	h := r.open(t)
	expect.Eventually(t, "a login within so short a timeout", func() bool { _, err := h.Run(t.Context()); return err == nil })
	running := startJob(t, h, job("frozen", gated("frozen")))
	r.until(t, "[ -e frozen.log ]")
	run(t, h, "true")
	for len(events) > 0 { // a busy machine may have lost the link already
		<-events
	}
	r.Freeze()
	want(t, "first event", <-events, false)
	r.sh(t, "touch frozen.go")

	_, err := r.open(t).Run(t.Context())
	wantError[*sshexec.UnreachableError](t, err, "")

	r.Thaw()
	want(t, "output", running.result(t).Stdout, "done\n")
	want(t, "second event", <-events, true)
	want(t, "log", r.sh(t, "cat frozen.log"), "start\nend")
}

// A stopped shell holds a request that it has not read, as one behind a frozen link does.
func TestStaleRequestNeverRuns(t *testing.T) {
	t.Parallel()
	r := system(t)
	stop := func(h *sshexec.Host) (pid string) {
		pid = strings.TrimSpace(run(t, h, "echo $$").Stdout)
		r.sh(t, "kill -STOP "+pid)
		return pid
	}
	send := func(h *sshexec.Host, j sshexec.Job) runningJob {
		before := r.Traffic().Sent
		running := startJob(t, h, j)
		expect.Eventually(t, "the request", func() bool { return r.Traffic().Sent > before+1000 })
		return running
	}
	thaw := func(h *sshexec.Host, pid, log string) {
		closeHost(t, h)
		r.sh(t, "kill -CONT "+pid+" || true")
		r.until(t, "[ ! -e /proc/"+pid+" ] && ! pgrep -f '[.]plan-job'")
		want(t, "what ran", r.sh(t, "cat "+log), "x")
		r.wantNothingLeft(t)
	}
	t.Run("after a drop", func(t *testing.T) {
		h := r.open(t)
		pid := stop(h)
		running := send(h, job("stale", "echo x >>dropped"))
		r.Cut()
		running.result(t)
		thaw(h, pid, "dropped")
	})
	t.Run("after a resume", func(t *testing.T) {
		r := r
		r.options.Run = "run"
		pool := r.pool(t)
		h := pool.Open(r.endpoint, r.use)
		pid := stop(h)
		j := job("stale", "echo x >>resumed")
		running := send(h, j)
		pool.Close()
		wantError[*sshexec.UnknownOutcomeError](t, (<-running).err, "may still be running")
		j.FirstSent, j.Boot, j.Witness = time.Now(), h.LastBoot(), h.Witness()
		r.options.Resumed = true
		h = r.open(t)
		runJob(t, h, j)
		thaw(h, pid, "resumed")
	})
}

func TestSkewedHostClock(t *testing.T) {
	t.Parallel()
	r := system(t)
	r.sh(t, `printf '#!/bin/sh\necho 1000\n' >/usr/local/bin/date; chmod +x /usr/local/bin/date`)
	want(t, "runs", runJob(t, r.open(t), job("late", "echo x >>ran; cat ran")).Stdout, "x\n")
}

func TestUnknownOutcomes(t *testing.T) {
	t.Parallel()
	r := system(t)
	h := r.open(t)
	unknown := func(t *testing.T, h *sshexec.Host, id string, got outcome, words string) (newBoot bool) {
		t.Helper()
		h.Forget(id)
		defer r.wantNothingLeft(t)
		defer run(t, h, "true")
		return errorOf[*sshexec.UnknownOutcomeError](t, got.err, words).NewBoot
	}
	for id, damage := range map[string]string{"kept": "true", "lost": "rm -r /var/lib/sshplan/.plan-job-*", "emptied": "truncate -s0 /var/lib/sshplan/.plan-job-*/record"} {
		t.Run("crash, record "+id, func(t *testing.T) {
			running := startJob(t, h, job(id, gated(id)))
			r.until(t, "[ -e "+id+".log ]")
			r.Freeze()
			r.sh(t, damage)
			r.Crash()
			r.Thaw()
			want(t, "new boot", unknown(t, h, id, <-running, "restarted"), true)
			want(t, "log", r.sh(t, "cat "+id+".log"), "start")
		})
	}
	t.Run("sent before this boot", func(t *testing.T) {
		j := job("old", "touch old")
		j.FirstSent = time.Now().Add(-time.Hour)
		unknown(t, h, j.ID, <-startJob(t, h, j), "restarted")
		r.sh(t, "[ ! -e old ]")
		j.FirstSent, j.Witness = time.Now(), h.Witness()
		runJob(t, h, j)
		r.sh(t, "[ -e old ]")
	})
	t.Run("wrapper killed", func(t *testing.T) {
		want(t, "new boot", unknown(t, h, "killed", <-startJob(t, h, job("killed", "kill -9 0")), "was killed"), false)
	})
	t.Run("folder removed", func(t *testing.T) {
		unknown(t, h, "silenced", <-startJob(t, h, job("silenced", "echo x; rm /var/lib/sshplan/.plan-job-*/out")), "output is gone")
		unknown(t, h, "removed", <-startJob(t, h, job("removed", "echo x >>removed; rm -r /var/lib/sshplan/.plan-job-*")), "gone")
		want(t, "what ran", r.sh(t, "cat removed"), "x")
	})
	t.Run("PID used again", func(t *testing.T) {
		j := job("reused", "kill -9 0")
		<-startJob(t, h, j)
		r.sh(t, `sed -i 's/^[0-9]*/1/' /var/lib/sshplan/.plan-job-*/record`)
		unknown(t, h, j.ID, <-startJob(t, h, j), "was killed")
	})
	t.Run("host stays away", func(t *testing.T) {
		r := r
		r.use.Patience = 500 * time.Millisecond
		h := r.open(t)
		running := startJob(t, h, job("away", gated("away")))
		r.until(t, "[ -e away.log ]")
		r.PowerOff()
		want(t, "still away", errorOf[*sshexec.UnknownOutcomeError](t, (<-running).err, "out of reach for 500ms").StillAway, true)
		_, err := h.Run(t.Context())
		wantError[*sshexec.UnreachableError](t, err, "out of reach")
	})
}

func TestJobsOutliveTheirLogin(t *testing.T) {
	t.Parallel()
	r := system(t)
	survive := func(t *testing.T, r rig, name, blow string) {
		h := r.open(t)
		running := startJob(t, h, job(name, gated("/tmp/"+name)))
		shell := strings.TrimSpace(run(t, h, "echo $$").Stdout)
		r.until(t, "[ -e /tmp/"+name+".log ]")
		r.sh(t, blow)
		r.Cut()
		r.until(t, "[ ! -e /proc/"+shell+" ]")
		run(t, h, "touch /tmp/"+name+".go")
		want(t, "output", running.result(t).Stdout, "done\n")
	}
	t.Run("no scope without a risk, and no ignored signals", func(t *testing.T) {
		for _, r := range []rig{r, r.withSudo()} {
			got := runJob(t, r.open(t), job(r.endpoint.User, "cat /proc/self/cgroup; grep SigIgn /proc/self/status")).Stdout
			want(t, got, strings.Contains(got, "/session-") && strings.HasSuffix(got, "0000\n"), true)
		}
	})
	t.Run("logind kills the session", func(t *testing.T) {
		r.sh(t, "echo KillUserProcesses=yes >>/etc/systemd/logind.conf; systemctl restart systemd-logind")
		survive(t, r.withSudo(), "logind", "loginctl terminate-user ops")
	})
	t.Run("logind would kill a login without sudo", func(t *testing.T) {
		r := r.asOps()
		var warnings []string
		r.use.OnWarning = func(text string) {
			warnings = append(warnings, text+", and what has run: "+r.sh(t, "cat /home/ops/warned || true"))
		}
		h := r.open(t)
		for range 2 {
			runJob(t, h, job("warned", "echo x >>warned"))
			r.Cut()
		}
		want(t, fmt.Sprint(warnings), len(warnings) == 1 && strings.Contains(warnings[0], "KillUserProcesses") && strings.HasSuffix(warnings[0], "run: "), true)
		want(t, "what ran", r.sh(t, "cat /home/ops/warned"), "x\nx")

		r.use.OnWarning = func(text string) { t.Error(text) }
		r.sh(t, "systemctl unmask user@.service user-runtime-dir@.service; loginctl enable-linger ops; systemctl start user@$(id -u ops)")
		survive(t, r, "lingers", "true")
		r.sh(t, "loginctl disable-linger ops; echo KillExcludeUsers=ops >>/etc/systemd/logind.conf; systemctl restart systemd-logind")
		survive(t, r, "excluded", "true")
	})
	t.Run("sshd restarts with its cgroup", func(t *testing.T) {
		r.sh(t, `mkdir -p /etc/systemd/system/ssh.service.d; printf '[Service]\nKillMode=control-group\n' >/etc/systemd/system/ssh.service.d/kill.conf
			systemctl daemon-reload; usermod -p '*' root`)
		r.configureSSHD(t, "UsePAM no")
		survive(t, r, "sshd", "systemctl restart ssh")
	})
	t.Run("dollars in a scope", func(t *testing.T) {
		want(t, "output", runJob(t, r.open(t), job("dollar", `X=1; echo '$$' ${X}`)).Stdout, "$$ 1\n")
	})
	t.Run("its watcher is killed", func(t *testing.T) {
		h := r.open(t)
		j := job("unwatched", gated("unwatched"))
		j.OnOutput = func(string) {}
		running := startJob(t, h, j)
		r.until(t, "[ -e unwatched.log ]")
		run(t, h, "kill -9 $plan_watcher; touch unwatched.go")
		want(t, "output", running.result(t).Stdout, "done\n")
	})
	t.Run("systemd-run fails", func(t *testing.T) {
		r.sh(t, "ln -s /bin/false /usr/local/bin/systemd-run")
		want(t, "output", runJob(t, r.open(t), job("plain", "echo ran")).Stdout, "ran\n")
	})
	t.Run("no setsid", func(t *testing.T) {
		r.sh(t, "ln -s /bin/false /usr/local/bin/setsid")
		want(t, "output", runJob(t, r.open(t), job("nohup", "echo ran")).Stdout, "ran\n")
	})
}

func TestCancel(t *testing.T) {
	t.Parallel()
	r := embedded(t)
	var events atomic.Int32
	r.use.OnLink = func(bool, error) { events.Add(1) }
	h := r.open(t)
	cancelled := func(name string) context.Context {
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			r.until(t, "[ -e $HOME/"+name+".log ]")
		}()
		return ctx
	}
	_, err := h.Run(cancelled("probe"), sshexec.Command{Script: gated("$HOME/probe")})
	want(t, "a command's error", errors.Is(err, context.Canceled), true)
	j := job("job", gated("$HOME/job"))
	_, err = h.RunJob(cancelled("job"), j)
	want(t, "a job's error", errors.Is(err, context.Canceled), true)
	run(t, h, "touch $HOME/job.go")
	want(t, "the job went on", runJob(t, h, j).Stdout, "done\n")
	want(t, "log", r.sh(t, "cat $HOME/job.log"), "start\nend")
	want(t, "link events", events.Load(), 0)

	_, err = h.Run(t.Context(), sshexec.Command{Script: "kill -9 $$"})
	wantError[*sshexec.UnreachableError](t, err, "the shell ended")
}

func TestOutputIsCapped(t *testing.T) {
	t.Parallel()
	h := embedded(t).open(t)
	script := fmt.Sprintf("head -c %d /dev/zero >&2; echo out", sshexec.MaxOutput+100_000)
	const remark = "\n[output cut at 24 MiB]\n"
	for _, got := range []sshexec.Output{run(t, h, script), runJob(t, h, job("flood", script)).Output} {
		want(t, "stdout", got.Stdout, "out\n")
		want(t, "truncated", got.Truncated, true)
		want(t, "the end of stderr", got.Stderr[min(len(got.Stderr), sshexec.MaxOutput):], remark)
	}
}

func TestScratch(t *testing.T) {
	t.Parallel()
	r := system(t)
	h := r.open(t)
	const where = `echo "${0%/*/*}"`
	t.Run("the store, or else the home", func(t *testing.T) {
		want(t, "root's", runJob(t, h, job("store", where)).Stdout, "/var/lib/sshplan\n")
		run(t, h, "mount -t tmpfs -o ro tmpfs /var/lib/sshplan")
		want(t, "beside a read-only store", runJob(t, h, job("home", where)).Stdout, "/root/.sshplan\n")
		run(t, h, "mount -t tmpfs -o ro tmpfs /root/.sshplan")
	})
	t.Run("a home on the network", func(t *testing.T) {
		r.sh(t, `printf '#!/bin/sh\necho nfs\n' >/usr/local/bin/stat; chmod +x /usr/local/bin/stat`)
		defer r.sh(t, "rm /usr/local/bin/stat")
		h := r.asOps().open(t)
		want(t, "place", runJob(t, h, job("nfs", where)).Stdout, "/var/tmp\n")
		closeHost(t, h)
	})
	t.Run("another user's folder or link", func(t *testing.T) {
		folder := runJob(t, h, job("squat", `printf %s "${0%/*}"`)).Stdout
		for _, squat := range []string{"mkdir -m 777", "ln -s /root"} {
			run(t, h, "true")
			r.sh(t, "runuser -u ops -- "+squat+" "+folder)
			want(t, "place", runJob(t, h, job("squat", where)).Stdout, "/tmp\n")
			run(t, h, "true")
			r.sh(t, "[ ! -e "+folder+"/record ] && rm -d "+folder)
		}
	})
	t.Run("noexec", func(t *testing.T) {
		r.sh(t, "mount -t tmpfs -o noexec,size=64k tmpfs /var/tmp")
		want(t, "place", runJob(t, h, job("noexec", where)).Stdout, "/var/tmp\n")
		run(t, h, "true")
	})
	t.Run("the job fills the disk", func(t *testing.T) {
		r := r
		var warnings []string
		r.use.OnWarning = func(text string) { warnings = append(warnings, text) }
		h := r.open(t)
		const fill, free = "cat /dev/zero >/var/tmp/filler 2>/dev/null; ", "rm /var/tmp/filler; "
		scripts := []string{
			"cat /dev/zero 2>/dev/null; ",
			"seq 100000 >&2; ",
			"echo start; " + fill + "seq 100000; " + free,
			fill + `echo lost; until [ -e "${0%/*}/full" ]; do sleep 0.05; done; ` + free + "echo end; ",
		}
		for _, script := range scripts {
			got := runJob(t, h, job("fill", script+"exit 7"))
			const remark = "[output may be cut: the host's disk was full]\n"
			want(t, script+"status", got.Status, 7)
			want(t, script+"marked", got.Truncated && strings.HasSuffix(got.Stdout, remark) && strings.HasSuffix(got.Stderr, remark), true)
		}
		slow := job("fill", "seq 100000; sleep 600")
		slow.Timeout = 4 * time.Second
		got := runJob(t, h, slow)
		want(t, "timed out and marked", got.TimedOut && got.Truncated, true)
		want(t, "whole output", runJob(t, h, job("fits", "echo fits")).Truncated, false)
		want(t, "warnings", len(warnings), len(scripts)+1)
		closeHost(t, h)
	})
	t.Run("one place is full", func(t *testing.T) {
		run(t, h, "cat /dev/zero >/var/tmp/filler")
		want(t, "place", runJob(t, h, job("full", where)).Stdout, "/tmp\n")
		for _, size := range []int{100, 1 << 20} {
			_, err := h.Upload(t.Context(), uploadOf(randomBytes(size), "/var/tmp"))
			wantError[error](t, err, "cannot write")
			path, err := h.Upload(t.Context(), uploadOf(randomBytes(size), ""))
			want(t, fmt.Sprint(path, err), strings.HasPrefix(path, "/tmp/"), true)
		}
	})
	t.Run("the disk fills under an upload", func(t *testing.T) {
		r.sh(t, "mount -t tmpfs -o size=512k tmpfs /mnt")
		_, err := h.Upload(t.Context(), uploadOf([]byte(strings.Repeat("touch /root/obeyed\n", 200_000)), "/mnt"))
		wantError[error](t, err, "No space left")
		want(t, "left behind", run(t, h, "ls -A /mnt /root/obeyed").Stdout, "/mnt:\n")
	})
	t.Run("few inodes", func(t *testing.T) {
		for free := range 10 {
			r.sh(t, fmt.Sprintf("mount -t tmpfs -o nr_inodes=%d tmpfs /var/lib/sshplan; chmod 700 /var/lib/sshplan", 1+free))
			h := r.open(t)
			if got := <-startJob(t, h, job("inodes", "echo out; echo err >&2")); got.err != nil {
				wantError[error](t, got.err, "not run")
				wantError[error](t, got.err, "inodes")
			} else {
				want(t, fmt.Sprint(free, " inodes"), got.Output, sshexec.Output{Stdout: "out\n", Stderr: "err\n", PID: got.PID})
			}
			closeHost(t, h)
			r.sh(t, "umount -l /var/lib/sshplan")
		}
	})
	t.Run("no place at all", func(t *testing.T) {
		r.sh(t, "chmod 755 /tmp /dev/shm /home/ops; chown root /home/ops")
		h := r.asOps().withLease("ann", "1").open(t)
		want(t, "a probe", run(t, h, "echo fine").Stdout, "fine\n")
		wantError[error](t, (<-startJob(t, h, job("nowhere", "true"))).err, "was not run")
	})
	closeHost(t, h)
	r.wantNothingLeft(t)
}
