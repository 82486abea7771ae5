package sshexec_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/sshexec"
	"github.com/sshplan/sshplan/testenv"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so by default more run at once than there are cores.
	_ = flag.Set("test.parallel", "5")
	goleak.VerifyTestMain(m)
}

const patience = time.Minute

// A rig is one test host, and the way to reach it.
type rig struct {
	*testenv.Host
	fleet    *testenv.Fleet
	endpoint sshexec.Endpoint
	options  sshexec.Options
	use      sshexec.Use
}

func rigOf(fleet *testenv.Fleet, i int) rig {
	host := fleet.Hosts[i]
	return rig{
		Host: host, fleet: fleet, use: sshexec.Use{Patience: patience},
		options: sshexec.Options{ConfigFile: fleet.SSHConfig},
		endpoint: sshexec.Endpoint{
			Name: host.Name, Host: host.Address, Port: host.Port, User: "root", IdentityFiles: []string{fleet.KeyFile},
			SSHOptions: []string{"UserKnownHostsFile=" + fleet.KnownHosts},
		},
	}
}

func system(t testing.TB) rig   { return rigOf(testenv.System(t, testenv.Options{}), 0) }
func embedded(t testing.TB) rig { return rigOf(testenv.Embedded(t, testenv.Options{}), 0) }

func (r rig) asOps() rig {
	r.endpoint.User = "ops"
	return r
}

func (r rig) withSudo() rig {
	r.endpoint.User, r.endpoint.Sudo = "ops", true
	return r
}

func (r rig) withLease(owner, job string) rig {
	r.use.Lease = &sshexec.Lease{Owner: owner, Job: job}
	return r
}

func (r rig) pool(t testing.TB) *sshexec.Pool {
	pool := sshexec.NewPool(r.options)
	t.Cleanup(func() { pool.Close() })
	return pool
}

// open returns the host in a pool of its own.
func (r rig) open(t testing.TB) *sshexec.Host { return r.pool(t).Open(r.endpoint, r.use) }

// sh runs a script beside the link.
func (r rig) sh(t testing.TB, script string) string {
	t.Helper()
	out, err := r.Sh(script)
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return strings.TrimSpace(out)
}

// until waits for a script to succeed.
func (r rig) until(t testing.TB, script string) {
	t.Helper()
	expect.Eventually(t, script, func() bool { _, err := r.Sh(script); return err == nil })
}

func (r rig) configureSSHD(t testing.TB, settings string) {
	t.Helper()
	r.sh(t, "echo '"+settings+"' >/etc/ssh/sshd_config.d/00-test.conf; systemctl reset-failed ssh; systemctl restart ssh")
}

func (r rig) useBusyBox(t testing.TB) {
	r.sh(t, `for name in cat env cksum grep head ls mkdir nohup rm setsid sha256sum sleep tail tee date stty; do
		! busybox --list | grep -qx $name || ln -s "$(command -v busybox)" /usr/local/bin/$name; done; ln -sf "$(command -v busybox)" /bin/sh`)
}

// findOurFiles prints every file that the package may make.
const findOurFiles = `find ${PLAN_TESTENV_ROOT:-/var/lib/sshplan /var/tmp /tmp /run /dev/shm /root /home /srv} \
	\( -name '.plan-*' -o -name '.sshplan-*' \) -prune -print 2>/dev/null | sort`

func (r rig) wantNothingLeft(t testing.TB) {
	t.Helper()
	if left := r.sh(t, findOurFiles); left != "" {
		t.Errorf("left on the host:\n%s", left)
	}
}

func run(t testing.TB, h *sshexec.Host, script string) sshexec.Output {
	t.Helper()
	outputs, err := h.Run(t.Context(), sshexec.Command{Script: script})
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return outputs[0]
}

func job(id, script string) sshexec.Job {
	return sshexec.Job{ID: id, Command: sshexec.Command{Script: script}}
}

// runJob runs a job to its end, and forgets it.
func runJob(t testing.TB, h *sshexec.Host, j sshexec.Job) sshexec.JobResult {
	t.Helper()
	return startJob(t, h, j).result(t)
}

type outcome struct {
	sshexec.JobResult
	err error
}

type runningJob chan outcome

func startJob(t testing.TB, h *sshexec.Host, j sshexec.Job) runningJob {
	done := make(runningJob, 1)
	go func() {
		result, err := h.RunJob(t.Context(), j)
		if err == nil {
			h.Forget(j.ID)
		}
		done <- outcome{result, err}
	}()
	return done
}

func (j runningJob) result(t testing.TB) sshexec.JobResult {
	t.Helper()
	got := <-j
	if got.err != nil {
		t.Fatal(got.err)
	}
	return got.JobResult
}

// gated is a script that logs its start, and ends once the file NAME.go exists.
func gated(name string) string {
	return fmt.Sprintf("echo start >>%[1]s.log; until [ -e %[1]s.go ]; do sleep 0.05; done; echo end >>%[1]s.log; echo done", name)
}

func closeHost(t testing.TB, h *sshexec.Host) {
	t.Helper()
	if err := h.Close(); err != nil {
		t.Fatal(err)
	}
}

func uploadOf(data []byte, dir string) sshexec.Upload {
	return sshexec.Upload{
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
		Size: int64(len(data)), SHA256: fmt.Sprintf("%x", sha256.Sum256(data)), Dir: dir,
	}
}

func want[T comparable](t testing.TB, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %#v, want %#v", what, got, wanted)
	}
}

func wantError[E error](t testing.TB, err error, words string) {
	t.Helper()
	_ = errorOf[E](t, err, words)
}

// errorOf checks an error's type and words.
func errorOf[E error](t testing.TB, err error, words string) E {
	t.Helper()
	var typed E
	if !errors.As(err, &typed) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %T %v, want a %T with %q", err, err, typed, words)
	}
	return typed
}
