package sls

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
)

// A Read names the version of a file that was used. Jobs store it.
type Read struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	// Stamp stands in while a large file has not been hashed: its size and time.
	Stamp string `json:"stamp,omitempty"`
}

// Current reads the file again, in the same way. Only Path is set if that fails.
func (r Read) Current() Read {
	now := Read{Path: r.Path}
	file, err := os.Open(r.Path)
	if err != nil {
		return now
	}
	defer file.Close()
	if r.Stamp != "" {
		if info, err := file.Stat(); err == nil {
			now.Stamp = stampOf(info)
		}
		return now
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err == nil {
		now.SHA256 = hex.EncodeToString(hash.Sum(nil))
	}
	return now
}

func stampOf(info fs.FileInfo) string {
	return fmt.Sprintf("%d %d", info.Size(), info.ModTime().UnixNano())
}

// OnRead tells f of each file that was or will be used: once, and again when a stamp gives way to the hash.
func (t *Tree) OnRead(f func(Read)) { t.reads.watch(f) }

// readLog tells a watcher of the files that are read.
type readLog struct {
	mu      sync.Mutex
	seen    map[string]Read
	watcher func(Read)
}

func (r *readLog) watch(f func(Read)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.watcher = f
	for _, read := range r.seen {
		f(read)
	}
}

func (r *readLog) note(read Read) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if earlier, seen := r.seen[read.Path]; seen && (earlier.SHA256 != "" || read.SHA256 == "") {
		return
	}
	if r.seen == nil {
		r.seen = map[string]Read{}
	}
	r.seen[read.Path] = read
	if r.watcher != nil {
		r.watcher(read)
	}
}
