package file_test

import (
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
)

func testURLs(t *testing.T, p *plantest.Project) {
	const text = "served\n"
	var downloads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/SUMS":
			fmt.Fprintf(w, "%x  other\r\n%x *dist/app\r\n", sha256.Sum256(nil), sha256.Sum256([]byte(text)))
		case r.URL.Path == "/app":
			downloads.Add(1)
			fallthrough
		case r.URL.Path == "/private" && password == "hush":
			fmt.Fprint(w, text)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	address := server.Listener.Addr().String()
	if err := p.Host.Forward(address, address); err != nil {
		t.Fatal(err)
	}
	fill := strings.NewReplacer("HOST", address, "MD5", fmt.Sprintf("%x", md5.Sum([]byte(text))), "WRONG", fmt.Sprintf("%x", sha256.Sum256(nil))).Replace
	good := fill(`
hashed: {file.managed: [name: /srv/t/hashed, source: 'http://HOST/app', source_hash: md5=MD5]}
listed: {file.managed: [name: /srv/t/listed, source: ['http://HOST/none', 'http://HOST/app'], source_hash: 'http://HOST/SUMS']}
unverified: {file.managed: [name: /srv/t/unverified, source: 'http://me:hush@HOST/private', skip_verify: true]}
`)
	bad := fill(`
does not match: {file.managed: [name: /srv/t/new, source: 'http://HOST/app', source_hash: WRONG]}
set source_hash: {file.managed: [name: /srv/t/hashed, source: 'http://me:hush@HOST/private']}
'404': {file.managed: [name: /srv/t/hashed, source: 'http://me:hush@HOST/none', skip_verify: true]}
`)
	fetchAll := func(client string) {
		p.Sh("rm -f /srv/t/*; echo old >/srv/t/listed")
		if states := p.Apply(good); len(states.Changed()) != 3 || len(states.Failed()) > 0 {
			t.Errorf("with %s:%v", client, states)
		}
		for want, state := range p.Apply(bad) {
			if !state.Failed() || !strings.Contains(state.Comment, want) || strings.Contains(state.Comment, "hush") {
				t.Errorf("with %s, want a failure with %q and no password: %v", client, want, state)
			}
		}
		if got := p.Sh("cd /srv/t; cat $(ls -A)"); got+"\n" != strings.Repeat(text, 3) {
			t.Errorf("with %s the files hold %q", client, got)
		}
	}
	fetchAll("curl")
	before := downloads.Load()
	if states := p.Apply(good); len(states.Changed()) > 0 || downloads.Load() != before {
		t.Errorf("a second run fetched %d files:%v", downloads.Load()-before, states)
	}
	p.Sh("mv /usr/bin/curl /usr/bin/curl.off")
	defer p.Sh("mv /usr/bin/curl.off /usr/bin/curl")
	fetchAll("no client")
}
