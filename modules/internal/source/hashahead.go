package source

import (
	"context"

	"github.com/sshplan/sshplan/modules"
)

// HashAhead lets the engine hash files of the roots while the host is being asked about its own.
func HashAhead(ctx context.Context, c *modules.Call, urls []string) {
	if files, can := c.Files.(interface {
		HashAhead(context.Context, []string)
	}); can && len(urls) > 0 {
		files.HashAhead(ctx, urls)
	}
}
