package sls

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/sshplan/sshplan/internal/textfile"
	"github.com/sshplan/sshplan/modules"
)

// file is a regular file in a root. Each way of reading it is done at most once.
type file struct {
	path     string // inside its root, with slashes
	fullPath string
	shown    string // its name in messages and origins

	data    func() ([]byte, error)
	text    func() (string, error)
	content func() (modules.Content, error) // of any size
}

func newFile(path, fullPath, shown string, place confined, mode fs.FileMode, onRead func(sum string)) *file {
	f := &file{path: path, fullPath: fullPath, shown: shown}
	read := func(use func(io.Reader) error) (sum string, err error) {
		opened, err := place.open()
		if err != nil {
			return "", f.named(err)
		}
		defer opened.Close()
		hash := sha256.New()
		if err := use(io.TeeReader(opened, hash)); err != nil {
			return "", f.named(err)
		}
		sum = hex.EncodeToString(hash.Sum(nil))
		onRead(sum)
		return sum, nil
	}
	f.data = sync.OnceValues(func() (data []byte, err error) {
		_, err = read(func(r io.Reader) (err error) {
			data, err = textfile.ReadAll(r)
			return err
		})
		return data, err
	})
	f.text = sync.OnceValues(func() (string, error) {
		data, err := f.data()
		if err != nil {
			return "", err
		}
		text, err := textfile.Decode(data)
		return text, f.named(err)
	})
	f.content = sync.OnceValues(func() (c modules.Content, err error) {
		c = modules.Content{Mode: mode, Open: func() (io.ReadCloser, error) { return place.open() }}
		c.SHA256, err = read(func(r io.Reader) (err error) {
			c.Size, err = io.Copy(io.Discard, r)
			return err
		})
		return c, err
	})
	return f
}

func (f *file) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", f.shown, err)
}
