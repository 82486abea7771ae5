package systemtest

import (
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
)

func testMount(t *testing.T, p *plantest.Project) {
	passes := p.AsSudo().Lifecycle(t, plantest.Lifecycle{
		Setup: "echo '# mine' >/etc/fstab; mkdir -p /srv/origin; touch /srv/origin/inside",
		SLS: `
/mnt/my scratch/: {mount.mounted: [device: tmpfs, fstype: tmpfs, opts: 'noexec,size=4m,mode=0750,nofail', mkmnt: true]}
/mnt/bound: {mount.mounted: [device: /srv/origin, fstype: none, opts: bind, mkmnt: true]}
`,
		Verify: `grep -q '^tmpfs /mnt/my.040scratch tmpfs rw,noexec,.*size=4096k,mode=750' /proc/mounts; test -e /mnt/bound/inside
			grep -q '^tmpfs.*/mnt/my.040scratch.*size=4m' /etc/fstab; test "$(grep -c . /etc/fstab)" = 3`,
		Drift:    "touch '/mnt/my scratch/kept'; mount -o remount,noexec,size=8m tmpfs '/mnt/my scratch'; umount /mnt/bound; mount -t tmpfs other /mnt/bound",
		Snapshot: "cat /etc/fstab; grep /mnt /proc/mounts || :",
	})
	statetest.Changes(t, passes.Applied, map[string]string{"/mnt/bound": "{'mount': True, 'persist': 'new'}"})
	statetest.Changes(t, passes.Mended, map[string]string{
		"/mnt/my scratch/": "{'umount': 'Forced remount because options (size=4m) changed'}",
		"/mnt/bound":       `{'umount': "Forced unmount because devices don't match. Wanted: /srv/origin, current: other", 'mount': True}`,
	})

	// An option that is dropped is undone, and another word for the device costs no data.
	dropped := mustApply(t, p, "/mnt/my scratch: {mount.mounted: [device: none, fstype: tmpfs, opts: size=4m]}")
	statetest.Changes(t, dropped, map[string]string{"/mnt/my scratch": "{'umount': 'Forced remount because options (exec) changed', 'persist': 'update'}"})
	wantOutput(t, p, "ls '/mnt/my scratch'; grep scratch /proc/mounts | grep -c noexec || :", "kept\n0")

	p.Lifecycle(t, plantest.Lifecycle{
		SLS:    "undo: {mount.unmounted: [names: [/mnt/my scratch, /mnt/bound], persist: true]}",
		Verify: `test "$(cat /etc/fstab)" = '# mine'; test "$(grep -c -e /mnt/my -e /mnt/bound /proc/mounts)" = 0`,
	})
}

func testFstab(t *testing.T, p *plantest.Project) {
	p.Lifecycle(t, plantest.Lifecycle{
		Undoes: "mount.fstab_present mount.fstab_absent",
		Setup:  "echo '/dev/old /mnt/old ext4 defaults 0 0' >/etc/fstab",
		SLS: `
/dev/new: {mount.fstab_present: [fs_file: /mnt/new, fs_vfstype: ext4, mount: false]}
/dev/old: {mount.fstab_absent: [fs_file: /mnt/old]}`,
		Verify: `test "$(awk '{ print $2 }' /etc/fstab)" = /mnt/new`,
	})
}

func testMountRefusals(t *testing.T, p *plantest.Project) {
	p.Sh(": >/etc/fstab; mkdir -p /mnt/busy /mnt/bad; mount -t tmpfs tmpfs /mnt/busy")
	statetest.Refused(t, p.Apply(`
/mnt/busy: {mount.mounted: [device: /dev/missing, fstype: ext4]}
/mnt/bad: {mount.mounted: [device: tmpfs, fstype: tmpfs, opts: nonsense=1]}
/mnt/none: {mount.mounted: [device: tmpfs, fstype: tmpfs]}
nofail: {mount.mounted: [name: /mnt/bad, device: /dev/missing, fstype: ext4, opts: nofail]}
`), map[string]string{"/mnt/busy": "stays mounted", "/mnt/bad": "mount", "/mnt/none": "not present", "nofail": "nothing is mounted"})
	wantOutput(t, p, "cat /etc/fstab", "")
	statetest.Calls(t, p, [][]string{
		{"mount.is_mounted", "/mnt/busy", "True"},
		{"mount.get_mount_from_path", "/mnt/busy/x", "'/mnt/busy'"},
		{"mount.umount", "/mnt/busy", "True"},
		{"mount.set_fstab", "/data", "device=UUID=12", "fstype=xfs", "opts=ro,noauto", "'new'"},
		{"mount.set_fstab", "/data", "device=UUID=12", "fstype=xfs", "opts=noauto,ro", "'present'"},
		{"mount.fstab", "{'/data': {'device': 'UUID=12', 'fstype': 'xfs', 'opts': ['ro', 'noauto'], 'dump': '0', 'pass': '0'}}"},
	}...)
}
