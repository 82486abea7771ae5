package distros

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

const readBoot = "cat /proc/sys/kernel/random/boot_id"

// exampleProject starts one host of each distro, named and with grains as
// examples/site.yaml wants them, and returns a project with the examples.
func exampleProject(t *testing.T, distros []testenv.Distro) *plantest.Project {
	t.Helper()
	o := testenv.Options{Distros: distros, DemoApp: true, Names: []string{"db1"}, Grains: map[string]map[string]string{"db1": {"role": "db"}}}
	for i := range max(1, len(distros)-1) {
		o.Names = append(o.Names, fmt.Sprintf("web%d", i+1))
	}
	p := plantest.New(t, testenv.System(t, o))
	if err := os.CopyFS(p.Root, os.DirFS("../../../examples")); err != nil {
		t.Fatal(err)
	}
	return p
}

// rollOut runs the README's plan, which must succeed, and returns each host's states.
func rollOut(t *testing.T, p *plantest.Project) map[string]plantest.States {
	t.Helper()
	result := p.Plan("run", p.Root+"/site.yaml", "--batch", "50%", "--out", "json")
	if result.Status != 0 {
		t.Fatal(result)
	}
	byHost := map[string]plantest.States{}
	for _, step := range p.Steps(result) {
		for _, host := range step.Returns().Hosts() {
			byHost[host] = step.Returns().States(host)
		}
	}
	return byHost
}

func sh(t *testing.T, h *testenv.Host, script string) string {
	t.Helper()
	out, err := h.Sh(script)
	if err != nil {
		t.Fatalf("%s\n%s%v", script, out, err)
	}
	return strings.TrimSpace(out)
}

func TestDistroRolloutOnAMixedFleet(t *testing.T) {
	distros := plantest.Distros(t)
	if !slices.Contains(distros, testenv.Debian12) {
		distros = append([]testenv.Distro{testenv.Debian12}, distros...)
	}
	t.Run("root", func(t *testing.T) { checkRollout(t, exampleProject(t, distros)) })
	t.Run("ops", func(t *testing.T) { checkRollout(t, exampleProject(t, distros).AsSudo()) })
}

func checkRollout(t *testing.T, p *plantest.Project) {
	boots := map[string]string{}
	for _, h := range p.Fleet.Hosts {
		boots[h.Name] = sh(t, h, readBoot)
	}
	reported := rollOut(t, p)
	for _, h := range p.Fleet.Hosts {
		states := reported[h.Name]
		upgrade := states["upgrade"]
		if !slices.Equal(states.Changed(), []string{"healthy", "reboot", "upgrade"}) ||
			!strings.HasPrefix(upgrade.Change("demo-lib:old"), "1.0") || !strings.HasPrefix(upgrade.Change("demo-lib:new"), "2.0") {
			t.Errorf("%s did not report the upgrade, the reboot and the check:%v", h.Distro, states)
		}
		if got := sh(t, h, "cat /usr/share/demo-lib/version /usr/share/demo-kernel/version"); got != "2.0\n2.0" {
			t.Errorf("%s has the versions %q", h.Distro, got)
		}
		boot := sh(t, h, readBoot)
		if boot == boots[h.Name] {
			t.Errorf("%s did not reboot", h.Distro)
		}
		boots[h.Name] = boot
	}

	reported = rollOut(t, p)
	for _, h := range p.Fleet.Hosts {
		states := reported[h.Name]
		if states["upgrade"].Changed() || states["reboot"].Changed() || sh(t, h, readBoot) != boots[h.Name] {
			t.Errorf("a second rollout changed %s:%v", h.Distro, states)
		}
	}
}
