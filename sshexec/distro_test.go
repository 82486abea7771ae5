package sshexec_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/sshexec"
	"github.com/sshplan/sshplan/testenv"
)

// asAdmin logs in as ops, and becomes root in the distro's own way.
func (r rig) asAdmin() rig {
	r = r.withSudo()
	if r.Distro == testenv.Alpine {
		r.endpoint.Become = "doas"
	}
	return r
}

// The protocol on each system's own sh, tools, SSH server, sudo and init.
func TestDistroProtocol(t *testing.T) {
	t.Parallel()
	plantest.EachDistro(t, func(t *testing.T, d testenv.Distro) {
		root := rigOf(testenv.System(t, testenv.Options{Distros: []testenv.Distro{d}}), 0)
		r := root.asAdmin().withLease("ann", "1")
		h := r.open(t)
		t.Run("commands", func(t *testing.T) { testCommands(t, h) })
		t.Run("jobs", func(t *testing.T) { testJobs(t, h) })
		t.Run("timeout", func(t *testing.T) { testTimeout(t, h) })
		t.Run("uploads", func(t *testing.T) { testUploads(t, h) })
		t.Run("cut", func(t *testing.T) { testCutUnderJob(t, r, h) })
		t.Run("reboot", func(t *testing.T) {
			r.sh(t, slowService)
			awaitBoot(t, h, reboot(t, h, "reboot"))
			want(t, "the boot has finished", run(t, h, "ls /run/late").Stdout, "/run/late\n")
		})
		t.Run("lease", func(t *testing.T) {
			_, err := root.withLease("bob", "2").open(t).Run(t.Context())
			wantError[*sshexec.LeaseError](t, err, "ann")
		})
		t.Run("scheduled reboot", func(t *testing.T) { testScheduleWithoutShutdown(t, r, h) })
		closeHost(t, h)

		t.Run("root through ssh", func(t *testing.T) {
			r, _ := root.throughSSH(t)
			h := r.open(t)
			want(t, "job", runJob(t, h, job("ssh", "echo out; echo err >&2")).Stderr, "err\n")
			_, err := h.Upload(t.Context(), uploadOf(randomBytes(1<<20), ""))
			want(t, "upload", err, nil)
			closeHost(t, h)
		})
		t.Run("su", func(t *testing.T) {
			// BusyBox's needs this, which on Alpine the package busybox-suid gives it.
			r.sh(t, `su=$(command -v su); [ -u "$su" ] || { cp "$su" /root/su && chmod 4755 /root/su && mv /root/su "$su"; }`)
			testSu(t, root)
		})
		t.Run("password", func(t *testing.T) { testBecomePassword(t, root.asAdmin()) })
		r.wantNothingLeft(t)
	})
}

// slowService ends some time after sshd has started. systemctl refuses --wait, as before systemd 240.
const slowService = `if [ -d /run/openrc ]; then
	printf '#!/sbin/openrc-run\ndepend() { after *; }\nstart() { sleep 2; touch /run/late; }\n' >/etc/init.d/late
	chmod +x /etc/init.d/late; rc-update add late default
else
	printf '[Unit]\nAfter=ssh.service systemd-user-sessions.service\n[Service]\nType=oneshot\nExecStart=/bin/sh -c "sleep 2; touch /run/late"\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/late.service
	systemctl -q enable late
	printf '#!/bin/sh\ncase " $* " in *" --wait "*) exit 1 ;; esac\nexec /bin/systemctl "$@"\n' >/usr/local/bin/systemctl; chmod +x /usr/local/bin/systemctl
fi`

// testScheduleWithoutShutdown is for hosts without shutdown(8). TestScheduledReboot has the others.
func testScheduleWithoutShutdown(t *testing.T, r rig, h *sshexec.Host) {
	if run(t, h, "command -v shutdown").Status == 0 {
		return
	}
	from := reboot(t, h, "touch /run/plan-shutdown")
	_, err := h.AwaitBoot(t.Context(), sshexec.BootWait{From: from, Timeout: 5 * time.Second, Scheduled: true})
	wantError[error](t, err, "within 5s")
	r.sh(t, "rm /run/plan-shutdown")
	_, err = h.AwaitBoot(t.Context(), sshexec.BootWait{From: from, Timeout: patience, Scheduled: true})
	want(t, "cancelled", errors.Is(err, sshexec.ErrRebootCancelled), true)
}

func testBecomePassword(t *testing.T, r rig) {
	r.sh(t, `echo 'ops:open sesame' | chpasswd
		if [ -d /etc/sudoers.d ]; then echo 'ops ALL=(ALL) PASSWD:ALL' >/etc/sudoers.d/zz; else echo 'permit ops' >/etc/doas.conf; fi`)
	wantRefusal(t, r, "set sudo_password")
	r.endpoint.SudoPassword = "wrong"
	wantRefusal(t, r, "refused the password")
	r.endpoint.SudoPassword = "open sesame"
	want(t, "user", whoAmI(t, r), "root root root /root")
	r.endpoint.SudoUser = "daemon"
	want(t, "another user", strings.Fields(whoAmI(t, r))[0], "daemon")
}
