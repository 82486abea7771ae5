package sshexec_test

import (
	"strings"
	"testing"
)

// Only the sign of SELinux is there. The guest that enforces it shows that confined programs are heard.
func TestJobsGetPipesUnderSELinux(t *testing.T) {
	t.Parallel()
	r := system(t)
	r.sh(t, `mkdir -p /mnt/fs/cgroup /mnt/fs/selinux; touch /mnt/fs/selinux/enforce; mount --rbind /sys/fs/cgroup /mnt/fs/cgroup`)
	const kinds = `for fd in 0 1 2; do [ -p /proc/self/fd/$fd ] && printf pipe, || printf other,; done; ls /proc/self/fd | wc -l`
	withInput := job("kinds", kinds)
	withInput.Stdin = []byte("x")
	plain := r.open(t)
	want(t, "without SELinux", runJob(t, plain, withInput).Stdout, "other,other,other,4\n")
	closeHost(t, plain)
	r.sh(t, "mount --rbind /mnt/fs /sys/fs")
	for _, sh := range []string{"dash", "bash", "busybox"} {
		t.Run(sh, func(t *testing.T) {
			r.sh(t, `rm -f cut.* count; ln -sf "$(command -v `+sh+`)" /bin/sh`)
			h := r.open(t)
			withInput.ID = sh
			want(t, "with", runJob(t, h, withInput).Stdout, "pipe,pipe,pipe,4\n")
			testCommands(t, h)
			testJobs(t, h)
			testGroups(t, h)
			testTimeout(t, h)

			// The daemon is a subshell, which keeps every descriptor, and reads none of its input.
			daemon := job("daemon", `exec 5<&0; { until [ -e stop ]; do sleep 0.05; done; echo late; echo late >&2; mv stop wrote; } <&5 &
				seq 200000; seq 100000 >&2; exit 3`)
			daemon.Stdin = []byte(strings.Repeat("x", 100_000))
			got := runJob(t, h, daemon)
			want(t, "status", got.Status, 3)
			want(t, "lines", [2]int{strings.Count(got.Stdout, "\n"), strings.Count(got.Stderr, "\n")}, [2]int{200_000, 100_000})
			run(t, h, "touch stop")
			r.until(t, "rm wrote")
			r.until(t, "! pgrep -x tee")
			closeHost(t, h)
		})
	}
}
