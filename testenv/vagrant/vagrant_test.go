//go:build vagrant && linux

// Package vagrant_test runs the example on the Vagrantfile's virtual machines. See docs/guides/vagrant.md.
package vagrant_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/testenv/internal/image"
	"github.com/sshplan/sshplan/testenv/internal/janitor"
)

const packages = "vagrant vagrant-libvirt libvirt-daemon-system libvirt-clients qemu-system-x86 qemu-utils dnsmasq-base mmdebstrap iproute2 openssh-client"

func TestRolloutOnVirtualMachines(t *testing.T) {
	s := newSandbox(t)
	s.must("vagrant box add --name local/debian12 ../box/local.box")
	s.must("vagrant up")
	s.must("vagrant ssh-config >../ssh_config")
	ask := func(host, command string) string {
		return s.must("ssh -F ../ssh_config " + host + " '" + command + "'")
	}
	boots := func() [2]string {
		const readBoot = "cat /proc/sys/kernel/random/boot_id"
		return [2]string{ask("db1", readBoot), ask("web1", readBoot)}
	}

	// On a busy machine, an emulated processor needs more than the usual 20 s for a login.
	s.must(`printf '%s: {timeout: 120}\n' db1 web1 >../patient.yaml`)
	const inventory = " -i vagrant -i ../patient.yaml"
	const rollout = "plan run examples/site.yaml --batch 10%" + inventory
	before := boots()
	s.must(rollout)
	after := boots()
	for i, host := range []string{"db1", "web1"} {
		if after[i] == before[i] {
			t.Errorf("%s was not rebooted", host)
		}
		if got := ask(host, "cat /usr/share/demo-kernel/version /usr/share/demo-lib/version"); got != "2.0\n2.0" {
			t.Errorf("%s has the versions %q", host, got)
		}
	}

	s.must(rollout)
	if again := boots(); again != after {
		t.Errorf("a second run rebooted: %v, then %v", after, again)
	}

	s.must("vagrant halt --force db1")
	out, err := s.run("plan exec '*' cmd.run 'echo $(id -un) on $(uname -n)'" + inventory)
	if err == nil || !strings.Contains(out, "root on web1") || !strings.Contains(out, "Not connected") {
		t.Errorf("with db1 halted, want it unreachable and an answer from web1; got %v", err)
	}
	if out := s.must("plan hosts"); !strings.Contains(out, "vagrant up db1") || !strings.Contains(out, "vagrant@") {
		t.Error("the Vagrantfile is not the inventory by default")
	}
	s.must("vagrant destroy --force")
}

// A sandbox is a copy of the project, beside a libvirt of its own.
type sandbox struct {
	t       *testing.T
	dir     string
	libvirt *os.Process
}

func newSandbox(t *testing.T) *sandbox {
	if os.Geteuid() != 0 {
		t.Fatal("this test needs root")
	}
	for _, program := range strings.Fields("vagrant libvirtd virsh qemu-system-x86_64 qemu-img dnsmasq mmdebstrap ip ssh") {
		if _, err := exec.LookPath(program); err != nil {
			t.Fatalf("%s is missing; this test needs the Debian packages %s", program, packages)
		}
	}
	dir, err := os.MkdirTemp("", "plan-vagrant-")
	check(t, err)
	check(t, os.Chmod(dir, 0o755)) // QEMU has a user of its own
	sweep, err := janitor.Start(`rm -rf "$1"`, dir)
	check(t, err)
	t.Cleanup(func() { check(t, sweep()) })
	base, err := image.Get(t.Context(), "debian12", false, t.Output())
	check(t, err)

	s := &sandbox{t: t, dir: dir}
	const prepare = `mkdir "$1/project" "$1/home" "$1/box" "$1/libvirt"
		cp -R ../../Vagrantfile ../../examples "$1/project"
		cp testdata/*.sh "$1"
		go build -o "$1/bin/plan" ../../cmd/plan
		cd "$1/box"
		unshare --mount --pid --fork --mount-proc --kill-child sh ../box.sh "$2" "$3/srv/repo"`
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", prepare, "sh", dir, image.Mirror(t.Context()), base.Layers[0])
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	check(t, cmd.Run())
	s.startLibvirt()
	return s
}

// startLibvirt ties it, and so the virtual machines, to a pipe that ends with the test.
func (s *sandbox) startLibvirt() {
	cmd := exec.Command("unshare", "--mount", "--net", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "../libvirt.sh")
	cmd.Dir, cmd.Stderr = filepath.Join(s.dir, "libvirt"), s.t.Output()
	alive, err := cmd.StdinPipe()
	check(s.t, err)
	output, err := cmd.StdoutPipe()
	check(s.t, err)
	check(s.t, cmd.Start())
	s.t.Cleanup(func() {
		alive.Close()
		_ = cmd.Wait() // its last command fails at the end of its input
	})
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		s.t.Fatal("libvirt did not start")
	}
	s.libvirt = cmd.Process
}

// run runs a command line in the project's folder, and returns its standard output.
func (s *sandbox) run(line string) (string, error) {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), "nsenter", "--target", strconv.Itoa(s.libvirt.Pid), "--mount", "--net",
		fmt.Sprintf("--pid=/proc/%d/ns/pid_for_children", s.libvirt.Pid), "sh", "-c", `cd "$0" && `+line, filepath.Join(s.dir, "project"))
	cmd.Env = []string{
		"PATH=" + filepath.Join(s.dir, "bin") + ":/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=" + filepath.Join(s.dir, "home"),
		"USER=root", "LANG=C.UTF-8", "VAGRANT_CHECKPOINT_DISABLE=1", "VAGRANT_DEFAULT_PROVIDER=libvirt",
		"PLAN_VAGRANT_BOX=local/debian12", "PLAN_VAGRANT_DB=1", "PLAN_VAGRANT_WEB=1",
	}
	cmd.Stderr = s.t.Output()
	start := time.Now()
	out, err := cmd.Output()
	s.t.Logf("%s (%.0f s)\n%s", line, time.Since(start).Seconds(), out)
	return strings.TrimSpace(string(out)), err
}

func (s *sandbox) must(line string) string {
	s.t.Helper()
	out, err := s.run(line)
	check(s.t, err)
	return out
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
