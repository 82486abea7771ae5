//go:build unix

package e2e

import (
	"regexp"
	"testing"

	"github.com/sshplan/sshplan/testenv"
)

// publish is a script that adds a version of a package to a host's repository.
const publish = `publish() {
	mkdir -p /tmp/new/DEBIAN
	printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: t <t@example.com>\nDescription: t\n' "$1" "$2" >/tmp/new/DEBIAN/control
	dpkg-deb -b /tmp/new "/srv/repo/$1_$2.deb" >/dev/null
	reindex
}
reindex() {
	(cd /srv/repo; rm -f Packages.* Release InRelease
	for d in *.deb; do dpkg-deb -f $d; echo "Filename: ./$d"; echo "Size: $(stat -c %s $d)"; echo "SHA256: $(sha256sum <$d | cut -c1-64)"; echo; done >Packages)
}
`

func TestProductionGetsWhatStagingGot(t *testing.T) {
	r := onSystem(t, testenv.Options{Names: []string{"staging", "web1", "web2"}})
	const versions = `dpkg-query -W -f '${Version} ' demo-lib`
	r.Write("patch.yaml", "upgrade: {pkg.uptodate: [refresh: true]}")
	jidOf := regexp.MustCompile(`\d{20}`).FindString
	dry := jidOf(r.plan(0, "apply", "web1", "patch", "--test").Stderr)

	// The mirror moves on, and drops a version.
	r.on("web1", publish+"publish demo-lib 3.0; publish extra 1; publish extra 2; dpkg -i /srv/repo/extra_1.deb")
	r.on("web2", publish+"rm /srv/repo/demo-lib_2*; publish demo-lib 3.0")
	canary := r.plan(2, "apply", "L@staging,web2", "patch", "--batch", "1", "--versions-of", "canary")
	r.says(canary.Stdout, "demo-lib", "the first wave")
	r.equal("after a version is gone", r.on("web2", `dpkg-query -W -f '${Version} ' demo-lib demo-kernel`), "1.0 1.0")

	r.says(r.plan(0, "apply", "web1", "patch", "--versions-of", dry, "--test").Stderr, "Warning from upgrade", "extra")
	r.says(r.plan(0, "apply", "web1", "patch", "--versions-of", jidOf(canary.Stderr)).Stderr, "Warning from upgrade", "extra")
	r.equal("versions", r.onAll(versions), "[2.0 2.0 1.0]")
	r.equal("a package that was never tested", r.on("web1", `dpkg-query -W -f '${Version}' extra`), "1")
}
