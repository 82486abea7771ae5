package lookup

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/modules"
)

// Ask returns all that a probe prints, or else why it has failed.
func Ask(ctx context.Context, c *modules.Call, probe modules.Probe) (string, error) {
	out, err := c.Look(ctx, probe)
	switch {
	case err != nil:
		return "", err
	case out.Truncated:
		return "", fmt.Errorf("the host's answer about %s is too long", probe.Name)
	}
	return out.Stdout, out.Err()
}
