//go:build selinux

package systemtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
	"github.com/sshplan/sshplan/testenv"
)

// TestSELinuxGuestModules tests what needs a kernel of its own. A container shares its machine's, so none of this may run in one.
func TestSELinuxGuestModules(t *testing.T) {
	fleet := testenv.System(t, testenv.Options{Distros: []testenv.Distro{testenv.SELinux}})
	guest := plantest.New(t, fleet)
	// On a busy machine, an emulated processor needs more than the usual 20 s for a login.
	guest.Roster = guest.Write("roster.yaml", fmt.Sprintf("%s: {host: %s, port: %d, user: root, priv: %q, timeout: 300}\n", guest.Host.Name, guest.Host.Address, guest.Host.Port, fleet.KeyFile))
	if kind := guest.Sh("systemd-detect-virt"); kind != "qemu" && kind != "kvm" {
		t.Fatalf("the host is no virtual machine, but %s", kind)
	}
	run := func(name string, test func(*testing.T, *plantest.Project)) {
		t.Run(name, func(t *testing.T) { test(t, guest.With(t)) })
	}
	run("kmod", testKmod)
	run("swap and images", testSwapAndImages)
	run("attrs", testAttrs)
	run("mode and booleans", testModeAndBooleans)
	run("lvm", testLVM)
	run("rules", testRules)
	run("policy modules", testPolicyModules)
}

func testKmod(t *testing.T, p *plantest.Project) {
	const list = "/etc/modules-load.d/salt_managed.conf"
	passes := p.Lifecycle(t, plantest.Lifecycle{
		SLS:    "load: {kmod.present: [mods: [dummy, dm-snapshot, ext4], persist: true]}",
		Verify: `grep -q '^dm_snapshot ' /proc/modules; grep -q '^dummy ' /proc/modules; test "$(xargs <` + list + `)" = 'dummy dm-snapshot'`,
	})
	if loaded := passes.Applied["load"]; loaded.Change("dm_bufio") != "loaded" || loaded.Change("dummy") != "loaded" {
		t.Errorf("a module's dependency is not reported: %v", loaded)
	}
	states := p.Apply("{dummy: {kmod.absent: [persist: true]}, no_such: kmod.present, dm_bufio: kmod.absent, ext4: kmod.absent}")
	statetest.Changes(t, states, map[string]string{"dummy": "{'dummy': 'removed'}", "no_such": "{}"})
	statetest.Refused(t, states, map[string]string{"no_such": "not found", "dm_bufio": "in use", "ext4": "built into"})
	wantOutput(t, p, "grep -c ^dummy /proc/modules; cat "+list, "0\n#dummy\ndm-snapshot")
	statetest.Calls(t, p, []string{"kmod.check_available", "dummy", "True"})
}

func testSwapAndImages(t *testing.T, p *plantest.Project) {
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Setup: `: >/etc/fstab; modprobe loop; cd /srv; umask 077; head -c 4194304 /dev/zero | tee image disk >swap
			mkswap -q swap; mke2fs -q image; mke2fs -q -L data disk; losetup /dev/loop0 disk`,
		SLS: `
/srv/swap: mount.swap
/mnt/image: {mount.mounted: [device: /srv/image, fstype: ext2, opts: 'loop,noatime', mkmnt: true]}
/mnt/data: {mount.mounted: [device: LABEL=data, fstype: ext2, mkmnt: true]}`,
		Verify: `grep -q ^/srv/swap /proc/swaps; test -d /mnt/image/lost+found; test -d /mnt/data/lost+found; test "$(grep -c . /etc/fstab)" = 3`,
	})
	if swap := passes.Applied["/srv/swap"]; swap.Change("type") != "file" || swap.Change("persist") != "new" {
		t.Errorf("mount.swap reports %v", swap)
	}
	statetest.Calls(t, p, []string{"mount.swapoff", "/srv/swap", "True"})
	mustApply(t, p, "/dev/loop0: {mount.fstab_absent: [fs_file: /mnt/data, mount_by: label]}")
	wantOutput(t, p, "grep -c LABEL /etc/fstab; grep -c ^/ /proc/swaps; : >/etc/fstab", "0\n0")
}

func testAttrs(t *testing.T, p *plantest.Project) {
	p.Lifecycle(t, plantest.Lifecycle{
		Setup:  "echo old >/srv/locked; chattr +i /srv/locked",
		SLS:    "/srv/locked: {file.managed: [contents: new, attrs: di]}",
		Verify: "grep -q new /srv/locked; lsattr /srv/locked | grep -q '^-*i-d'",
	})
}

func testModeAndBooleans(t *testing.T, p *plantest.Project) {
	passes := p.Lifecycle(t, plantest.Lifecycle{
		SLS:    "{permissive: selinux.mode, allow_execheap: {selinux.boolean: [value: true]}}",
		Verify: "test $(getenforce) = Permissive; grep -qx SELINUX=permissive /etc/selinux/config; getsebool allow_execheap | grep -q on$",
	})
	statetest.Changes(t, passes.Applied, map[string]string{
		"permissive": "{'old': 'Enforcing', 'new': 'Permissive'}", "allow_execheap": "{'State': {'old': 'off', 'new': 'on'}}",
	})
	statetest.Calls(t, p, []string{"selinux.setenforce", "Enforcing", "'Enforcing'"})
}

func testLVM(t *testing.T, p *plantest.Project) {
	// Debian's policy does not let LVM use loop devices without udev, and the guest has none.
	p.Sh(`setenforce 0; modprobe loop; cd /srv; truncate -s 32M pv1 pv2; losetup /dev/loop5 pv1; losetup /dev/loop6 pv2; ln -s loop6 /dev/second
		echo 'activation { udev_sync = 0 udev_rules = 0 } devices { obtain_device_list_from_udev = 0 }' >/etc/lvm/lvmlocal.conf`)
	defer p.Sh("setenforce 1")
	passes := p.Lifecycle(t, plantest.Lifecycle{
		SLS: `
/dev/loop5: lvm.pv_present
data: {lvm.vg_present: [devices: /dev/loop5, physicalextentsize: 2M]}
www: {lvm.lv_present: [vgname: data, size: 5M]}`,
		Verify: `test "$(lvs --noheadings -o lv_size data/www | xargs)" = 6.00m`,
	})
	statetest.Changes(t, passes.Applied, map[string]string{"/dev/loop5": "{'created': True}"})
	states := p.Apply(`
/dev/second: lvm.pv_present
data: {lvm.vg_present: [devices: [/dev/loop5, /dev/second]]}
grow: {lvm.lv_present: [name: www, vgname: data, extents: 20]}
shrink: {lvm.lv_present: [name: www, vgname: data, size: 4]}
snapshot: {lvm.lv_present: [name: www, vgname: data, snapshot: before, size: 4M]}`)
	statetest.Changes(t, states, map[string]string{"data": "{'/dev/second': 'added to data'}"})
	statetest.Refused(t, states, map[string]string{"shrink": "'force' must be True"})
	wantOutput(t, p, "lvs --noheadings -o lv_name,lv_size data | xargs", "before 4.00m www 40.00m")
	mustApply(t, p, "{before: {lvm.lv_absent: [vgname: data]}, data: lvm.vg_absent, /dev/second: lvm.pv_absent}")
	wantOutput(t, p, "pvs --noheadings -o pv_name,vg_name | xargs", "/dev/loop5")
}

// Each change of the policy takes long under emulation, so these tests make few.
func testRules(t *testing.T, p *plantest.Project) {
	const sls = `
/srv/site(/.*)?: {selinux.fcontext_policy_present: [sel_type: httpd_sys_content_t]}
/srv/site: {selinux.fcontext_policy_applied: [recursive: true]}
/srv/labelled: {file.managed: [contents: x, selinux: {setype: etc_t}]}
tcp/8765: {selinux.port_policy_present: [sel_type: http_port_t]}
allow_execmem: {selinux.boolean: [value: true, persist: true]}`
	p.Sh("mkdir /srv/site; touch /srv/site/index")
	states := mustApply(t, p, sls)
	statetest.Changes(t, states, map[string]string{"allow_execmem": "{'State': {'old': 'off', 'new': 'on'}, 'Default': {'old': 'off', 'new': 'on'}}"})
	if len(states.Changed()) != 5 || !strings.Contains(states["tcp/8765"].Change("new:port"), "8765") {
		t.Errorf("got%v", states)
	}
	wantOutput(t, p, "restorecon /srv/labelled; stat -c %C /srv/site/index /srv/labelled | cut -d: -f3", "httpd_sys_content_t\netc_t")
	if again := mustApply(t, p, sls); len(again.Changed()) > 0 {
		t.Errorf("a second run changes:%v", again)
	}
	mustApply(t, p, "{'/srv/site(/.*)?': selinux.fcontext_policy_absent, tcp/8765: selinux.port_policy_absent}")
	wantOutput(t, p, "cd /var/lib/selinux/default/active; cat file_contexts.local ports.local | grep -c -e /srv/site -e 8765 || :", "0")
}

func testPolicyModules(t *testing.T, p *plantest.Project) {
	p.Write("shop.cil", "(boolean shop_open false)\n")
	states := mustApply(t, p, "shop: {selinux.module: [install: true, source: salt://shop.cil]}")
	statetest.Changes(t, states, map[string]string{"shop": "{'shop': 'installed'}"})
	wantOutput(t, p, "getsebool shop_open", "shop_open --> off")
	predicted := p.Apply("{shop: selinux.module, toggle: {selinux.module: [name: shop, module_state: disabled]}, gone: selinux.module_remove}", "--test")
	if got := predicted.Changed(); !slices.Equal(got, []string{"toggle"}) {
		t.Errorf("got%v", predicted)
	}
	statetest.Changes(t, mustApply(t, p, "shop: selinux.module_remove"), map[string]string{"shop": "{'shop': 'removed'}"})
}
