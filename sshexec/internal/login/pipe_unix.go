//go:build unix

package login

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// openNamedPipe makes one, and opens it for writing too, so that reading it never ends.
func openNamedPipe(path string) (*os.File, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, &fs.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}
