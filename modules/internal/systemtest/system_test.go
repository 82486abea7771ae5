package systemtest

import (
	"fmt"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
	"github.com/sshplan/sshplan/testenv"
)

func TestDistroSystemModules(t *testing.T) {
	plantest.EachDistro(t, func(t *testing.T, d testenv.Distro) {
		host := plantest.OnDistro(t, d)
		run := func(name string, applies bool, test func(*testing.T, *plantest.Project)) {
			if applies {
				t.Run(name, func(t *testing.T) { test(t, host.With(t)) })
			}
		}
		isDebian := d == testenv.Debian12 || d == testenv.Debian13
		newTools := !plantest.RepeatsTools(d)
		run("mount", newTools, testMount)
		run("links and nodes", newTools, testLinksAndNodes)
		run("removing old files", newTools, testRemovingOldFiles)
		run("x509", newTools && d != testenv.Alpine, testX509)
		run("acl", d == testenv.Debian13 || (newTools && d != testenv.Alpine && d != testenv.Debian12), testACL)
		run("locale", d != testenv.Alpine, testLocale)
		run("debconf", isDebian, testDebconf)
		// The rest is mostly the controller's work.
		for name, test := range map[string]func(*testing.T, *plantest.Project){
			"mount refusals": testMountRefusals, "x509 renewal": testX509Renewal, "known hosts": testKnownHosts, "ini": testINI, "fstab": testFstab,
			"alias": testAlias, "logrotate": testLogrotate, "accumulated": testAccumulated, "file functions": testFileFunctions, "awkward text": testAwkwardText,
		} {
			run(name, d == testenv.Debian12, test)
		}
	})
}

// wantOutput checks what a script prints on the host.
func wantOutput(t *testing.T, p *plantest.Project, script, want string) {
	t.Helper()
	if got := p.Sh(script); got != want {
		t.Errorf("%s prints\n%s\nwant\n%s", script, got, want)
	}
}

// mustApply applies states that must all succeed.
func mustApply(t *testing.T, p *plantest.Project, sls string) plantest.States {
	t.Helper()
	states := p.Apply(sls)
	if len(states.Failed()) > 0 {
		t.Fatal(states)
	}
	return states
}

func testAwkwardText(t *testing.T, p *plantest.Project) {
	p.Sh(": >/etc/odd.fstab")
	statetest.ApplyAwkward(t, p, 8, "mount.mounted", func(i int, text string) statetest.Args {
		return statetest.Args{"name": fmt.Sprint("/mnt/odd/", i, text), "device": "x" + text, "fstype": "tmpfs", "mkmnt": true, "config": "/etc/odd.fstab"}
	})
	statetest.ApplyAwkward(t, p, 12, "ini.options_present", func(i int, text string) statetest.Args {
		return statetest.Args{"name": "/etc/odd.ini", "sections": map[string]map[string]string{fmt.Sprint(i, text): {"k" + text: text}}}
	})
	statetest.ApplyAwkward(t, p, 12, "alias.present", func(i int, text string) statetest.Args {
		return statetest.Args{"name": fmt.Sprint("a", i), "target": text}
	})
}
