package pkg_test

import (
	"strings"
	"testing"
)

// Red Hat's kernels provide each symbol that they export.
func testKernelSymbols(t *testing.T, r rig) {
	r.Sh(`set -e; mkdir /root/fat; cd /root/fat
{ printf 'Name: kernel-core\nVersion: %%{v}\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n'
seq -f 'Provides: kernel(symbol_%05g) = 0xabcd' 2000; printf '%%description\n%%files\n'; } >spec
for v in 1 2 3; do rpmbuild --quiet -bb -D "v $v" -D "_topdir $PWD" spec; done; rpm -i --quiet RPMS/*/*
printf '#!/bin/sh\n/usr/bin/grep "$@" | tee -a /root/sent\n' >/usr/local/bin/grep; chmod +x /usr/local/bin/grep`)
	defer r.Sh("rm /usr/local/bin/grep; rpm -e --allmatches kernel-core")
	states := r.Apply(`
kernel-core: pkg.installed
kernel: pkg.installed
kernel(symbol_00007): pkg.installed
nosuch*: pkg.removed
`)
	if len(states.Changed())+len(states.Failed()) > 0 {
		t.Errorf("want them all there:%v", states)
	}
	r.want(r.Sh("/usr/bin/grep symbol_ /root/sent | cut -f2 | sort -u"), "'kernel(symbol_00007)'")
}

func testDnfFlags(t *testing.T, r rig) {
	// As on Amazon Linux 2023, only a newer release's repository has the upgrade.
	r.Sh(`put demo-lib 2.0 demo-kernel 1.0 demo-conf 2.0; add-repo r2099 high demo-lib 3.0
sed -i '/^baseurl/s/r2099/r$releasever/' /etc/yum.repos.d/r2099.repo; echo exclude=demo-kernel >>/etc/dnf/dnf.conf`)
	defer r.Sh("drop-repo r2099; sed -i /^exclude=/d /etc/dnf/dnf.conf; put demo-lib 2.0")
	states := r.Apply(`
advised: {pkg.uptodate: [releasever: 2099, bugfix: true]}
release: {pkg.uptodate: [releasever: 2099, refresh: true, allowerasing: true, skip_broken: true]}
excluded: {pkg.latest: [name: demo-kernel, releasever: 2099, disableexcludes: all]}
virtual: {pkg.latest: [name: demo-virtual, releasever: 2099]}
`)
	if state := states["advised"]; state.Failed() || state.Changed() {
		t.Errorf("got %v, want nothing, as there are no advisories", state)
	}
	r.want(states["release"].Changes, "{'demo-lib': {'old': '2.0~', 'new': '3.0~'}}")
	r.wantWarning(states["release"], "): demo-kernel'")
	r.want(states["excluded"].Changes, "{'demo-kernel': {'old': '1.0~', 'new': '2.0~'}}")
	r.want(strings.TrimSpace(states["virtual"].Comment), `"No information found for 'demo-virtual'."`)
}
