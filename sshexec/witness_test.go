package sshexec_test

import (
	"testing"
	"time"

	"github.com/sshplan/sshplan/sshexec"
)

// recorded returns a job as a caller stores it just before it is sent.
func recorded(h *sshexec.Host, j sshexec.Job) sshexec.Job {
	j.FirstSent, j.Boot, j.Witness = time.Now(), h.LastBoot(), h.Witness()
	return j
}

func (r rig) resumed() rig {
	r.options.Resumed = true
	return r
}

func counting(id string) sshexec.Job { return job(id, "echo x >>/srv/"+id+"; cat /srv/"+id) }

// Each job is the first request of a controller that dies, after it or before it.
func TestAJobWithoutAFolder(t *testing.T) {
	t.Parallel()
	root := system(t)
	root.options.Run = "run"
	ops := root.asOps()
	root.sh(t, "chmod 777 /srv; mkdir -m 1777 /mnt/a /mnt/b")
	// Without the boot, its age decides, and a busy machine's new host is too young for that.
	boot := bootOf(t, root.open(t))
	recorded := func(h *sshexec.Host, j sshexec.Job) sshexec.Job {
		j = recorded(h, j)
		j.Boot = boot
		return j
	}
	const (
		deleteNamed = "find /var /run /tmp /root /home /dev/shm -name '.plan-*' -prune -exec rm -rf {} +"
		emptyTemp   = "find /tmp /var/tmp /dev/shm -mindepth 1 -delete"
		deleteAll   = "rm -rf /var/lib/sshplan /home/ops/.sshplan /run/.sshplan-* /tmp/.sshplan-*"
	)
	for id, c := range map[string]struct {
		sender, resumer rig
		damage, words   string
		storesAccepted  bool
	}{
		"named":      {sender: root, resumer: root, damage: deleteNamed, words: "gone"},
		"store":      {sender: root, resumer: root, damage: "rm -r /var/lib/sshplan", words: "gone"},
		"record":     {sender: root, resumer: root, damage: "rm /var/lib/sshplan/.plan-job-*/record", words: "gone"},
		"user":       {sender: ops, resumer: ops, damage: deleteNamed + "; " + emptyTemp, words: "gone"},
		"everything": {sender: root, resumer: root, damage: deleteAll, words: "gone", storesAccepted: true},
		"lostSudo":   {sender: root.withSudo(), resumer: ops, damage: "true", words: "another login"},
		"gainedSudo": {sender: ops, resumer: root.withSudo(), damage: emptyTemp, words: "another login"},
	} {
		t.Run(id, func(t *testing.T) {
			h, j := c.sender.open(t), counting(id)
			stored := recorded(h, j)
			if c.storesAccepted {
				j.OnWitness = func(witness string) { stored.Witness = witness }
			}
			_, err := h.RunJob(t.Context(), j)
			want(t, "error", err, nil)
			root.sh(t, c.damage)
			_, err = c.resumer.resumed().open(t).RunJob(t.Context(), stored)
			wantError[*sshexec.UnknownOutcomeError](t, err, c.words)
			want(t, "what ran", root.sh(t, "cat /srv/"+id), "x")
			h.Forget(id)
			closeHost(t, h)
		})
	}
	t.Run("never sent, while other jobs come and go", func(t *testing.T) {
		for _, r := range []rig{root, ops} {
			other := r
			other.options.Run = ""
			stored := recorded(r.open(t), counting("unsent-"+r.endpoint.User))
			h := other.open(t)
			runJob(t, h, job("other", emptyTemp))
			closeHost(t, h)
			h = r.resumed().open(t)
			want(t, "runs", runJob(t, h, stored).Stdout, "x\n")
			closeHost(t, h)
		}
	})
	t.Run("no witness", func(t *testing.T) {
		stored := counting("released")
		stored.FirstSent, stored.Boot = time.Now(), boot
		root.sh(t, "mkdir /var/tmp/.plan-job-0; rmdir /var/tmp/.plan-job-0")
		_, err := root.resumed().open(t).RunJob(t.Context(), stored)
		wantError[*sshexec.UnknownOutcomeError](t, err, "nothing shows")
		root.sh(t, "touch -d '1 hour ago' /var/tmp")
		h := root.resumed().open(t)
		want(t, "runs", runJob(t, h, stored).Stdout, "x\n")
		closeHost(t, h)
	})
	t.Run("a reboot command", func(t *testing.T) {
		for _, r := range []rig{root, root.resumed(), ops.resumed()} {
			h := r.open(t)
			_, err := h.Reboot(t.Context(), sshexec.Reboot{ID: "reboot", Script: "echo x >>/srv/reboots", From: bootOf(t, h)})
			want(t, "error", err, nil)
			root.sh(t, deleteNamed+"; "+emptyTemp)
		}
		want(t, "what ran", root.sh(t, "cat /srv/reboots; rm /run/.sshplan-*"), "x")
	})
	root.wantNothingLeft(t)
	t.Run("no store, and another TMPDIR", func(t *testing.T) {
		root.sh(t, "rm -rf /home/ops/.sshplan; chown root /home/ops; chmod 755 /home/ops; echo TMPDIR=/mnt/a >/etc/environment")
		h := ops.open(t)
		run(t, h, "true")
		stored := recorded(h, counting("moved"))
		_, err := h.RunJob(t.Context(), counting("moved"))
		want(t, "error", err, nil)
		root.sh(t, "ls -d /mnt/a/.plan-job-*; echo TMPDIR=/mnt/b >/etc/environment")
		h = ops.resumed().open(t)
		want(t, "runs", runJob(t, h, stored).Stdout, "x\n")
		closeHost(t, h)
		want(t, "left", root.sh(t, "find /mnt -mindepth 2"), "")

		h = ops.open(t)
		stored = recorded(h, counting("first"))
		_, err = h.RunJob(t.Context(), counting("first"))
		want(t, "error", err, nil)
		root.sh(t, "echo TMPDIR=/mnt/a >/etc/environment")
		_, err = ops.resumed().open(t).RunJob(t.Context(), stored)
		wantError[*sshexec.UnknownOutcomeError](t, err, "gone")
	})
}

func TestAJobMayEmptyTheTemporaryFolders(t *testing.T) {
	t.Parallel()
	r := system(t)
	for _, r := range []rig{r, r.asOps()} {
		h := r.open(t)
		want(t, "output", runJob(t, h, job("tidy", "find /tmp /var/tmp -mindepth 1 -delete; echo tidy")).Stdout, "tidy\n")
		closeHost(t, h)
	}
	r.wantNothingLeft(t)
}
