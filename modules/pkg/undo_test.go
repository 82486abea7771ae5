package pkg_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
)

func testUndo(t *testing.T, r rig) {
	var files string
	if !r.standIn { // which knows no configuration files
		files = "echo edited >>/etc/demo-conf.conf; echo older >/etc/demo-tool.conf\n"
	}
	if r.standIn || r.file == rpmFile { // these fixtures do not own their folders
		files += "mkdir -p /usr/share/demo-dep /usr/share/demo-tool"
	}
	r.Lifecycle(t, plantest.Lifecycle{
		Undoes: "pkg.installed pkg.latest pkg.uptodate pkg.removed pkg.purged pkg.held pkg.unheld",
		Setup:  "drop demo-tool demo-dep; put demo-app 1.0 demo-lib 1.0 demo-kernel 1.0 demo-conf 1.0; hold demo-lib; " + files,
		SLS: `
demo-tool: {pkg.installed: [refresh: false]}
demo-app: pkg.removed
demo-conf: pkg.purged
free: {pkg.unheld: [name: demo-lib]}
demo-lib: {pkg.latest: [refresh: false]}
rest: {pkg.uptodate: [dist_upgrade: true]}
keep: {pkg.held: [name: demo-tool]}`,
		Verify: "has demo-tool 2.0; lacks demo-app; lacks demo-conf; has demo-lib 2.0; has demo-kernel 2.0; is-held demo-tool",
	})
	r.Apply("release: {pkg.unheld: [all: true]}")
	r.Sh("drop demo-tool; rm -f /etc/demo-tool.conf* /etc/demo-conf.conf*; put demo-tool 1.0")
}

func testUndoFromKeptFiles(t *testing.T, r rig) {
	folder := path.Dir(r.file)
	r.Sh("put demo-lib 1.0 demo-tool 1.0; drop demo-app")
	r.want(r.Apply("demo-lib: {pkg.latest: [refresh: false]}", "--test", "--undoable")["demo-lib"].Warnings(), "''")
	// demo-tool goes with demo-dep, except where the manager refuses that.
	r.ApplyUndoable("demo-lib: {pkg.installed: [version: '2.0', refresh: true]}\ndemo-dep: pkg.removed\ndemo-app: pkg.installed")
	r.Sh(fmt.Sprintf("has demo-lib 2.0 && mv %[1]s %[1]s.away", folder))
	defer r.Sh(fmt.Sprintf("mv %[1]s.away %[1]s", folder))
	if undone, result := r.Undo(); result.Status != 0 {
		t.Errorf("the undo failed:%v", undone)
	}
	r.Sh("has demo-lib 1.0 && has demo-tool 1.0 && lacks demo-app")
}

// defineDeb defines deb NAME VERSION, which makes a package of the folder /root/NAME.
const defineDeb = `set -e; cd /root
deb() {
	mkdir -p $1/DEBIAN; chmod -R 755 $1/DEBIAN
	printf "Package: $1\nVersion: $2\nArchitecture: all\nMaintainer: test\nDescription: test\n$3" >$1/DEBIAN/control
	dpkg-deb -Znone -b $1 $1_$2.deb
}
`

func testUndoWithScripts(t *testing.T, r rig) {
	r.Sh(defineDeb + `mkdir -p store/DEBIAN store/etc web/DEBIAN web/lib/systemd/system web/etc
echo a >store/etc/store.conf; echo /etc/store.conf >store/DEBIAN/conffiles
printf '#!/bin/sh\nmkdir -p /var/lib/store; id store || useradd -r store\n' >store/DEBIAN/postinst
printf '#!/bin/sh\n[ "$1" != purge ] || rm -r /var/lib/store\n' >store/DEBIAN/postrm
deb store 1
printf '[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n' >web/lib/systemd/system/web.service
printf '#!/bin/sh\nsystemctl daemon-reload; systemctl enable --now web\n' >web/DEBIAN/postinst
deb web 1
echo b >web/etc/web.conf; echo /etc/web.conf >web/DEBIAN/conffiles
deb web 2
dpkg -i web_1.deb; systemctl disable --now web; cp web_1.deb /var/cache/apt/archives/web_1_all.deb`)
	defer r.Sh("drop store web; userdel store || :")

	// The old version is only in apt's cache. Its script starts the service, which did not run before.
	r.ApplyAndUndo(plantest.Lifecycle{SLS: "new: {pkg.installed: [sources: [web: /root/web_2.deb], refresh: false]}", Verify: "systemctl is-active web"})

	r.ApplyUndoable("new: {pkg.installed: [sources: [store: /root/store_1.deb], refresh: false]}")
	if _, result := r.Undo(); result.Status != 0 || !strings.Contains(result.Stdout, "not purged") || !strings.Contains(result.Stdout, "users and groups") {
		t.Errorf("want a success that names what stays: %v", result)
	}
	r.Sh("test -d /var/lib/store; dpkg -s store | grep -x 'Status: deinstall ok config-files'")
}

func testUndoRefusals(t *testing.T, r rig) {
	refused := func(phrase string, flags ...string) {
		t.Helper()
		if undone, result := r.Undo(flags...); result.Status == 0 || !strings.Contains(undone.String(), phrase) {
			t.Errorf("want a failure with %q:%v", phrase, undone)
		}
	}
	r.Sh(defineDeb + `deb demo-lib 0.5; deb needy 1 'Depends: demo-app\n'; dpkg -i demo-lib_0.5.deb; drop demo-app`)
	const upgrade = "demo-lib: {pkg.latest: [refresh: false]}"
	r.wantWarning(r.Apply(upgrade, "--test", "--undoable")["demo-lib"], "demo-lib", "0.5 cannot be had")
	r.ApplyUndoable(upgrade)
	refused("no repository has them: demo-lib=0.5")

	r.ApplyUndoable("demo-app: {pkg.installed: [refresh: false]}")
	r.Sh("dpkg -i /root/needy_1.deb")
	refused("which the job did not: needy")
	r.Sh("drop needy; hold demo-app")
	refused("demo-app")
	if undone, result := r.Undo("--force"); result.Status != 0 {
		t.Errorf("with --force:%v", undone)
	}
	r.Sh("lacks demo-app")
}
