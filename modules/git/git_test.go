package git_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

// upstream has main with the commits 1 (tagged v1) and 2, dev with 3, and a submodule.
const upstream = `set -e
git config --system user.name Test; git config --system user.email test@example.com
git config --system init.defaultBranch main; git config --system safe.directory '*'; git config --system protocol.file.allow always
printf '#!/bin/sh\ncd /srv/up; echo $1 >n; git add n; git commit -qm $1\n' >/usr/local/bin/advance; chmod +x /usr/local/bin/advance
git init -q /srv/lib; cd /srv/lib; echo lib >lib; git add lib; git commit -qm lib
git init -q /srv/up; cd /srv/up; git submodule -q add /srv/lib lib
advance 1; git tag -am v1 v1; advance 2; git checkout -qb dev; advance 3; git checkout -q main
install -d -o ops /srv/t
`

func TestStates(t *testing.T) {
	p := plantest.New(t, testenv.System(t, testenv.Options{})).AsSudo()
	p.Sh(upstream)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *plantest.Project)
	}{{"lifecycle", testLifecycle}, {"force", testForce}, {"small states", testSmallStates}, {"password", testPassword}, {"identity", testIdentity}} {
		t.Run(test.name, func(t *testing.T) { test.run(t, p.With(t)) })
	}
}

func testLifecycle(t *testing.T, p *plantest.Project) {
	first := p.Sh("git -C /srv/up rev-parse v1^{}")
	passes := p.Lifecycle(t, plantest.Lifecycle{
		SLS: `
head: {git.latest: [name: /srv/up, target: "/srv/t/it's $(head)", user: ops, submodules: true]}
branch: {git.latest: [name: /srv/up, target: /srv/t/branch, rev: dev, branch: work, remote: up]}
tag: {git.latest: [name: /srv/up, target: /srv/t/tag, rev: v1, force_reset: true]}
commit: {git.latest: [name: /srv/up, target: /srv/t/commit, rev: '` + first[:10] + `']}
shallow: {git.latest: [name: 'file:///srv/up', target: /srv/t/shallow, rev: main, depth: 1]}
bare: {git.latest: [name: /srv/up, target: /srv/t/bare, bare: true]}
mirror: {git.latest: [name: /srv/up, target: /srv/t/mirror, mirror: true]}
`,
		Verify: `cd /srv/t; main=$(git -C /srv/up rev-parse main)
for d in it* shallow bare mirror; do [ "$(git -C "$d" rev-parse HEAD)" = "$main" ]; done
[ "$(cat it*/lib/lib branch/n tag/n commit/n | xargs)" = 'lib 3 1 1' ]
[ -z "$(find it* ! -user ops)" ]
[ "$(git -C branch rev-parse --abbrev-ref HEAD @{u} | xargs)" = 'work up/dev' ]
[ -z "$(git -C tag tag -l mine)" ]
[ -s shallow/.git/shallow ]`,
		Drift:    "advance 4; git -C /srv/up tag v4; cd /srv/t; echo edit >tag/n; git -C tag tag mine; git -C branch checkout -q main",
		Snapshot: "find /srv/t -type f -printf '%p %s %T@\n' | sort",
	})
	second, fourth := p.Sh("git -C /srv/up rev-parse main^"), p.Sh("git -C /srv/up rev-parse main")
	for _, c := range []struct {
		state plantest.State
		want  string
	}{
		{passes.Predicted["tag"], "{'new': '/srv/up => /srv/t/tag'}"},
		{passes.Applied["commit"], "{'new': '/srv/up => /srv/t/commit', 'revision': {'old': None, 'new': '" + first + "'}}"},
		{passes.Mended["head"], "{'new_tags': ['v4'], 'revision': {'old': '" + second + "', 'new': '" + fourth + "'}}"},
		{passes.Mended["shallow"], "{'revision': {'old': '" + second + "', 'new': '" + fourth + "'}}"},
		{passes.Mended["tag"], "{'deleted_tags': ['mine'], 'new_tags': ['v4'], 'forced update': True}"},
	} {
		if got := value.Repr(c.state.Changes); got != c.want {
			t.Errorf("got %v, want the changes %s", c.state, c.want)
		}
	}
}

// testForce checks that nothing is lost without the force that allows it.
func testForce(t *testing.T, p *plantest.Project) {
	for _, c := range []struct{ setup, args, refusal, force, kept string }{
		{"rm -rf .git", "", "force_clone", "force_clone: true", "grep -q mine keep"},
		{"echo edit >n; advance 5", "", "uncommitted changes", "force_reset: remote-changes", "grep -q edit n"},
		{"git add keep; git commit -qm mine; advance 6", "", "not a fast-forward", "force_reset: true", "grep -q mine keep"},
		{"echo edit >n", "branch: other", "force_checkout", "force_checkout: true", "grep -q edit n"},
		{"git -C /srv/up commit -q --amend -m again", "force_reset: true", "force_fetch", "force_fetch: true", "git log -1 --format=%s | grep -q 6"},
		{"git tag -f v4 v1^{}", "rev: v4", "The tag 'v4'", "force_reset: true", "git diff --quiet v1 v4"},
	} {
		p.Sh("set -e; rm -rf /srv/t/f; git clone -q /srv/up /srv/t/f; cd /srv/t/f; echo mine >keep; " + c.setup)
		apply := func(args ...string) plantest.State {
			return p.Apply("f: {git.latest: [" + strings.Trim(strings.Join(args, ", "), ", ") + ", name: /srv/up, target: /srv/t/f]}")["f"]
		}
		if state := apply("remote: origin", c.args); !state.Failed() || !strings.Contains(state.Comment, c.refusal) {
			t.Errorf("after %q, want a refusal with %q: %v", c.setup, c.refusal, state)
		}
		p.Sh("cd /srv/t/f; " + c.kept)
		if state := apply(c.force, c.args); state.Failed() {
			t.Errorf("after %q, with %s: %v", c.setup, c.force, state)
		}
		p.Sh("cd /srv/t/f; ! { " + c.kept + "; }")
	}
	for want, state := range p.Apply(`
No revision matching: {git.latest: [name: /srv/up, target: /srv/t/f, rev: nope]}
did not successfully retrieve: {git.latest: [name: /srv/up, target: /srv/t/f, rev: abcdef0123]}
Failed to check remote refs: {git.latest: [name: /srv/none, target: /srv/t/f]}
is a regular file: {git.latest: [name: /srv/up, target: /srv/t/f/n, force_clone: true]}
User 'nobody-yet' is not available: {git.latest: [name: /srv/up, target: /srv/t/g, user: nobody-yet]}
`) {
		if !state.Failed() || !strings.Contains(state.Comment, want) {
			t.Errorf("want a failure with %q: %v", want, state)
		}
	}
}

func testSmallStates(t *testing.T, p *plantest.Project) {
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Setup: "mkdir /srv/t/tree; touch /srv/t/tree/.old; for v in a1 a2 b; do git config --global --add old.x $v; done; git config --global old.y a",
		SLS: `
cloned: {git.cloned: [name: /srv/up, target: /srv/t/cloned, branch: dev]}
/srv/t/shared.git: {git.present: [shared: group, user: ops]}
/srv/t/tree: {git.present: [bare: false, force: true]}
user.name: {git.config_set: [value: "-O'Neil $HOME", global: true, user: ops]}
demo.list: {git.config_set: [multivar: [a, 1.10], repo: /srv/t/tree]}
old\..*: {git.config_unset: [value_regex: ^a, all: true, global: true]}
`,
		Verify: `cd /srv/t
[ "$(cat cloned/n) $(stat -c %U shared.git/HEAD) $(ls -A tree)" = '3 ops .git' ]
[ "$(git -C shared.git config core.sharedRepository)" = 1 ]
[ "$(git config -f ~ops/.gitconfig user.name)" = "-O'Neil \$HOME" ]
[ "$(git -C tree config --get-all demo.list | xargs)" = 'a 1.10' ]
[ "$(git config --global --get-regexp ^old)" = 'old.x b' ]`,
		Drift: "cd /srv/t; git -C cloned checkout -q main; git -C tree config --add demo.list c",
	})
	if got := value.Repr(passes.Applied[`old\..*`].Changes); got != "{'old.x': ['a1', 'a2'], 'old.y': ['a']}" {
		t.Errorf("unset %s", got)
	}
	for id, want := range map[string]string{
		"cloned":    "{'branch': {'old': 'main', 'new': 'dev'}}",
		"demo.list": "{'demo.list': {'old': ['a', '1.10', 'c'], 'new': ['a', '1.10']}}",
	} {
		if got := value.Repr(passes.Mended[id].Changes); got != want {
			t.Errorf("%s changed %s, want %s", id, got, want)
		}
	}
}

func testPassword(t *testing.T, p *plantest.Project) {
	p.Sh("git -C /srv/up gc -q; git -C /srv/up update-server-info; git config --system http.sslVerify false")
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "hush'$1" {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else if text, err := p.Host.Sh("cat " + shell.Quote("/srv/up/.git"+r.URL.Path)); err != nil {
			http.NotFound(w, r)
		} else {
			fmt.Fprint(w, text)
		}
	}))
	defer server.Close()
	address := server.Listener.Addr().String()
	if err := p.Host.Forward(address, address); err != nil {
		t.Fatal(err)
	}
	states := p.Apply(strings.ReplaceAll(`
apart: {git.latest: [name: 'https://HOST/', target: /srv/t/apart, https_user: me, https_pass: "hush'$1", user: ops]}
inside: {git.latest: [name: 'https://me:hush%27$1@HOST/', target: /srv/t/inside]}
wrong: {git.latest: [name: 'https://me:hushed@HOST/', target: /srv/t/wrong]}
`, "HOST", address))
	if fmt.Sprint(states.Changed(), states.Failed()) != "[apart inside] [wrong]" || strings.Contains(states.String(), "hush") {
		t.Error(states)
	}
	p.Sh("! grep -r hush /srv/t/apart /srv/t/inside")
}

func testIdentity(t *testing.T, p *plantest.Project) {
	p.Write("keys/deploy", p.Sh(`ssh-keygen -qt ed25519 -N '' -f /root/deploy; useradd -m -p '*' reader
install -D -o reader /root/deploy.pub ~reader/.ssh/authorized_keys; cat /root/deploy`)+"\n")
	states := p.Apply(`
carried: {git.latest: [name: 'reader@127.0.0.1:/srv/up', target: /srv/t/carried, identity: 'salt://keys/deploy', user: ops]}
there: {git.cloned: [name: 'reader@127.0.0.1:/srv/up', target: /srv/t/there, identity: [/root/none, /root/deploy]]}
`)
	if len(states.Changed()) != 2 || len(states.Failed()) > 0 {
		t.Error(states)
	}
	p.Sh("! grep -rs 'PRIVATE KEY' /tmp")
}

func TestBadArguments(t *testing.T) {
	p := plantest.New(t, nil)
	for args, want := range map[string]string{
		"target: srv":                       "not an absolute path",
		"target: /., force_clone: true":     "not an absolute path below /",
		"target: /srv/a, rev: --output=x":   "cannot name a branch",
		"target: /srv/a, force_reset: some": "remote-changes",
		"target: /srv/a, https_user: me":    "only supported for HTTPS",
		"target: /srv/a, bare: 1, rev: v1":  "not compatible",
	} {
		p.Write("bad.sls", "'http://git.test/a': {git.latest: ["+args+"]}")
		if result := p.Plan("check", "bad"); result.Status == 0 || !strings.Contains(result.Stdout+result.Stderr, want) {
			t.Errorf("%s: want %q, got %v", args, want, result)
		}
	}
}
