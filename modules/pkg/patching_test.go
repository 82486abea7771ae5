package pkg_test

import (
	"context"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/pins"
	"github.com/sshplan/sshplan/internal/value"
)

// pinned is a test whose jobs keep to tested versions.
type pinned struct {
	*testing.T
	set *pins.Set
}

func (p pinned) Context() context.Context { return pins.With(p.T.Context(), p.set) }

// keepingTo takes pairs of a name and its tested versions.
func (r rig) keepingTo(pairs ...string) rig {
	set := &pins.Set{From: "staging", Versions: map[string][]string{}}
	for i := 0; i < len(pairs); i += 2 {
		set.Versions[pairs[i]] = strings.Fields(strings.ReplaceAll(pairs[i+1], "~", r.release))
	}
	r.Project = r.With(pinned{r.t, set})
	return r
}

func testTestedVersions(t *testing.T, r rig) {
	r.Sh(`drop demo-tool demo-app; put demo-lib 1.0 demo-kernel 1.0 demo-conf 2.0
add-repo moved high demo-lib 3.0; add-repo needy high demo-conf 3.0 demo-abi; add-repo abi2 high demo-abi 2.0; add-repo abi1 high demo-abi 1.0`)
	defer r.Sh("drop demo-conf demo-abi; for name in moved needy abi1 abi2; do drop-repo $name; done")

	gone := r.keepingTo("demo-lib", "2.5~", "demo-kernel", "2.0~").Apply("all: {pkg.uptodate: [refresh: true]}")["all"]
	r.wantFailure(gone, "demo-lib 2.5"+r.release+", which staging tested, is in none")
	r.Sh("has demo-kernel 1.0")

	staged := r.keepingTo("demo-lib", "2.0~ 2.5~", "demo-conf", "3.0~", "demo-abi", "1.0~", "demo-app", "1.0~", "demo-tool", "1.0~")
	for _, flags := range [][]string{{"--test"}, nil} {
		state := staged.Apply("all: {pkg.uptodate: [dist_upgrade: true]}", flags...)["all"]
		r.want(state.Changes, "{'demo-abi': {'old': '', 'new': '1.0~'}, 'demo-conf': {'old': '2.0~', 'new': '3.0~'}, 'demo-lib': {'old': '1.0~', 'new': '2.0~'}}")
		r.wantWarning(state, "not tested by staging): ", "demo-kernel, demo-lib'")
	}
	states := staged.Apply("demo-tool: {pkg.installed: [refresh: false]}\nnewest: {pkg.latest: [pkgs: [demo-kernel, demo-lib], refresh: false]}")
	r.Sh("has demo-tool 1.0")
	if r.wantWarning(states["newest"], "staging): demo-kernel, demo-lib'"); states["newest"].Changed() {
		t.Errorf("got %v, want no change", states["newest"])
	}
}

func testSecurityOnly(t *testing.T, r rig) {
	const sls = "all: {pkg.uptodate: [security: true, refresh: true]}"
	r.Sh("drop demo-tool demo-conf; put demo-lib 1.0 demo-kernel 1.0")
	unmarked := r.Apply(sls)["all"]
	if r.lacksAdvisories {
		r.wantFailure(unmarked, "The repositories of "+r.program+" do not mark")
		return
	}
	if r.wantWarning(unmarked, "No repository of this host marks"); unmarked.Changed() {
		t.Errorf("got %v, want no change", unmarked)
	}

	// The fix is also in a later version, which no advisory names.
	r.Sh("add-repo demo-security high demo-lib 1.5")
	defer r.Sh("drop-repo demo-security")
	r.wantReturn("{'demo-lib': '2.0~'}", "pkg.list_upgrades", "security=true")
	state := r.Apply(sls)["all"]
	r.want(state.Changes, "{'demo-lib': {'old': '1.0~', 'new': '2.0~'}}")
	r.want(state.Warnings(), "''")

	r.Sh("put demo-lib 1.0 demo-conf 1.0; hold demo-conf")
	defer r.Exec("pkg.unhold", "demo-conf")
	// As in Salt, a template's call only predicts in a test run, so demo-conf stays held.
	predicted := r.Apply("a: {test.nop: [name: is {{ salt['pkg.unhold']('demo-conf')['demo-conf'].result }}]}", "--test")["a"]
	r.want(predicted.Name, "'is None'")
	got, _ := r.Exec("pkg.pending", "refresh=false")
	overview, _ := got.(*value.Map)
	if overview == nil {
		t.Fatalf("pkg.pending gave %v", got)
	}
	for key, want := range map[string]string{
		"upgrades": "{'demo-kernel': '2.0~', 'demo-lib': '2.0~'}", "security": "{'demo-lib': '2.0~'}", "held": "['demo-conf']", "kept_back": "[]",
	} {
		entry, _ := overview.Get(key)
		r.want(entry, want)
	}
}
