package transfer

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/checksum/hashed"
)

// source is a file or folder of the controller, as it was when the job began.
type source struct {
	// name is what it is called in a folder on the host. "." stands for the folder itself.
	name string
	// items has the source itself first, and each folder before what it holds.
	items []*item
}

// item is a file, folder or link.
type item struct {
	// root is the source's path, and relative the way from there, with slashes.
	root, relative string
	mode           fs.FileMode
	size           int64
	target         string

	hashing sync.Once
	sums    hashed.Sums
	hashErr error
}

func (i *item) path() string { return filepath.Join(i.root, filepath.FromSlash(i.relative)) }

func (i *item) isLink() bool { return i.mode&fs.ModeSymlink != 0 }

// hash reads the file once for all hosts. What each is sent must match, so they never get different versions.
func (i *item) hash() (hashed.Sums, error) {
	i.hashing.Do(func() {
		file, err := os.Open(i.path())
		if i.hashErr = err; err != nil {
			return
		}
		defer file.Close()
		if i.sums, i.hashErr = hashed.Of(file); i.hashErr == nil && i.sums.Size != i.size {
			i.hashErr = i.changed()
		}
	})
	return i.sums, i.hashErr
}

func (i *item) changed() error { return fmt.Errorf("%s has changed since the copy began", i.path()) }

// read returns a small file's contents.
func (i *item) read() ([]byte, error) {
	sums, err := i.hash()
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(i.path())
	reading := hashed.NewReading()
	if reading.Add(data); err == nil && !reading.Matches(sums) {
		err = i.changed()
	}
	return data, err
}

// scanner lists sources, and so finds what cannot be read before any host is touched.
type scanner struct {
	stamp hash.Hash
	warn  func(string)
	bytes int64
}

func newScanner(warn func(string)) *scanner { return &scanner{stamp: sha256.New(), warn: warn} }

func (s *scanner) sum() string { return hex.EncodeToString(s.stamp.Sum(nil)) }

func (s *scanner) scan(given string) (source, error) {
	found := source{name: filepath.Base(given)}
	if found.name == ".." || found.name == string(filepath.Separator) {
		found.name = "."
	}
	root, err := filepath.EvalSymlinks(given)
	if errors.Is(err, fs.ErrNotExist) {
		return found, fmt.Errorf("there is no file or folder %s", given)
	} else if err != nil {
		return found, err
	}
	err = filepath.WalkDir(root, func(full string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		next, err := s.item(root, full, entry)
		if next != nil {
			found.items = append(found.items, next)
		}
		return err
	})
	return found, err
}

// item returns nil for what is left out.
func (s *scanner) item(root, full string, entry fs.DirEntry) (*item, error) {
	info, err := entry.Info()
	if err != nil {
		return nil, err
	}
	relative, err := filepath.Rel(root, full)
	if err != nil {
		return nil, err
	}
	next := &item{root: root, relative: filepath.ToSlash(relative), mode: info.Mode()}
	switch {
	case strings.Count(next.relative, "/") >= maxDepth:
		err = fmt.Errorf("%s has folders more than %d deep", root, maxDepth)
	case info.IsDir():
	case next.isLink():
		next.target, err = os.Readlink(full)
	case info.Mode().IsRegular():
		next.size, err = info.Size(), checkReadable(full)
		fmt.Fprint(s.stamp, info.ModTime().UnixNano())
	case full == root:
		return nil, fmt.Errorf("%s is neither a regular file nor a folder", full)
	default:
		s.warn(full + " is left out, as it is no file, folder or link")
		return nil, nil
	}
	s.bytes += next.size
	fmt.Fprintf(s.stamp, "%q %v %d %q\n", next.relative, next.mode, next.size, next.target)
	return next, err
}

func checkReadable(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return file.Close()
}

// below joins a folder of the host and a relative path. Unlike path.Join it leaves ".." alone, which may follow a link.
func below(folder, relative string) string {
	if relative = path.Clean(relative); relative == "." {
		return folder
	}
	return strings.TrimSuffix(folder, "/") + "/" + relative
}
