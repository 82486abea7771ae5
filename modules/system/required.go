package system

import (
	"context"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/packager"
)

var askReboot = shell.Function("detect_manager", packager.Detect) + rebootRequiredScript.String()

// rebootReason says why the host needs a reboot, or nothing.
func rebootReason(ctx context.Context, c *modules.Call) (string, error) {
	out, err := c.Look(ctx, modules.Probe{Name: "system.reboot_required", Script: askReboot})
	if err != nil {
		return "", err
	}
	if err := out.Err(); err != nil {
		return "", fmt.Errorf("cannot tell whether a reboot is required: %w", err)
	}
	return parseReason(out.Stdout), nil
}

func parseReason(answer string) string {
	var running, newest string
	for line := range strings.Lines(answer) {
		switch key, rest, _ := strings.Cut(strings.TrimSpace(line), " "); key {
		case "because":
			return rest
		case "running":
			running, newest = rest, rest
		case "installed":
			if release := strings.TrimSuffix(rest, ".gz"); flavour(release) == flavour(running) && newer(release, newest) {
				newest = release
			}
		}
	}
	if newest == running {
		return ""
	}
	return "kernel " + newest + " is installed, and " + running + " is running"
}

// newer compares releases part by part: their dashes do not set off a package's release.
func newer(a, b string) bool {
	flat := strings.NewReplacer("-", ".")
	return packager.CompareRPM(flat.Replace(a), flat.Replace(b)) > 0
}

// flavour is what tells a kernel's series from others that may be installed
// beside it: "cloud-amd64" in 6.1.0-18-cloud-amd64, "debug" in 5.14.0-70.el9.x86_64+debug.
// A reboot would not move a host to another series, or off its hypervisor's own kernel.
func flavour(release string) string {
	var words []string
	for i, part := range strings.Split(release, "-") {
		if part != "" && (part[0] < '0' || part[0] > '9') {
			words = append(words, part)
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
