package sls

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/sshplan/sshplan/internal/checksum/hashed"
	"github.com/sshplan/sshplan/internal/text/textfile"
	"github.com/sshplan/sshplan/modules"
)

// file is a regular file in a root. Each way of reading it is done at most once.
type file struct {
	path     string // inside its root, with slashes
	fullPath string
	shown    string // its name in messages and origins
	place    confined
	mode     fs.FileMode
	// isSmall is set if it is quickly hashed.
	isSmall bool

	data func() ([]byte, error)
	text func() (string, error)
	size func() (int64, error)
	sums func() (hashed.Sums, error) // for any size
	hash func() (hashed.Sums, error) // the same, without noting the file as read

	noteStamp func()
}

func newFile(path, fullPath, shown string, place confined, info fs.FileInfo, onRead func(Read)) *file {
	f := &file{path: path, fullPath: fullPath, shown: shown, place: place, mode: info.Mode(), isSmall: info.Size() <= 1<<20}
	f.noteStamp = func() { onRead(Read{Path: fullPath, Stamp: stampOf(info)}) }
	f.data = sync.OnceValues(func() ([]byte, error) {
		opened, err := place.open()
		if err != nil {
			return nil, f.named(err)
		}
		defer opened.Close()
		data, err := textfile.ReadAll(opened)
		if err == nil {
			onRead(Read{Path: fullPath, SHA256: fmt.Sprintf("%x", sha256.Sum256(data))})
		}
		return data, f.named(err)
	})
	f.text = sync.OnceValues(func() (string, error) {
		data, err := f.data()
		if err != nil {
			return "", err
		}
		text, err := textfile.Decode(data)
		return text, f.named(err)
	})
	f.size = sync.OnceValues(func() (int64, error) {
		opened, err := place.open() // what cannot be read is an error in a test run too
		if err != nil {
			return 0, f.named(err)
		}
		defer opened.Close()
		size, err := opened.Seek(0, io.SeekEnd)
		return size, f.named(err)
	})
	f.hash = sync.OnceValues(func() (hashed.Sums, error) {
		opened, err := place.open()
		if err != nil {
			return hashed.Sums{}, f.named(err)
		}
		defer opened.Close()
		sums, err := hashed.Of(opened)
		return sums, f.named(err)
	})
	f.sums = sync.OnceValues(func() (hashed.Sums, error) {
		sums, err := f.hash()
		if err == nil {
			onRead(Read{Path: fullPath, SHA256: sums.SHA256})
		}
		return sums, err
	})
	return f
}

func (f *file) content() (modules.Content, error) {
	sums, err := f.sums()
	if err != nil {
		return modules.Content{}, err
	}
	return modules.Content{Open: f.open, Size: sums.Size, SHA256: sums.SHA256, Mode: f.mode}, nil
}

// unhashedContent leaves the hash out if it would take a while.
func (f *file) unhashedContent() (modules.Content, error) {
	if f.isSmall {
		return f.content()
	}
	size, err := f.size()
	if err != nil {
		return modules.Content{}, err
	}
	f.noteStamp()
	return modules.Content{Open: f.open, Size: size, Mode: f.mode}, nil
}

func (f *file) open() (io.ReadCloser, error) {
	opened, err := f.place.open()
	if err != nil {
		return nil, f.named(err)
	}
	return hashed.File{File: opened, Sums: f.sums}, nil
}

func (f *file) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", f.shown, err)
}
