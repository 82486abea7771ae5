package platform

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/modules"
)

// ask runs the probe where only those programs exist, and cat and ls tell of another system.
func ask(t *testing.T, id, init, programs string) Platform {
	t.Helper()
	dir := t.TempDir()
	bodies := map[string]string{
		"cat": fmt.Sprintf(`case $1 in /proc/1/comm) echo %s;; *) echo 'ID=%s'; echo 'PRETTY_NAME="An OS"';; esac`, init, id),
		"ls":  "[ " + init + " = systemd ]",
	}
	for _, name := range append(strings.Fields(programs), "cat", "ls") {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+bodies[name]), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	probe := exec.Command("/bin/sh", "-c", Probe.Script)
	probe.Env = []string{"PATH=" + dir}
	out, err := probe.Output()
	if err != nil {
		t.Fatal(err)
	}
	p, err := Parse(modules.Output{Stdout: string(out)})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestHostsAreToldApart(t *testing.T) {
	for _, c := range []struct{ id, init, programs, want string }{
		{"debian", "systemd", "apt-get dnf zypper pacman useradd adduser busybox", "apt-get systemd shadow"},
		{"centos", "systemd", "yum useradd", "yum systemd shadow"},
		{"amzn", "systemd", "apt-get yum dnf useradd", "dnf systemd shadow"},
		{"fedora", "sleep", "dnf5 dnf yum", "dnf5 scripts "},
		{"opensuse-leap", "systemd", "apt-get zypper dnf", "zypper systemd "},
		{"arch", "systemd", "apt-get pacman", "pacman systemd "},
		{"alpine", "init", "apk rc-service adduser busybox", "apk openrc busybox"},
		{"void", "runit", "xbps-install adduser", " runit "},
	} {
		p := ask(t, c.id, c.init, c.programs)
		if got := fmt.Sprintf("%s %s %s", p.Packager, p.Init, p.Accounts); got != c.want || p.ID != c.id || p.Name != "An OS" {
			t.Errorf("%s: got %+v, want %s", c.id, p, c.want)
		}
	}
}

func TestNoAnswerIsAnError(t *testing.T) {
	for want, answer := range map[string]modules.Output{"cannot fork": {Status: 2, Stderr: "cannot fork"}, `answered "apk\n"`: {Stdout: "apk\n"}} {
		if p, err := Parse(answer); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %+v, %v; want %s", p, err, want)
		}
	}
}
