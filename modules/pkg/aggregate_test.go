package pkg_test

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
)

func TestMain(m *testing.M) { plantest.Main(m) }

func testAggregate(t *testing.T, r rig) {
	const dropAll = "drop demo-tool demo-app demo-dep demo-conf >/dev/null; : >/var/log/calls; rm -f /root/fired"
	r.Sh(dropAll)
	defer r.Sh(dropAll)
	states := r.Apply(`
demo-dep: {pkg.installed: [aggregate: true]}
between: {cmd.run: [name: 'has demo-tool 1.0 && lacks demo-app && lacks demo-conf']}
demo-tool: {pkg.installed: [version: '1.0']}
demo-lib: pkg.installed
demo-app: {pkg.installed: [require: [between]]}
demo-conf: {pkg.installed: [unless: 'true']}
changes: {cmd.run: [name: echo onchanges >>/root/fired, onchanges: [demo-tool]]}
listens: {cmd.wait: [name: echo listen >>/root/fired, listen: [pkg: demo-t*]]}
watches: {cmd.wait: [name: echo watch >>/root/fired, watch: [pkg: 'demo-[lt]*']]}
idle: {cmd.run: [name: echo idle >>/root/fired, onchanges: [demo-lib]]}`)
	r.want(states["demo-dep"].Changes, "{'demo-dep': {'old': '', 'new': 'DEP'}, 'demo-tool': {'old': '', 'new': '1.0'}}")
	if len(states.Failed()) > 0 || states["demo-tool"].Changed() || !states["demo-app"].Changed() || r.calls("install") != 2 {
		t.Errorf("want one transaction for demo-dep and demo-tool, and one for demo-app:%v", states)
	}
	r.want(r.Sh("xargs </root/fired"), "'onchanges watch listen'")

	r.Sh("drop demo-tool demo-dep >/dev/null")
	states = r.Apply(`
demo-lib: {pkg.installed: [aggregate: true]}
demo-dep: {pkg.installed: [aggregate: false]}
guarded: {pkg.installed: [name: demo-dep, unless: 'true']}
demo-app: {pkg.installed: [aggregate: false]}
demo-tool: pkg.installed
dependency: {test.succeed_with_changes: [onchanges: [demo-dep]]}
idle: {test.succeed_with_changes: [onchanges: [guarded, demo-app]]}`)
	if got := strings.Join(states.Changed(), " "); got != "demo-lib dependency" || r.calls("install") != 1 {
		t.Errorf("want the watcher fired of the state whose package came as a dependency:%v", states)
	}

	states = r.Apply("demo-app: pkg.purged\ndemo-tool: pkg.purged\nafter: {test.succeed_with_changes: [onchanges: [demo-tool]]}", "--aggregate")
	if got := strings.Join(states.Changed(), " "); got != "after demo-app" || r.calls("purge") != 1 || r.Sh("lacks demo-tool && echo gone") != "gone" {
		t.Errorf("want one transaction that purges both:%v", states)
	}
}

// A package that cannot be had fails the first state, and keeps no other from being installed.
func testAggregateAfterAFailure(t *testing.T, r rig) {
	defer r.Sh("drop demo-app demo-dep demo-conf >/dev/null; : >/var/log/calls")
	r.Write("typo.sls", "demo-dep: pkg.installed\ndemo-app: pkg.installed\nno-such: pkg.installed")
	run := r.Plan("apply", "web1", "typo", "--aggregate", "--out", "json")
	const warning = "demo-dep (pkg.installed) failed while it was aggregated with demo-app (pkg.installed)"
	if said := strings.Join(strings.Fields(run.Stderr), " "); !strings.Contains(said, warning) {
		t.Errorf("want the other states named: %v", run)
	}
	states := r.Returns(run).States("web1")
	if got := strings.Join(states.Failed(), " "); got != "demo-dep no-such" || !states["demo-app"].Changed() {
		t.Errorf("got%v", states)
	}

	// The host starts over, and finds the packages there.
	r.Write("mended.sls", `
demo-dep: pkg.installed
gate: {cmd.run: [name: test -e /root/mended, failhard: true]}
demo-conf: pkg.installed
handler: {cmd.run: [name: echo ran >>/root/handled, onchanges: [demo-conf]]}
second gate: {cmd.run: [name: test -e /root/mended-too]}`)
	r.Plan("apply", "web1", "mended", "--aggregate")
	r.Sh("touch /root/mended")
	r.Plan("resume")
	r.Sh("touch /root/mended-too")
	if result := r.Plan("resume"); result.Status != 0 || r.Sh("cat /root/handled") != "ran" {
		t.Errorf("want the handler run once: %v", result)
	}
}

func testAggregateKilled(t *testing.T, r rig) {
	defer r.Sh("drop demo-slow demo-dep >/dev/null; : >/var/log/calls")
	r.Write("killed.sls", `
demo-slow: {pkg.installed: [aggregate: true]}
demo-dep: pkg.installed
handler: {test.succeed_with_changes: [onchanges: [demo-dep]]}`)
	r.blockSlowInstall()
	r.calls("")
	child := r.Spawn("apply", "web1", "killed")
	r.awaitSlowInstall()
	if err := child.Kill(); err != nil {
		t.Fatal(err)
	}
	child.Wait()
	r.Sh("echo 0 >/etc/demo-slow-seconds")
	states := r.Returns(r.Plan("resume", "--out", "json")).States("web1")
	if !states["demo-slow"].Changes.Has("demo-dep") || !states["handler"].Changed() || len(states.Failed()) > 0 || r.calls("install") != 1 {
		t.Errorf("want the one transaction collected, and the handler fired:%v", states)
	}
}
