package pkgrepo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

// TestDistroRepositories lets each real manager judge what plan has read and written.
func TestDistroRepositories(t *testing.T) {
	t.Parallel()
	plantest.EachDistro(t, func(t *testing.T, d testenv.Distro) {
		p := plantest.OnDistro(t, d)
		switch d {
		case testenv.Rocky:
			testRepoFiles(t, p, "/etc/yum.repos.d", "dnf -q repolist")
			testDnfFolders(t, p)
		case testenv.Fedora:
			testRepoFiles(t, p, "/etc/yum.repos.d", "dnf -q repolist")
			testOverrides(t, p)
			testDnfFolders(t, p)
		case testenv.SUSE:
			testRepoFiles(t, p, "/etc/zypp/repos.d", "zypper repos -E")
		case testenv.Arch:
			plantest.WantFailure(t, p.Apply("a: pkgrepo.absent")["a"], "does not support pacman")
		case testenv.Alpine:
			plantest.WantFailure(t, p.Apply("a: pkgrepo.absent")["a"], "does not support apk")
		default:
			testStanzas(t, p)
		}
	})
}

// aptFetches prints a line for each index that apt would fetch for the host's own architecture, or for none.
const aptFetches = `apt-get indextargets --no-release-info --format '$(TARGET_OF) $(REPO_URI) $(RELEASE) $(COMPONENT) $(ARCHITECTURE)' |
	sed -n "s/ \($(dpkg --print-architecture)\|.(ARCHITECTURE)\)$//p" | sort`

func testStanzas(t *testing.T, p *plantest.Project) {
	p.Sh("rm -f /etc/apt/sources.list /etc/apt/sources.list.d/*")
	var file, sls strings.Builder
	forms := []string{
		"", "Enabled: yes", "Enabled: perhaps", "Enabled: 2", "Enabled:", "Enabled: n", "# Enabled: no", "Enabled: no # why", "Enabled: no\nEnabled: yes",
		"Enabled: no", "enabled: No", "Enabled: FALSE", "Enabled : off", "Enabled: without", "Enabled: disable", "Enabled: 0", "Enabled: 0x0", "Enabled:\n no", " \nEnabled: no",
		"Architectures: s390x", "Architectures: s390x amd64 arm64", "Architectures-Remove: amd64 arm64", "Architectures: s390x\nArchitectures-Add: amd64 arm64",
	}
	for i, form := range forms {
		fmt.Fprintf(&file, "Types: deb\nURIs: file:/%d\nSuites: s\nComponents: main\n%s\n\n", i, form)
		fmt.Fprintf(&sls, "r%d: {pkgrepo.managed: [name: 'deb file:/%[1]d s main', refresh: false]}\n", i)
	}
	p.Sh("cat >/etc/apt/sources.list.d/forms.sources <<'END'\n" + file.String() + "END")
	fetched, states := p.Sh(aptFetches), p.Apply(sls.String())
	for i, form := range forms {
		if state := states[fmt.Sprint("r", i)]; state.Failed() || state.Changed() == strings.Contains(fetched, fmt.Sprintf("file:/%d/ ", i)) {
			t.Errorf("with %q, apt disagrees with %v", form, state)
		}
	}
	if fetched := p.Sh(aptFetches); strings.Count(fetched, "file:") != len(forms) {
		t.Errorf("apt now fetches\n%s", fetched)
	}

	p.Lifecycle(t, plantest.Lifecycle{
		Setup: `cd /etc/apt/sources.list.d; rm ./*; echo 'deb file:/odd s main' >'odd name.list'
printf 'Types: deb deb-src\r\nURIs: file:/a\r\n# Remark\r\n file:/b\r\nSuites: r s\r\nComponents: main\r\nSigned-By: /k.gpg' >many.sources`,
		SLS: `
gone: {pkgrepo.absent: [name: 'deb-src file:/a r main', refresh: false]}
disabled: {pkgrepo.managed: [name: 'deb file:/b s main', enabled: false, refresh: false]}
more: {pkgrepo.managed: [name: 'deb [signed-by=/new.gpg] file:/a s main contrib', refresh: false]}
beside: {pkgrepo.managed: [name: 'deb file:/b r extra', refresh: false]}
odd:
  pkgrepo.managed:
    - name: |
        deb [trusted=yes]
        file:/odd s main
    - file: /etc/apt/sources.list.d/new.sources
    - refresh: false
`,
		Verify: `cd /etc/apt/sources.list.d; grep Remark many.sources; grep Trusted new.sources; rm -f odd*; [ -z "$(apt-get indextargets 2>&1 >/dev/null)" ]`,
	})
	plantest.Want(t, p.Sh(aptFetches), value.Repr(strings.Join([]string{
		"deb file:/a/ r main", "deb file:/a/ s contrib", "deb file:/a/ s main", "deb file:/b/ r extra", "deb file:/b/ r main", "deb file:/odd/ s main",
		"deb-src file:/a/ s main", "deb-src file:/b/ r main", "deb-src file:/b/ s main",
	}, "\n")))
}

func testRepoFiles(t *testing.T, p *plantest.Project, folder, list string) {
	passes := p.Lifecycle(t, plantest.Lifecycle{
		SLS: `
demo: pkgrepo.absent
mine: {pkgrepo.managed: [humanname: My packages, baseurl: 'file:///srv/rpm', gpgcheck: false, priority: 10, gpgautoimport: true, comments: [Ours]]}
demo-app: pkg.installed
`,
		Verify: "test ! -e " + folder + "/demo.repo; rpm -q demo-app; " + list + " | grep 'My packages'",
		Drift:  "echo enabled=0 >>" + folder + "/mine.repo; ! " + list + " | grep 'My packages'",
	})
	plantest.Want(t, passes.Applied["mine"].Changes, "{'repo': 'mine'}")
	plantest.Want(t, passes.Mended["mine"].Changes, "{'enabled': {'old': '0', 'new': '1'}}")

	file := folder + "/two.repo"
	p.Sh(`printf '[a]\nname = a\nmirrorlist=file:///list\ngpgkey=file:///1\n  file:///2\n\n# About b\n[b]\nbaseurl=file:///b\n' >` + file)
	states := p.Apply("a: {pkgrepo.managed: [baseurl: 'file:///a', gpgkey: ['file:///1', 'file:///2'], password: hunter2]}\nc: pkgrepo.managed")
	plantest.Want(t, p.Sh("cat "+file), value.Repr("[a]\nname = a\ngpgkey=file:///1\n  file:///2\nenabled=1\nbaseurl=file:///a\npassword=hunter2\n\n# About b\n[b]\nbaseurl=file:///b"))
	if strings.Contains(value.Repr(states["a"].All), "hunter2") {
		t.Errorf("the password is shown: %v", states["a"])
	}
	plantest.WantFailure(t, states["c"], "needs one of baseurl")
}

func dnfUses(id string) string { return "dnf -q repolist | grep '^" + id + " '" }

func testDnfFolders(t *testing.T, p *plantest.Project) {
	p.Lifecycle(t, plantest.Lifecycle{
		Undoes: "pkgrepo.absent",
		Setup:  `mkdir -p /etc/distro.repos.d; printf '[twice]\nname=x\nbaseurl=file:///x\n' | tee /etc/distro.repos.d/x.repo >>/etc/dnf/dnf.conf`,
		SLS:    "twice: pkgrepo.absent\nmain: pkgrepo.absent",
		Verify: "grep main /etc/dnf/dnf.conf; ! " + dnfUses("twice"),
	})
	p.Lifecycle(t, plantest.Lifecycle{
		Setup:  "echo reposdir=/opt/repos, /opt/more >>/etc/dnf/dnf.conf",
		SLS:    "mine: {pkgrepo.managed: [baseurl: 'file:///srv/rpm']}",
		Verify: "test -e /opt/repos/mine.repo; " + dnfUses("mine"),
	})
}

func testOverrides(t *testing.T, p *plantest.Project) {
	p.Lifecycle(t, plantest.Lifecycle{
		Setup: `cd /usr/share/dnf5; mkdir -p repos.d repos.override.d; printf '[vendor]\nname=vendor\nenabled=0\nmetalink=file:///none\n' >repos.d/v.repo
printf '[mi*]\nenabled=0\n' >repos.override.d/10.repo; ! ` + dnfUses("mine"),
		SLS:    "mine: {pkgrepo.managed: [humanname: My packages]}\nvendor: {pkgrepo.managed: [baseurl: 'file:///srv/rpm']}",
		Verify: dnfUses("mine") + "; dnf -q repoquery --repo vendor demo-app | grep demo-app; " + dnfUses("vendor") + "; grep enabled=0 /usr/share/dnf5/repos.d/v.repo",
		Drift:  "dnf config-manager setopt mine.enabled=0",
	})
	plantest.WantFailure(t, p.Apply("vendor: pkgrepo.absent")["vendor"], "belongs to a package")
}
