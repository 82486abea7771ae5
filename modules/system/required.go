package system

import (
	"context"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

var askReboot = shell.Function("detect_manager", platform.DetectPackager) + kernelsScript.String() + rebootRequiredScript.String()

// rebootReason says why the host needs a reboot, or nothing.
func rebootReason(ctx context.Context, c *modules.Call) (string, error) {
	out, err := c.Look(ctx, modules.Probe{Name: "system.reboot_required", Script: askReboot})
	if err != nil {
		return "", err
	}
	if err := out.Err(); err != nil {
		return "", fmt.Errorf("cannot tell whether a reboot is required: %w", err)
	}
	if reason, found := strings.CutPrefix(out.Stdout, "because "); found {
		return strings.TrimSpace(reason), nil
	}
	if k := parseKernels(out.Stdout); k.isBehind() {
		return "kernel " + k.newest + " is installed, and " + k.running + " is running", nil
	}
	return "", nil
}
