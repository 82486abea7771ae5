//go:build unix

package cli

import (
	"os"
	"syscall"
)

// othersControl reports whether a file, or the link to it, is another user's (root aside) or may be written by anyone.
func othersControl(path string) bool {
	for _, stat := range []func(string) (os.FileInfo, error){os.Lstat, os.Stat} {
		info, err := stat(path)
		if err != nil {
			return true
		}
		owner := int(info.Sys().(*syscall.Stat_t).Uid)
		if (owner != 0 && owner != os.Getuid()) || (info.Mode().IsRegular() && info.Mode()&0o002 != 0) {
			return true
		}
	}
	return false
}
