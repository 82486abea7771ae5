package pkgrepo_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

// makeSignedRepo leaves the host with no repository, and the fixtures in a signed one. It prints the key's fingerprint.
const makeSignedRepo = `set -e; : >/etc/apt/sources.list; apt-get -qq update
mkdir -p /srv/signed/dists/stable/main/binary-all; cd /srv/signed; cp ../repo/*.deb .; cd dists/stable; cp /srv/repo/Packages main/binary-all
printf 'Suite: stable\nArchitectures: all %s\nComponents: main\nDate: %s\nSHA256:\n %s %s main/binary-all/Packages\n' "$(dpkg --print-architecture)" \
	"$(date -Ru -d yesterday)" "$(sha256sum </srv/repo/Packages | cut -c-64)" "$(wc -c </srv/repo/Packages)" >Release
for name in repo other; do gpg -q --batch --passphrase '' --quick-gen-key $name ed25519 sign never; done
gpg -q -u repo --clearsign -o InRelease Release
gpg --with-colons -k repo | awk -F: '$1 == "fpr" { print $10 }'`

const offersTool = "apt-cache policy demo-tool | grep 'Candidate: 2.0'"

func TestApt(t *testing.T) {
	t.Parallel()
	p := plantest.New(t, testenv.System(t, testenv.Options{})).AsSudo()
	fingerprint := p.Sh(makeSignedRepo)
	key, both := p.Sh("gpg -a --export repo"), p.Sh("gpg -a --export")
	p.Write("repo.asc", key)

	t.Run("with a keyring of its own", func(t *testing.T) {
		const line = "deb [signed-by=/etc/apt/keyrings/demo.gpg] file:/srv/signed stable main"
		p.Sh(`printf '#!/bin/sh\necho "$*" >>/run/calls; exec /usr/bin/apt-get "$@"\n' >/usr/local/bin/apt-get; chmod +x /usr/local/bin/apt-get`)
		passes := p.Lifecycle(t, plantest.Lifecycle{
			SLS:    "repo: {pkgrepo.managed: [name: '" + line + "', file: /etc/apt/sources.list.d/demo.list, key_url: 'salt://repo.asc']}\ndemo-app: pkg.installed",
			Verify: "test -s /etc/apt/keyrings/demo.gpg; dpkg -s demo-app; grep -qxF '" + line + "' /etc/apt/sources.list.d/demo.list",
			Drift:  "rm /etc/apt/keyrings/demo.gpg; sed -i 's/^/# /' /etc/apt/sources.list.d/demo.list",
		})
		plantest.Want(t, passes.Applied["repo"].Changes, "{'repo': '"+line+"'}")
		disabled, _ := passes.Mended["repo"].Changes.Get("disabled")
		plantest.Want(t, disabled, "{'old': True, 'new': False}")
		plantest.Want(t, p.Sh("grep -c update /run/calls"), "'2'") // one for each change, and none for the installation
		p.Lifecycle(t, plantest.Lifecycle{
			SLS:    "repo: {pkgrepo.absent: [name: 'deb file:/srv/signed/ stable main']}",
			Verify: "test ! -e /etc/apt/sources.list.d/demo.list; ! " + offersTool,
		})
	})

	const forget = "rm -f /etc/apt/trusted.gpg.d/plan-* /etc/apt/keyrings/*; : >/etc/apt/sources.list; apt-get -qq update"
	t.Run("with the key as text", func(t *testing.T) {
		p.Lifecycle(t, plantest.Lifecycle{
			Undoes: "pkgrepo.managed",
			Setup:  forget,
			SLS:    fmt.Sprintf("deb file:/srv/signed stable main: {pkgrepo.managed: [key_text: %q, signedby: /etc/apt/keyrings/demo.asc]}", key),
			Verify: offersTool,
		})
	})

	t.Run("with a key inside its stanza", func(t *testing.T) {
		const stanza = "/etc/apt/sources.list.d/demo.sources"
		passes := p.Lifecycle(t, plantest.Lifecycle{
			Setup: forget + `; printf 'Types: deb\nURIs: file:/srv/signed\nSuites: stable\nComponents: main\nSigned-By:\n' >` + stanza + `
gpg -a --export other | sed 's/^$/./; s/^/ /' >>` + stanza,
			SLS:    "repo: {pkgrepo.managed: [name: 'deb file:/srv/signed stable main', key_url: 'salt://repo.asc']}",
			Verify: offersTool + "; ! ls /etc/apt/trusted.gpg.d/plan-*",
		})
		plantest.Want(t, passes.Applied["repo"].Changes, "{'key': '"+stanza+"'}")
		p.Sh("rm " + stanza)
	})

	t.Run("with a key server that sends too much", func(t *testing.T) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, both) }))
		defer server.Close()
		if err := p.Host.Forward("127.0.0.1:11371", server.Listener.Addr().String()); err != nil {
			t.Fatal(err)
		}
		p.Lifecycle(t, plantest.Lifecycle{
			Setup:  forget,
			SLS:    "deb file:/srv/signed stable main: {pkgrepo.managed: [keyserver: 127.0.0.1, keyid: '" + fingerprint[24:] + "']}",
			Verify: offersTool + `; [ "$(gpg --show-keys /etc/apt/trusted.gpg.d/plan-*.gpg | grep -c ^pub)" = 1 ]`,
		})
	})

	t.Run("removed with its key", func(t *testing.T) {
		const shared = "/etc/apt/trusted.gpg.d/shared.asc"
		passes := p.Lifecycle(t, plantest.Lifecycle{
			Undoes: "pkgrepo.absent",
			Setup:  forget + "; echo 'deb file:/srv/signed stable main' >/etc/apt/sources.list; gpg --export repo >/etc/apt/trusted.gpg; gpg -a --export >" + shared,
			SLS:    "repo: {pkgrepo.absent: [name: 'deb file:/srv/signed stable main', keyid: '" + fingerprint[24:] + "', refresh: true, refresh_db: false, comps: main]}",
			Verify: `test ! -e /etc/apt/trusted.gpg; [ "$(gpg --show-keys ` + shared + ` | awk '/^uid/ { print $2 }')" = other ]`,
		})
		plantest.Want(t, passes.Applied["repo"].Changes, "{'repo': 'deb file:/srv/signed stable main', 'keyid': '"+fingerprint[24:]+"'}")
		p.Sh("rm " + shared)
	})

	t.Run("failures", func(t *testing.T) {
		p := p.With(t)
		p.Sh(forget)
		states := p.Apply(`
not-a-line: pkgrepo.managed
unread: {pkgrepo.managed: [name: 'deb file:/srv/signed stable main', file: /etc/apt/demo]}
not-a-key: {pkgrepo.managed: [name: 'deb file:/srv/signed stable main', key_text: '<html>']}
no-key: {pkgrepo.managed: [name: 'deb file:/srv/signed stable main']}
`)
		plantest.WantFailure(t, states["not-a-line"], "is not an apt source")
		plantest.WantFailure(t, states["unread"], "apt would not read")
		plantest.WantFailure(t, states["not-a-key"], "not an OpenPGP public key")
		plantest.WantFailure(t, states["no-key"], "NO_PUBKEY")
	})

	t.Run("beside other entries", func(t *testing.T) {
		p := p.With(t)
		p.Sh(`printf '# Remark\ndeb file:/a s main contrib # why\ndeb-src file:/a s main\ndeb file:/b s main' >/etc/apt/sources.list
printf 'Types: deb\nURIs: file:/new\n# Remark\nSuites: s\n t\nComponents: main\nSigned-By: /k.gpg\n' >/etc/apt/sources.list.d/new.sources`)
		states := p.Apply(`
part: {pkgrepo.absent: [name: 'deb file:/a s contrib', refresh: false]}
edited: {pkgrepo.managed: [name: 'deb file:/b s main', architectures: 'amd64,i386', enabled: false, refresh: false]}
added: {pkgrepo.managed: [name: 'deb file:/c s main', comments: [new], refresh: false]}
covered: {pkgrepo.managed: [name: 'deb file:/new t main']}
clash: {pkgrepo.managed: [name: 'deb [signed-by=/other.gpg] file:/new t contrib']}
gone: {pkgrepo.absent: [name: 'deb file:/new s main', refresh: false]}
`)
		plantest.Want(t, p.Sh("cat /etc/apt/sources.list"), value.Repr("# Remark\ndeb file:/a s main # why\ndeb-src file:/a s main\n# deb [arch=amd64,i386] file:/b s main\ndeb file:/c s main # new"))
		plantest.Want(t, states["covered"].Comment, `"Package repo 'deb file:/new t main' already configured"`)
		plantest.WantFailure(t, states["clash"], "new.sources:1 has another key")
		plantest.Want(t, states["gone"].Changes, "{'repo': 'deb file:/new s main'}")
	})
}
