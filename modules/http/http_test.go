package http_test

import (
	"compress/gzip"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

type site struct{ requests, warmups atomic.Int32 }

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	switch r.URL.Path {
	case "/health":
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"state":`)
		w.(http.Flusher).Flush()
		fmt.Fprint(w, ` "up"}`)
	case "/moved":
		http.Redirect(w, r, "/health", http.StatusFound)
	case "/warming":
		if s.warmups.Add(1)%3 != 0 {
			http.Error(w, "soon", http.StatusServiceUnavailable)
		}
	case "/packed":
		w.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(w)
		fmt.Fprint(packer, "unpacked")
		packer.Close()
	case "/hang":
		<-r.Context().Done()
	case "/echo":
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		fmt.Fprintf(w, "%s|%s|%s|%s|%s:%s|%s", r.Method, r.Host, r.URL.RawQuery, r.Header.Get("X-Note"), user, password, body)
	default:
		http.Error(w, "no such page", http.StatusNotFound)
	}
}

// Each ID starts with the wanted result, and goes on with a part of the comment or of the data.
const checks = `
ok Match text "up" was found. Status 200 was found.: {http.query: [name: 'http://PLAIN/moved', match: up, status: 200]}
ok Match pattern: {http.query: [name: 'http://PLAIN/health', match: '(?<=")u.', match_type: pcre, status: '^2', status_type: pcre]}
ok Status 404 was found: {http.query: [name: 'http://PLAIN/none', status: [200, 404], status_type: list]}
ok no such page: {http.query: [name: 'http://PLAIN/none', match: such, raise_error: false]}
ok unpacked: {http.query: [name: 'http://PLAIN/packed', match: unpacked]}
"ok 'dict': {'state': 'up'}": {http.query: [name: 'http://PLAIN/health', status: 200, decode: true]}
ok application/json: {http.query: [name: 'http://PLAIN/health', status: 200, method: HEAD, headers: true]}
ok Status 200: {http.wait_for_successful_query: [name: 'http://PLAIN/warming', status: 200, request_interval: 0.01]}
ok 200: {http.query: [name: 'http://PLAIN/warming', status: 200, wait_for: 300, request_interval: 0.01]}
ok PUT|site.test|a=1&b=x+%26|$(id) "q" \\ a:b|me:hush|@/etc/passwd:
  http.query:
    - name: http://PLAIN/echo?a=1
    - status: 200
    - method: put
    - params: {b: x &}
    - data: '@/etc/passwd'
    - username: me
    - password: hush
    - header_dict: {Host: site.test}
    - header_list: ['X-Note: $(id) "q" \ a:b']
ok |you:quiet|z=1&a=b+c: {http.query: [name: 'http://you:quiet@PLAIN/echo', status: 200, method: POST, data: {z: 1, a: b c}]}
ok up: {http.query: [name: 'https://SECURE/health', status: 200, ca_bundle: /srv/site.pem]}
ok state: {http.query: [name: 'https://SECURE/health', status: 200, verify_ssl: false]}
failed certificate: {http.query: [name: 'https://SECURE/health', status: 200]}
failed Match text "down" was not found. Status 200 was found.: {http.query: [name: 'http://PLAIN/health', match: down, status: 200]}
"failed HTTP 404: Not Found": {http.query: [name: 'http://PLAIN/none', status: 200]}
failed Statuses [200, 204] were not found. The answer had status 404.: {http.query: [name: 'http://PLAIN/none', status: [200, 204]]}
"failed Status 200 was not found. There was no answer: ": {http.query: [name: 'http://127.0.0.1:82/', status: 200]}
failed timed out: {http.query: [name: 'http://PLAIN/hang', status: 200, timeout: 0.2]}
"failed 'status': 0": {http.wait_for_successful_query: [name: 'http://127.0.0.1:82/', status: 200, wait_for: 0.1]}
`

func TestQuery(t *testing.T) {
	p := plantest.New(t, testenv.System(t, testenv.Options{}))
	var served site
	plain, secure := httptest.NewServer(&served), httptest.NewUnstartedServer(&served)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer plain.Close()
	defer secure.Close()
	// Only the host knows the servers by these addresses.
	for inside, server := range map[string]*httptest.Server{"127.0.0.1:81": plain, "127.0.0.1:444": secure} {
		if err := p.Host.Forward(inside, server.Listener.Addr().String()); err != nil {
			t.Fatal(err)
		}
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	p.Sh("printf %s " + shell.Quote(string(certificate)) + " >/srv/site.pem")
	sls := strings.NewReplacer("PLAIN", "127.0.0.1:81", "SECURE", "127.0.0.1:444").Replace(checks)
	checkAll := func(t *testing.T) {
		for id, state := range p.With(t).Apply(sls) {
			verdict, want, _ := strings.Cut(id, " ")
			data, _ := state.All.Get("data")
			if state.Failed() != (verdict == "failed") || state.Changed() || !strings.Contains(state.Comment+value.Repr(data), want) {
				t.Errorf("%s: got %v, data %s", id, state, value.Repr(data))
			}
		}
	}
	const health = "health: {http.query: [name: 'http://127.0.0.1:81/health', status: 200]}\n"

	t.Run("a test run sends nothing", func(t *testing.T) {
		for id, state := range p.With(t).Apply(sls, "--test") {
			if state.Result != nil || served.requests.Load() != 0 {
				t.Fatalf("%s: %v, after %d requests", id, state, served.requests.Load())
			}
		}
	})
	t.Run("the look-ahead sends nothing", func(t *testing.T) {
		states := p.With(t).Apply("/etc: file.directory\n/srv: file.directory\n" + health)
		if len(states.Failed()) > 0 || served.requests.Load() != 1 {
			t.Errorf("%d requests for%v", served.requests.Load(), states)
		}
	})
	t.Run("function", func(t *testing.T) {
		for want, args := range map[string][]string{
			`{'body': 'unpacked'}`:                            {"http.query", "http://127.0.0.1:81/packed"},
			`{'body': '', 'status': 200}`:                     {"http.wait_for_successful_query", "http://127.0.0.1:81/warming", "status=true", "request_interval=0.01"},
			`{'status': 404, 'error': 'HTTP 404: Not Found'}`: {"http.query", "http://127.0.0.1:81/none"},
		} {
			if got, _ := p.With(t).Exec(args[0], args[1:]...); value.Repr(got) != want {
				t.Errorf("%v gives %s, want %s", args, value.Repr(got), want)
			}
		}
	})
	t.Run("in a plan", func(t *testing.T) {
		file := p.Write("site.yaml", strings.Replace(health, "http://127.0.0.1:81", plain.URL, 1))
		if result := p.Plan("run", file); result.Status != 0 || !strings.Contains(result.Stdout, "Status 200 was found") {
			t.Error(result)
		}
	})
	t.Run("with curl", checkAll)
	p.Sh("mv /usr/bin/curl /usr/bin/curl.off")
	t.Run("without curl", checkAll)
	t.Run("without forwarding", func(t *testing.T) {
		p := p.With(t)
		p.Sh(`sed -i '1i AllowTcpForwarding no' /etc/ssh/sshd_config; systemctl restart ssh`)
		if state := p.Apply(health)["health"]; !state.Failed() || !strings.Contains(state.Comment, "install curl") {
			t.Error(state)
		}
		p.Sh("mv /usr/bin/curl.off /usr/bin/curl")
		if state := p.Apply(health)["health"]; state.Failed() {
			t.Error(state)
		}
	})
}

func TestBadArguments(t *testing.T) {
	p := plantest.New(t, nil)
	for args, want := range map[string]string{
		"name: 'http://site.test'":                                             "status code (status) is required",
		"name: 'file:///etc/passwd', status: 200":                              "must start with http",
		"name: 'http://site.test', match: a, match_type: glob":                 "match_type must be",
		"name: 'http://site.test', match: '(', match_type: pcre":               "(",
		`name: 'http://site.test', status: 200, header_dict: {A: "b\r\nC: d"}`: "line break",
		"name: 'http://site.test', status: 200, header_list: [nonsense]":       "Name: value",
	} {
		p.Write("bad.sls", "bad: {http.query: ["+args+"]}")
		if result := p.Plan("check", "bad"); result.Status == 0 || !strings.Contains(result.Stdout+result.Stderr, want) {
			t.Errorf("%s: want %q, got %v", args, want, result)
		}
	}
}
