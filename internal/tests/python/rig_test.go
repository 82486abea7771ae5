//go:build unix

package python

import (
	"os"
	"os/exec"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

func TestMain(m *testing.M) { plantest.Main(m) }

// rig is a tree of testdata, and a host for it.
type rig struct {
	*plantest.Project
	t testing.TB
}

// onEmbedded starts a host whose Python is this machine's.
func onEmbedded(t testing.TB, tree string) rig {
	t.Helper()
	if _, err := exec.LookPath("python3"); err != nil && os.Getenv("PLAN_TEST_REQUIRE_SYSTEM") != "1" {
		t.Skip("there is no python3")
	}
	if test, is := t.(*testing.T); is {
		test.Parallel()
	}
	return withTree(t, testenv.Embedded(t, testenv.Options{}), tree)
}

func withTree(t testing.TB, fleet *testenv.Fleet, tree string) rig {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/" + tree + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	r := rig{plantest.New(t, fleet), t}
	for _, file := range archive.Files {
		r.Write(file.Name, string(file.Data))
	}
	return r
}

// plan runs a command that must end with a status.
func (r rig) plan(status int, args ...string) plantest.Result {
	r.t.Helper()
	return r.WantStatus(status, r.Plan(args...))
}

// exec returns a function's value, as Python prints it.
func (r rig) exec(status int, words ...string) string {
	r.t.Helper()
	return value.Str(r.Returns(r.plan(status, append([]string{"exec", "web1", "--out", "json"}, words...)...))["web1"])
}

// leftNothing checks that Python's pipes are gone, and the process that has noted itself in ~/pid.
func (r rig) leftNothing() {
	r.t.Helper()
	expect.Equal(r.t, "folders that are left", r.Sh(`ls -A /run ~/.sshplan "${TMPDIR:-/tmp}" 2>/dev/null | grep -F ".plan-python-$(cat ~/jid)" || :`), "")
	plantest.AwaitSh(r.t, r.Host, `! grep -qs '^State:.[^Z]' "/proc/$(cat ~/pid)/status"`)
}
