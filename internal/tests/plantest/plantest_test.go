package plantest_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

// The example of docs/testing.md.
func TestDemoTool(t *testing.T) {
	p := plantest.New(t, testenv.System(t, testenv.Options{}))
	p.Lifecycle(t, plantest.Lifecycle{
		SLS:    "demo-tool: pkg.installed",
		Verify: "test -e /usr/share/demo-tool/version",
		Drift:  "dpkg -r demo-tool",
	})
}

// verdict catches the failure that a test would have.
type verdict struct {
	testing.TB
	failure string
}

func (v *verdict) Fatalf(format string, args ...any) {
	v.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestLifecycleCanFail(t *testing.T) {
	p := plantest.New(t, testenv.Embedded(t, testenv.Options{}))
	const once = "touch made: {cmd.run: [unless: test -e made]}"
	for want, lifecycle := range map[string]plantest.Lifecycle{
		"":                     {SLS: once, Verify: "test -e made", Drift: "rm made"},
		"applied again":        {SLS: "touch made: cmd.run", Verify: "test -e made"},
		"it checks nothing":    {SLS: once, Verify: "true"},
		"Verify fails":         {SLS: once, Verify: "false; true"},
		"after Drift":          {SLS: once, Verify: "test -e made", Drift: "true"},
		"changed the snapshot": {SLS: "touch made: {cmd.run: [onlyif: touch seen]}", Verify: "test -e made", Snapshot: "ls"},
	} {
		lifecycle.Setup = "rm -f made seen"
		got, done := &verdict{TB: t}, make(chan struct{})
		go func() {
			defer close(done)
			p.Lifecycle(got, lifecycle)
		}()
		<-done
		if !strings.Contains(got.failure, want) || (want == "" && got.failure != "") {
			t.Errorf("%+v failed with %q, want %q", lifecycle, got.failure, want)
		}
	}
}
