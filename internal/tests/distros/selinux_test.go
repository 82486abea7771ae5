//go:build selinux

package distros

import (
	"os"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

// TestSELinux has one machine for all checks, because a boot under emulation is costly.
func TestSELinux(t *testing.T) {
	fleet := testenv.System(t, testenv.Options{Distros: []testenv.Distro{testenv.SELinux}, DemoApp: true})
	p := plantest.New(t, fleet)
	if mode := p.Sh("getenforce"); mode != "Enforcing" {
		t.Fatalf("SELinux is %s", mode)
	}
	for login, p := range map[string]*plantest.Project{"root": p, "ops": plantest.New(t, fleet).AsSudo()} {
		t.Run("output of confined programs as "+login, func(t *testing.T) { checkConfinedOutput(t, p.With(t)) })
		t.Run("labels as "+login, func(t *testing.T) { checkLabels(t, p.With(t)) })
	}

	oldKernel := p.Sh("uname -r")
	if t.Run("kernel upgrade", func(t *testing.T) { checkKernelUpgrade(t, p.With(t), oldKernel) }) {
		t.Run("back on the old kernel", func(t *testing.T) { checkOldKernelWarning(t, p.With(t), oldKernel) })
	}
}

func checkConfinedOutput(t *testing.T, p *plantest.Project) {
	p.Sh("touch /etc/mislabelled; chcon -t tmp_t /etc/mislabelled")
	states := p.Apply(`
relabel: {cmd.run: [name: restorecon -v /etc/mislabelled]}
load: {cmd.run: [name: modprobe no-such-module]}`)
	if out := states["relabel"].Change("stdout"); !strings.Contains(out, "Relabeled /etc/mislabelled") {
		t.Errorf("restorecon's standard output is %q", out)
	}
	if out := states["load"].Change("stderr"); !strings.Contains(out, "no-such-module not found") {
		t.Errorf("modprobe's standard error is %q", out)
	}
}

// The policy gives each of these paths another type than it would inherit from its parent.
func checkLabels(t *testing.T, p *plantest.Project) {
	p.Sh("rm -rf /var/www /srv/www /etc/postfix; echo a >/etc/edited; chcon -t net_conf_t /etc/edited")
	states := p.Apply(`
/var/www/html/index.html: {file.managed: [contents: hello, makedirs: true]}
/srv/www/site: {file.directory: [makedirs: true]}
/etc/postfix/main.cf: {file.append: [text: a, makedirs: true]}
/etc/edited: {file.managed: [contents: b]}`)
	if len(states.Changed()) != 4 || len(states.Failed()) > 0 {
		t.Fatal(states)
	}
	if wrong := p.Sh("restorecon -Rnv /var/www /srv/www /etc/postfix"); wrong != "" {
		t.Errorf("labels are not the policy's:\n%s", wrong)
	}
	for path, want := range map[string]string{"/var/www/html/index.html": "httpd_sys_content_t", "/etc/edited": "net_conf_t"} {
		if got := p.Sh("stat -c %C " + path); !strings.Contains(got, ":"+want+":") {
			t.Errorf("%s has the label %s, want the type %s", path, got, want)
		}
	}
}

func checkKernelUpgrade(t *testing.T, p *plantest.Project, oldKernel string) {
	// Without the fixture's marker, only the kernel itself can call for the reboot.
	p.Sh(`dpkg -r demo-kernel; echo 'deb [trusted=yes] file:/srv/kernel ./' >/etc/apt/sources.list.d/kernel.list`)
	if err := os.CopyFS(p.Root, os.DirFS("../../../examples")); err != nil {
		t.Fatal(err)
	}
	states := p.Apply("patch")
	running := p.Sh("uname -r")
	if len(states.Failed()) > 0 || running == oldKernel || states["upgrade"].Change("linux-image-"+running+":new") == "" || !states["reboot"].Changed() {
		t.Fatalf("the kernel was %s, and is %s, after%v", oldKernel, running, states)
	}
	if got := states["reboot"].Warnings(); got != "" {
		t.Errorf("a reboot into the newest kernel warned: %s", got)
	}
}

func checkOldKernelWarning(t *testing.T, p *plantest.Project, oldKernel string) {
	newKernel := p.Sh("uname -r")
	p.Sh("ln -sf boot/vmlinuz-" + oldKernel + " /vmlinuz")
	state := p.Apply("reboot: system.rebooted")["reboot"]
	if running := p.Sh("uname -r"); running != oldKernel || state.Failed() {
		t.Fatalf("the host runs %s, after %v", running, state)
	}
	if got := state.Warnings(); !strings.Contains(got, oldKernel) || !strings.Contains(got, newKernel) {
		t.Errorf("got the warnings %q, want one that names %s and %s", got, oldKernel, newKernel)
	}
}
