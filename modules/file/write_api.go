package file

import (
	"context"
	"io/fs"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// Write replaces a file on the host, for a module of your own. As with file.managed, the old file
// stays whole until the new one is, and that keeps its owner. Of mode, the permission bits count;
// 0 keeps the old file's, or follows the login's umask. The file's folder must exist.
func Write(ctx context.Context, c *modules.Call, path string, data []byte, mode fs.FileMode) error {
	change := hostfile.Change{Path: path, Data: data}
	if mode != 0 {
		change.Mode = hostfile.ModeOf(uint32(mode.Perm()))
	}
	return hostfile.Write(ctx, c, change)
}
