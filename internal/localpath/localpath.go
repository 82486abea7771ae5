// Package localpath answers small questions about paths on the controller.
package localpath

import (
	"os"
	"path/filepath"
	"strings"
)

// IsFile reports whether a path leads to something other than a folder.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// IsFolder reports whether a path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Relative returns a path as seen from a folder, and whether it is that folder or inside it. It follows no links.
func Relative(folder, path string) (relative string, inside bool) {
	relative, err := filepath.Rel(folder, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// Holds reports whether a path is a folder or inside it. It follows no links.
func Holds(folder, path string) bool {
	_, inside := Relative(folder, path)
	return inside
}

// ExpandHome replaces a leading "~", which a shell leaves alone after "=", as in --inventory=~/hosts.
func ExpandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	}
	return path
}
