package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/checksum/hashed"
)

// store is one host's folder on the controller.
//
// A host stays inside its own place because each of its names is plain, each folder is made
// or found to be no link before anything goes into it, and nothing ever replaces a folder.
// Should another program swap one for a link meanwhile, os.Root still keeps it in the host's folder.
type store struct {
	dir, folder string
	// temporary is the name of what is not whole yet. A resume takes it over.
	temporary string
	// root is nil until it is opened, and in a test run if the folder is missing.
	root *os.Root
}

// isPlainName reports whether a name stands for one entry of a folder on this machine.
func isPlainName(name string) bool {
	return name != "." && filepath.IsLocal(name) && filepath.Base(name) == name && !strings.ContainsRune(name, 0)
}

// folderOf returns a plain name for a host's ID. No two IDs get the same.
func folderOf(id string) string {
	var name strings.Builder
	onlyDots := strings.Trim(id, ".") == ""
	for _, b := range []byte(id) {
		if onlyDots || b < ' ' || b == 0x7f || strings.IndexByte(`/\:%`, b) >= 0 {
			fmt.Fprintf(&name, "%%%02X", b)
		} else {
			name.WriteByte(b)
		}
	}
	return cmp.Or(name.String(), "%")
}

func checkFolder(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && !info.IsDir():
		return fmt.Errorf("%s is not a folder; what is fetched goes to DIR/HOST/BASENAME", dir)
	}
	return err
}

func (s *store) path(name string) string { return filepath.Join(s.dir, s.folder, name) }

func (s *store) open(create bool) (err error) {
	if create {
		if err := os.MkdirAll(s.dir, 0o777); err != nil {
			return err
		}
		// What sudo has read may have been guarded only by the folders above it.
		if err := os.Mkdir(s.path(""), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	switch info, err := os.Lstat(s.path("")); {
	case errors.Is(err, fs.ErrNotExist) && !create:
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is a file or a link, and not a folder", s.path(""))
	}
	s.root, err = os.OpenRoot(s.path(""))
	return err
}

func (s *store) close() error {
	if s.root == nil {
		return nil
	}
	return s.root.Close()
}

// kindOf returns the type of what is at a name, and fs.ModeIrregular for nothing. A write reports what cannot be examined.
func (s *store) kindOf(name string) (kind fs.FileMode, size int64) {
	if s.root != nil {
		if info, err := s.root.Lstat(name); err == nil {
			return info.Mode().Type(), info.Size()
		}
	}
	return fs.ModeIrregular, 0
}

func (s *store) sizeOf(name string) (size int64, isFile bool) {
	kind, size := s.kindOf(name)
	return size, kind.IsRegular()
}

func (s *store) holds(name, sha256 string) bool {
	file, err := s.root.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	sums, err := hashed.Of(file)
	return err == nil && sums.SHA256 == sha256
}

func (s *store) hasLink(name, target string) bool {
	if kind, _ := s.kindOf(name); kind != fs.ModeSymlink {
		return false
	}
	old, err := s.root.Readlink(name)
	return err == nil && old == target
}

func (s *store) hasFolder(name string) (bool, error) {
	kind, _ := s.kindOf(name)
	if kind.IsRegular() {
		return false, fmt.Errorf("%s is a file, and the host has a folder there", s.path(name))
	}
	return kind.IsDir(), nil
}

// makeFolder removes a link that an earlier fetch has put there.
func (s *store) makeFolder(name string, mode fs.FileMode) error {
	if kind, _ := s.kindOf(name); kind == fs.ModeSymlink {
		if err := s.root.Remove(name); err != nil {
			return err
		}
	}
	return s.root.Mkdir(name, mode)
}

func (s *store) makeLink(name, target string) error {
	return s.replace(name, func() error { return s.root.Symlink(target, s.temporary) })
}

func (s *store) writeFile(name string, mode fs.FileMode, modified time.Time, write func(io.Writer) error) (size int64, err error) {
	err = s.replace(name, func() error {
		file, err := s.root.OpenFile(s.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := write(file); err != nil {
			return err
		}
		size, err = file.Seek(0, io.SeekCurrent)
		return cmp.Or(err, file.Chmod(mode), file.Close(), s.root.Chtimes(s.temporary, time.Time{}, modified))
	})
	return size, err
}

// replace has something made under the temporary name, and renames that.
func (s *store) replace(name string, create func() error) error {
	if kind, _ := s.kindOf(name); kind.IsDir() {
		return fmt.Errorf("%s is a folder, and the host has none there", s.path(name))
	}
	_ = s.root.Remove(s.temporary) // a killed process may have left it
	err := create()
	if err == nil {
		err = s.root.Rename(s.temporary, name)
	}
	if err != nil {
		_ = s.root.Remove(s.temporary) // err says more than a failure of this would
	}
	return err
}
