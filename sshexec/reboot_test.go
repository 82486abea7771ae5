package sshexec_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/sshexec"
)

func bootOf(t *testing.T, h *sshexec.Host) sshexec.Boot {
	t.Helper()
	boot, err := h.Boot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return boot
}

// reboot sends a reboot command, which must succeed, and returns the boot that it ends.
func reboot(t *testing.T, h *sshexec.Host, script string) sshexec.Boot {
	t.Helper()
	from := bootOf(t, h)
	output, err := h.Reboot(t.Context(), sshexec.Reboot{ID: t.Name(), Script: script, From: from})
	if err != nil || output.Status != 0 {
		t.Fatalf("%s: %+v, %v", script, output, err)
	}
	return from
}

func awaitBoot(t *testing.T, h *sshexec.Host, from sshexec.Boot) {
	t.Helper()
	boot, err := h.AwaitBoot(t.Context(), sshexec.BootWait{From: from, Timeout: patience})
	if err != nil || boot == from || boot != h.LastBoot() {
		t.Fatalf("after %s: boot %q, last boot %q, %v", from, boot, h.LastBoot(), err)
	}
}

func TestRebootRunsOnce(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) rig{"embedded": embedded, "system": system} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t).withLease("ann", "1")
			r.use.OnLink = func(_ bool, cause error) { t.Log(cause) }
			h := r.open(t)
			from := bootOf(t, h)
			command := sshexec.Reboot{ID: "reboot", Script: "echo x >>$HOME/reboots; reboot", From: from}
			r.CutAfter(200) // the first request never arrives
			for range 2 {
				output, err := h.Reboot(t.Context(), command)
				want(t, "error", err, nil)
				want(t, "status", output.Status, 0)
				awaitBoot(t, h, from)
			}
			want(t, "reboots", r.sh(t, "cat $HOME/reboots"), "x")
			closeHost(t, h)
			r.wantNothingLeft(t)
		})
	}
}

func TestSlowShutdownAndSlowStart(t *testing.T) {
	t.Parallel()
	r := withSudoPassword(t, system(t))
	r.sh(t, `cd /etc/systemd/system
		unit() { printf '[Unit]\n%s\n[Service]\nType=oneshot\nRemainAfterExit=yes\n%s\n[Install]\nWantedBy=multi-user.target\n' "$2" "$3" >$1.service; systemctl -q enable $1; }
		unit lingers 'After=ssh.service systemd-user-sessions.service' 'ExecStop=/bin/sleep 1'
		unit nologin Before=systemd-user-sessions.service 'ExecStart=/bin/sleep 1'
		unit late After=systemd-user-sessions.service "ExecStart=/bin/sh -c 'sleep 2; touch /run/late'"
		unit broken '' ExecStart=/bin/false
		systemctl start lingers`)
	h := r.open(t)
	awaitBoot(t, h, reboot(t, h, "reboot"))
	want(t, "state", runJob(t, h, job("after", "ls /run/late; systemctl is-system-running")).Stdout, "/run/late\ndegraded\n")
}

func TestScheduledReboot(t *testing.T) {
	t.Parallel()
	r := system(t).withSudo()
	h := r.open(t)
	from := reboot(t, h, "shutdown -r +1")
	_, err := h.AwaitBoot(t.Context(), sshexec.BootWait{From: from, Timeout: 4 * time.Second, Scheduled: true})
	want(t, "only late", errors.Is(err, sshexec.ErrRebootCancelled), false)
	wantError[error](t, err, "within 4s")
	r.sh(t, "shutdown -c")
	_, err = h.AwaitBoot(t.Context(), sshexec.BootWait{From: from, Timeout: patience, Scheduled: true})
	want(t, "error", err, sshexec.ErrRebootCancelled)
	closeHost(t, h)
	r.wantNothingLeft(t)
}

func TestFailedReboots(t *testing.T) {
	t.Parallel()
	r := system(t)
	t.Run("not allowed", func(t *testing.T) {
		h := r.asOps().open(t)
		output, err := h.Reboot(t.Context(), sshexec.Reboot{ID: "denied", Script: "reboot", From: bootOf(t, h)})
		if err != nil || output.Status == 0 || output.Stderr == "" {
			t.Errorf("got %+v, %v", output, err)
		}
		closeHost(t, h)
		r.wantNothingLeft(t)
	})
	t.Run("no identity", func(t *testing.T) {
		r.sh(t, `printf '#!/bin/sh\necho a-b-c-d-e\n' >/usr/local/bin/cat; chmod +x /usr/local/bin/cat`)
		defer r.sh(t, "rm /usr/local/bin/cat")
		_, err := r.open(t).Boot(t.Context())
		wantError[error](t, err, "neither a boot ID")
	})
	t.Run("the host key changes", func(t *testing.T) {
		h := r.open(t)
		from := bootOf(t, h)
		r.sh(t, "cd /etc/ssh; rm ssh_host_*; ssh-keygen -q -t ed25519 -N '' -f ssh_host_ed25519_key")
		r.Crash()
		// A busy machine may not get through one handshake in a wait.
		expect.Eventually(t, "both fingerprints in the error", func() bool {
			_, err := h.AwaitBoot(t.Context(), sshexec.BootWait{From: from, Timeout: 3 * time.Second})
			wantError[*sshexec.UnreachableError](t, err, "did not come back")
			return strings.Count(err.Error(), "SHA256:") >= 2
		})
	})
	t.Run("it never returns", func(t *testing.T) {
		r.Reset()
		h := r.withLease("ann", "1").open(t)
		from := reboot(t, h, "poweroff")
		r.PowerOff()
		before := r.Traffic().Connections
		_, err := h.AwaitBoot(t.Context(), sshexec.BootWait{From: from, Timeout: 2 * time.Second})
		wantError[*sshexec.UnreachableError](t, err, "did not come back within 2s")
		want(t, "polls are gentle", r.Traffic().Connections-before < 30, true)
		closeHost(t, h)
	})
}
