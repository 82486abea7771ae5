//go:build long

package pip_test

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules/internal/python/pythontest"
	"github.com/sshplan/sshplan/testenv"
)

func TestStates(t *testing.T) {
	p := plantest.New(t, testenv.System(t, testenv.Options{Tools: true}))
	// The environment borrows the host's pip, which is compiled already.
	p.Sh(pythontest.Wheels + `runuser -u ops -- python3 -m venv --without-pip --system-site-packages "/srv/t/it's"`)
	inEnv := strings.NewReplacer("ENV", `bin_env: "/srv/t/it's", user: ops`).Replace
	wantChanges := func(states plantest.States, want map[string]string) {
		t.Helper()
		for id, changes := range want {
			if states[id].Failed() || value.Repr(states[id].Changes) != changes {
				t.Errorf("%s: got %v, want the changes %s", id, states[id], changes)
			}
		}
	}
	const pip = `runuser -u ops -- /srv/t/it*/bin/python -m pip -q `
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Setup: pip + "install demo-tool",
		SLS: inEnv(`
app: {pip.installed: [pkgs: ['Demo_App >= 1, < 2', demo-lib==1.0], ENV]}
demo.tool: {pip.removed: [ENV]}`),
		Verify: `cd /srv/t/it*/lib/*/site-packages; [ "$(ls -d *-info | xargs)" = 'demo_app-1.0.dist-info demo_lib-1.0.dist-info' ]; [ -z "$(find . ! -user ops)" ]`,
		Drift:  pip + "install demo-app==2.0",
	})
	wantChanges(passes.Applied, map[string]string{"app": "{'Demo_App==1.0': 'Installed', 'demo-lib==1.0': 'Installed'}", "demo.tool": "{'demo.tool': 'Removed'}"})
	wantChanges(passes.Mended, map[string]string{"app": "{'Demo_App==1.0': 'Installed'}", "demo.tool": "{}"})

	p.Write("app/requirements.txt", "-r ../base.txt\n")
	p.Write("base.txt", "demo-tool\n-c app/requirements.txt.limits\n")
	p.Write("app/requirements.txt.limits", "demo-tool<2\n")
	inDoubt := inEnv(`
listed: {pip.installed: [requirements: 'salt://app/requirements.txt', ENV]}
demo-lib: {pip.installed: [upgrade: true, ENV]}`)
	wantChanges(p.Apply(inDoubt), map[string]string{"listed": "{'requirements': True}", "demo-lib": "{'demo-lib==2.0': 'Installed'}"})
	for _, flags := range [][]string{{"--test"}, nil} {
		if states := p.Apply(inDoubt, flags...); len(states.Changed())+len(states.Failed()) > 0 {
			t.Errorf("again, with %v:%v", flags, states)
		}
	}

	predicted := p.Apply(inEnv("demo-app: {pip.installed: [upgrade: true, ENV]}\nlater: {pip.installed: [bin_env: /srv/t/later]}"), "--test")
	if len(predicted.Changed()) != 2 {
		t.Errorf("want two changes:%v", predicted)
	}
	if doubt := p.Apply(inEnv("none: {pip.installed: [requirements: /srv/t/none.txt, ENV]}"), "--test")["none"]; !strings.Contains(doubt.Comment, "Could not open requirements file") {
		t.Errorf("want pip's reason for a dry run that failed: %v", doubt)
	}
	for want, state := range p.Apply(inEnv(`
No matching distribution: {pip.installed: [name: demo-none, ENV]}
Could not find a pip binary: {pip.installed: [name: demo-app, bin_env: /srv/t/none]}
"'salt://none' not found": {pip.installed: [requirements: 'salt://none', ENV]}
pip still lists it: {pip.removed: [name: virtualenv, ENV]}`)) {
		if !state.Failed() || state.Changed() || !strings.Contains(state.Comment, want) {
			t.Errorf("want a failure with %q: %v", want, state)
		}
	}

	// Which of these pip takes depends on its release, so a wrapper notes what it is given.
	p.Sh(`printf '#!/bin/sh\ncase $1 in install) echo "$*" >/srv/t/given;; *) exec python3 -m pip "$@";; esac\n' >/srv/t/pip; chmod +x /srv/t/pip`)
	p.Apply("demo-none: {pip.installed: [bin_env: /srv/t/pip, source: /srv/src, install_options: [--prefix=/opt], global_options: [--quiet]]}")
	if given, want := p.Sh("cat /srv/t/given"), "--src=/srv/src --install-option=--prefix=/opt --global-option=--quiet"; !strings.Contains(given, want) {
		t.Errorf("pip was given %q, want %q in it", given, want)
	}
}
