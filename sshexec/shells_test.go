package sshexec_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/internal/tests/expect"
	_ "github.com/sshplan/sshplan/internal/tests/seeded"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/sshexec"
)

// The same promises hold under every sh, and through every kind of login.
func TestEveryShell(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testing.T) rig{
		"embedded": func(t *testing.T) rig { return embedded(t) },
		"dash":     func(t *testing.T) rig { return system(t) },
		"busybox through sudo": func(t *testing.T) rig {
			r := system(t).withSudo()
			r.useBusyBox(t)
			return r
		},
		"bash, one session, sudo password": func(t *testing.T) rig {
			r := withSudoPassword(t, system(t))
			r.sh(t, "ln -sf bash /bin/sh")
			r.configureSSHD(t, "MaxSessions 1")
			return r
		},
		"dash on a terminal": onTerminal,
		"busybox on a terminal": func(t *testing.T) rig {
			r := onTerminal(t)
			r.useBusyBox(t)
			return r
		},
		"bash on a terminal": func(t *testing.T) rig {
			r := onTerminal(t)
			r.sh(t, "ln -sf bash /bin/sh")
			return r
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := prepare(t).withLease("ann", "1")
			h := r.open(t)
			t.Run("without sudo", func(t *testing.T) {
				r := r
				r.endpoint.Sudo = false
				h := r.open(t)
				want(t, "first request", runJob(t, h, job("first", "echo x >>$HOME/first; cat $HOME/first")).Stdout, "x\n")
				want(t, "second request", run(t, h, "cat $HOME/first").Stdout, "x\n")
				closeHost(t, h)
			})
			t.Run("commands", func(t *testing.T) { testCommands(t, h) })
			t.Run("groups", func(t *testing.T) { testGroups(t, h) })
			t.Run("random bytes", func(t *testing.T) { testRandomBytes(t, h) })
			t.Run("jobs", func(t *testing.T) { testJobs(t, h) })
			t.Run("at once", func(t *testing.T) { testAtOnce(t, h) })
			t.Run("timeout", func(t *testing.T) { testTimeout(t, h) })
			t.Run("uploads", func(t *testing.T) { testUploads(t, h) })
			t.Run("cut", func(t *testing.T) { testCutUnderJob(t, r, h) })
			closeHost(t, h)
			r.wantNothingLeft(t)
		})
	}
}

func onTerminal(t *testing.T) rig {
	r := withSudoPassword(t, system(t))
	r.sh(t, "echo 'Defaults requiretty, use_pty' >/etc/sudoers.d/tty")
	r.endpoint.TTY = true
	return r
}

func withSudoPassword(t *testing.T, r rig) rig {
	r = r.withSudo()
	r.endpoint.SudoPassword = `pa$$ 'word"`
	r.sh(t, "echo "+shell.Quote("ops:"+r.endpoint.SudoPassword)+" | chpasswd; echo 'ops ALL=(ALL) PASSWD:ALL' >/etc/sudoers.d/zz")
	return r
}

func testCommands(t *testing.T, h *sshexec.Host) {
	big := strings.Repeat("x", 300_000)
	cases := []struct {
		script string
		want   sshexec.Output
	}{
		{"", sshexec.Output{}},
		{"printf out; printf 'err\n\n' >&2; exit 3", sshexec.Output{Stdout: "out", Stderr: "err\n\n", Status: 3}},
		{"exit 255", sshexec.Output{Status: 255}},
		{"cat", sshexec.Output{}},
		{"cd /; x=1; umask 0; set -e; exec true", sshexec.Output{}},
		{`echo "$x$#$LC_ALL${LANGUAGE-}" # a comment`, sshexec.Output{Stdout: "0C\n"}},
		{"env | grep -i ^plan_[el]", sshexec.Output{Status: 1}},
		{"x=" + big + "; echo ${#x}", sshexec.Output{Stdout: "300000\n"}},
	}
	var commands []sshexec.Command
	for _, c := range cases {
		commands = append(commands, sshexec.Command{Script: c.script})
	}
	outputs, err := h.Run(t.Context(), commands...)
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range cases {
		want(t, fmt.Sprintf("command %.40q", c.script), outputs[i], c.want)
		got := runJob(t, h, job(fmt.Sprint("command", i), c.script)).Output
		got.PID = 0
		want(t, fmt.Sprintf("job %.40q", c.script), got, c.want)
	}
	for _, broken := range []string{"echo 'open", "if true; then", "}", "cat <<END"} {
		run(t, h, broken)
		want(t, "after "+broken, run(t, h, "echo fine").Stdout, "fine\n")
	}
	_, err = h.Run(t.Context(), sshexec.Command{Script: "echo \x00"})
	wantError[error](t, err, "NUL")
}

func testRandomBytes(t *testing.T, h *sshexec.Host) {
	piece := rapid.OneOf(
		rapid.SampledFrom([]string{"'", "\\", "%s", "\n", "\r", "-", "\x00", "\x1e", "\x01", "\x7f", "\x81", "$(exit)", "}\n", "\\0", "\x03", "\x04"}),
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }),
	)
	text := rapid.Map(rapid.SliceOf(piece), func(pieces []string) string { return strings.Join(pieces, "") })
	for seed := range 25 {
		input, word := text.Example(seed), strings.ReplaceAll(text.Example(seed+100), "\x00", "")
		command := sshexec.Command{Script: "cat; printf %s " + shell.Quote(word) + " >&2", Stdin: []byte(input)}
		expected := sshexec.Output{Stdout: input, Stderr: word}
		result := runJob(t, h, sshexec.Job{ID: word + "id", Command: command, Then: []sshexec.Command{command}})
		result.PID = 0
		want(t, "job", result.Output, expected)
		want(t, "command", result.Then[0], expected)
	}
}

func testJobs(t *testing.T, h *sshexec.Host) {
	count := job("count", "echo x >>$HOME/count; cat $HOME/count")
	for range 2 {
		result, err := h.RunJob(t.Context(), count)
		want(t, "error", err, nil)
		want(t, "the same ID again", result.Stdout, "x\n")
	}
	want(t, "the job's folder", run(t, h, `ls -ld /var/lib/sshplan/.plan-job-* ~/.sshplan/.plan-job-* | cut -c1-10`).Stdout, "drwx------\n")
	h.Forget(count.ID)
	want(t, "a forgotten ID again", runJob(t, h, count).Stdout, "x\nx\n")

	const surroundings = "umask; pwd; id -u; echo $PATH"
	want(t, "surroundings", runJob(t, h, job("env", surroundings)).Stdout, run(t, h, surroundings).Stdout)
	want(t, "a signal to its own group", runJob(t, h, job("kill", "kill 0; sleep 60")).Status, 143)

	child := runJob(t, h, job("child", "sleep 600 & echo $!"))
	want(t, "the child outlives the job", run(t, h, "kill "+child.Stdout).Status, 0)
}

func testAtOnce(t *testing.T, h *sshexec.Host) {
	slow := startJob(t, h, job("slow", gated("$HOME/slow")))
	expect.Eventually(t, "the job's start", func() bool { return run(t, h, "[ -e $HOME/slow.log ]").Status == 0 })
	storm := func() {
		var group sync.WaitGroup
		for worker := range 3 {
			group.Go(func() {
				for i := range 4 {
					line := fmt.Sprintf("%d-%d\n", worker, i)
					command := sshexec.Command{Script: "cat", Stdin: []byte(strings.Repeat(line, 5000))}
					got := <-startJob(t, h, sshexec.Job{ID: line, Command: command})
					outputs, err := h.Run(t.Context(), command)
					if got.err != nil || err != nil || got.Stdout != string(command.Stdin) || outputs[0].Stdout != got.Stdout {
						t.Errorf("%q: mixed-up output, or errors: %v, %v", line, got.err, err)
					}
				}
			})
		}
		group.Wait()
	}
	storm()
	run(t, h, "touch $HOME/slow.go")
	want(t, "the slow job", slow.result(t).Stdout, "done\n")
	storm()
}

func testTimeout(t *testing.T, h *sshexec.Host) {
	hung := job("hung", "sleep 600 & echo $!; wait")
	hung.Timeout = 2 * time.Second
	var streamed strings.Builder
	hung.OnOutput = func(text string) { streamed.WriteString(text) }
	result := runJob(t, h, hung)
	want(t, "timed out", result.TimedOut, true)
	want(t, "streamed", streamed.String(), result.Stdout)
	expect.Eventually(t, "the child's end", func() bool {
		return !strings.Contains(run(t, h, "cat /proc/"+strings.TrimSpace(result.Stdout)+"/cmdline").Stdout, "600")
	})

	quick := job("quick", "exit 4")
	quick.Timeout = 4321 * time.Second
	result = runJob(t, h, quick)
	want(t, "in time", result.Output, sshexec.Output{Status: 4, PID: result.PID})
	expect.Eventually(t, "the timer's end", func() bool {
		return !strings.Contains(run(t, h, "ps -A -o pgid,args").Stdout, fmt.Sprint(result.PID, " sleep"))
	})
}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func testUploads(t *testing.T, h *sshexec.Host) {
	dir := strings.TrimSpace(run(t, h, `mkdir "$HOME/it's \$(here)" && echo "$HOME"/it*`).Stdout)
	for _, size := range []int{0, 70_000, 1 << 20} {
		for _, dir := range []string{"", dir} {
			data := randomBytes(size)
			path, err := h.Upload(t.Context(), uploadOf(data, dir))
			if err != nil {
				t.Fatal(err)
			}
			file := shell.Quote(path)
			want(t, "in its folder", strings.HasPrefix(path, dir+"/"), true)
			want(t, "mode", run(t, h, "[ -O "+file+" ] && ls -l "+file+" | cut -c1-10").Stdout, "-rw-------\n")
			want(t, "contents", run(t, h, "cat "+file).Stdout == string(data), true)
		}

		changed := uploadOf(randomBytes(size), "")
		changed.SHA256 = strings.Repeat("0", 64)
		_, err := h.Upload(t.Context(), changed)
		wantError[error](t, err, "SHA-256")
		changed.Size++
		_, err = h.Upload(t.Context(), changed)
		wantError[error](t, err, "ends 1 bytes early")
		_, err = h.Upload(t.Context(), uploadOf(randomBytes(size), dir+"/missing"))
		wantError[error](t, err, "cannot write")
	}
}

func testCutUnderJob(t *testing.T, r rig, h *sshexec.Host) {
	running := startJob(t, h, job("cut", gated("$HOME/cut")))
	r.until(t, "[ -e $HOME/cut.log ]")
	r.Cut()
	run(t, h, "touch $HOME/cut.go")
	want(t, "output", running.result(t).Stdout, "done\n")
	want(t, "log", r.sh(t, "cat $HOME/cut.log"), "start\nend")
}
