package journal

import (
	"io"
	"io/fs"
	"os"
)

// FS is the disk that a Store is on. The simulation gives one in memory, which
// tears writes, fills up, and loses what was not synced. Methods that have a
// namesake in package os behave like it.
type FS interface {
	OpenFile(path string, flag int, mode fs.FileMode) (File, error)
	Stat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	Mkdir(path string, mode fs.FileMode) error
	Remove(path string) error
	RemoveAll(path string) error
	// SyncDir makes the names that were added to a folder, or removed from it, last.
	SyncDir(path string)
	// Lock claims a file until Close, or the end of the process. The error is ErrRunning if another has it.
	Lock(path string) (io.Closer, error)
	// Locked reports whether the file is claimed now.
	Locked(path string) bool
}

// File is an open file of an FS.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Name() string
	Stat() (fs.FileInfo, error)
	Truncate(size int64) error
	Sync() error
}

func (s Store) disk() FS {
	if s.FS == nil {
		return osFS{}
	}
	return s.FS
}

// osFS is the machine's own disk.
type osFS struct{}

func (osFS) OpenFile(path string, flag int, mode fs.FileMode) (File, error) {
	file, err := os.OpenFile(path, flag, mode)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (osFS) Stat(path string) (fs.FileInfo, error)      { return os.Stat(path) }
func (osFS) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }
func (osFS) Mkdir(path string, mode fs.FileMode) error  { return os.Mkdir(path, mode) }
func (osFS) Remove(path string) error                   { return os.Remove(path) }
func (osFS) RemoveAll(path string) error                { return os.RemoveAll(path) }

// SyncDir reports no error: some systems cannot sync a folder, and need not.
func (osFS) SyncDir(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}
