package journal

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// log is one append-only file of lines, made with its first line. After a
// failed write it takes nothing more, so only its last line can be torn.
type log struct {
	disk FS
	path string

	mu   sync.Mutex
	file File
	size int64
	err  error

	// syncing is held over an fsync, which those who wait for it then often need not repeat.
	syncing sync.Mutex
	synced  int64
}

// open opens the file and drops a torn last line. The caller holds mu, or is alone.
func (l *log) open() error {
	file, err := l.disk.OpenFile(l.path, os.O_CREATE|os.O_RDWR, fileMode)
	if err != nil {
		return err
	}
	size, err := wholeLinesEnd(file)
	if err == nil {
		err = file.Truncate(size)
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	l.file, l.size = file, size
	return nil
}

// wholeLinesEnd returns the offset after the last line break.
func wholeLinesEnd(file File) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	block := make([]byte, min(info.Size(), 64<<10))
	for end := info.Size(); end > 0; {
		start := max(0, end-int64(len(block)))
		n, err := file.ReadAt(block[:end-start], start)
		if err != nil {
			return 0, err
		}
		if i := bytes.LastIndexByte(block[:n], '\n'); i >= 0 {
			return start + int64(i) + 1, nil
		}
		end = start
	}
	return 0, nil
}

// append hands whole lines to the system, and returns the offset at which they start.
func (l *log) append(lines []byte) (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil && l.file == nil {
		l.err = l.open()
	}
	if l.err == nil {
		_, l.err = l.file.WriteAt(lines, l.size)
	}
	if l.err != nil {
		return 0, l.err
	}
	l.size += int64(len(lines))
	return l.size - int64(len(lines)), nil
}

func (l *log) state() (File, int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.file, l.size, l.err
}

// sync returns once all that was appended before the call is on the disk.
func (l *log) sync() error {
	_, wanted, _ := l.state()
	l.syncing.Lock()
	defer l.syncing.Unlock()
	file, size, err := l.state()
	if err != nil || l.synced >= wanted {
		return err
	}
	if err := file.Sync(); err != nil {
		// The system may have dropped the data; a second fsync would hide that.
		l.mu.Lock()
		defer l.mu.Unlock()
		l.err = err
		return err
	}
	if l.synced == 0 {
		l.disk.SyncDir(filepath.Dir(l.path))
	}
	l.synced = size
	return nil
}

func (l *log) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = fs.ErrClosed
	if l.file == nil {
		return nil
	}
	defer func() { l.file, l.size = nil, 0 }()
	return l.file.Close()
}
