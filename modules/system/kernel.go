package system

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/packager"
)

// kernels is the release that a host runs, and the newest installed one of its flavour. In a container they are the same.
type kernels struct{ running, newest string }

func (k kernels) isBehind() bool { return k.newest != k.running }

func parseKernels(answer string) (k kernels) {
	for line := range strings.Lines(answer) {
		switch key, rest, _ := strings.Cut(strings.TrimSpace(line), " "); key {
		case "running":
			k = kernels{running: rest, newest: rest}
		case "installed":
			if release := strings.TrimSuffix(rest, ".gz"); flavour(release) == flavour(k.running) && newer(release, k.newest) {
				k.newest = release
			}
		}
	}
	return k
}

var askKernels = kernelsScript.String() + "list_kernels"

func kernelsFunction(ctx context.Context, c *modules.Call, _ struct{}) (modules.Return, error) {
	out, err := c.Look(ctx, modules.Probe{Name: "system.kernels", Script: askKernels})
	if err != nil {
		return modules.Return{}, err
	}
	if err := out.Err(); err != nil {
		return modules.Return{}, fmt.Errorf("cannot list the host's kernels: %w", err)
	}
	k := parseKernels(out.Stdout)
	return modules.Return{Value: modules.MapOf("running", k.running, "newest", k.newest)}, nil
}

// bootWarnings says what is wrong with the kernel that a host has just booted.
func bootWarnings(ctx context.Context, c *modules.Call) ([]string, error) {
	// It is no probe, because the resume of a job that did not ask it, and went on to another action, would refuse one.
	out, err := c.Host.Act(ctx, modules.Action{Name: "kernels", Script: askKernels, Harmless: true, Repeatable: true, Quiet: true})
	if err != nil {
		return nil, err
	}
	if out.Status != 0 { // which does not undo the reboot's success
		return []string{fmt.Sprintf("Cannot tell whether the host came back on its newest kernel: %v", out.Err())}, nil
	}
	if k := parseKernels(out.Stdout); k.isBehind() {
		return []string{fmt.Sprintf("The host came back on kernel %s, although %s is installed: check its boot loader's default", k.running, k.newest)}, nil
	}
	return nil, nil
}

// newer compares releases part by part: their dashes do not set off a package's release.
func newer(a, b string) bool {
	flat := strings.NewReplacer("-", ".")
	return packager.CompareRPM(flat.Replace(a), flat.Replace(b)) > 0
}

// patchSet is a part of an Arch kernel's release that counts up within a series, as in 6.9.1-arch2-1.
var patchSet = regexp.MustCompile(`^(arch|zen|hardened|rt)\d+$`)

// flavour is what tells a kernel's series from others that may be installed
// beside it: "cloud-amd64" in 6.1.0-18-cloud-amd64, "debug" in 5.14.0-70.el9.x86_64+debug.
// A reboot would not move a host to another series, or off its hypervisor's own kernel.
func flavour(release string) string {
	var words []string
	for i, part := range strings.Split(release, "-") {
		if part != "" && (part[0] < '0' || part[0] > '9') {
			words = append(words, patchSet.ReplaceAllString(part, "$1"))
		} else if _, variant, found := strings.Cut(part, "+"); found && i > 0 {
			words = append(words, variant)
		}
	}
	if strings.Contains(release, "uek.") {
		words = append(words, "uek")
	}
	if strings.HasSuffix(release, ".old") || strings.HasSuffix(release, ".bak") {
		words = append(words, "backup")
	}
	return strings.Join(words, "-")
}
