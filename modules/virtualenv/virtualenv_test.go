//go:build long

package virtualenv_test

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules/internal/python/pythontest"
	"github.com/sshplan/sshplan/testenv"
)

func TestManaged(t *testing.T) {
	p := plantest.New(t, testenv.System(t, testenv.Options{Tools: true})).AsSudo()
	p.Write("requirements.txt", "demo-app==1.0\n")
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Setup:  pythontest.Wheels,
		SLS:    `env: {virtualenv.managed: [name: /srv/t/a b, user: ops, python: python3, requirements: 'salt://requirements.txt', pip_pkgs: [demo-lib<2]]}`,
		Verify: `cd /srv/t/a*; [ "$(bin/python -Bc 'import demo_app, demo_lib; print(demo_app.version, demo_lib.version)')" = '1.0 1.0' ]; [ -z "$(find . ! -user ops)" ]`,
		Drift:  "cd /srv/t/a*/lib/*/site-packages; rm -r demo_lib*",
	})
	version := p.Sh("python3 -V")
	for want, state := range map[string]plantest.State{
		"{'new': '" + version + "', 'packages': {'new': ['demo_app==1.0', 'demo_lib==1.0'], 'old': ''}}": passes.Applied["env"],
		"{'packages': {'new': ['demo_lib==1.0'], 'old': ''}}":                                            passes.Mended["env"],
	} {
		if got := value.Repr(state.Changes); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	p.Sh("mv /usr/bin/virtualenv /usr/bin/virtualenv.off")
	states := p.Apply(`
cleared: {virtualenv.managed: [name: /srv/t/a b, user: ops, clear: true]}
failed: {virtualenv.managed: [name: /srv/t/c, python: python0]}`)
	if cleared := states["cleared"]; !strings.Contains(value.Repr(cleared.Changes), "'cleared_packages': ['demo_app==1.0'") || cleared.Failed() || !states["failed"].Failed() {
		t.Error(states)
	}
	p.Sh("[ -x /srv/t/a*/bin/pip ] && ! ls /srv/t/a*/lib/*/site-packages/demo*")
}
