package hostfile

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"path"
	"strconv"

	"golang.org/x/sync/semaphore"

	"github.com/sshplan/sshplan/modules"
)

// archiveMemory bounds the archives that are held for all hosts. One that does not fit is made anew for its upload.
var archiveMemory = semaphore.NewWeighted(64 << 20)

// send returns the archive if it fits into a request, and else its path in the host's scratch space.
func (l *layout) send(ctx context.Context, c *modules.Call) (inline []byte, staged string, err error) {
	var start archiveStart
	defer func() { archiveMemory.Release(start.reserved) }()
	sum := sha256.New()
	if err := l.pack(io.MultiWriter(&start, sum)); err != nil {
		return nil, "", err
	}
	if start.size <= MaxInline {
		return start.data, "", nil
	}
	staged, err = c.Host.Stage(ctx, modules.Content{Size: start.size, SHA256: hex.EncodeToString(sum.Sum(nil)), Open: func() (io.ReadCloser, error) {
		if int64(len(start.data)) == start.size {
			return io.NopCloser(bytes.NewReader(start.data)), nil
		}
		reader, writer := io.Pipe()
		go func() { writer.CloseWithError(l.pack(writer)) }()
		return reader, nil
	}}, "")
	return nil, staged, err
}

// archiveStart counts all that is written, and keeps it while there is room.
type archiveStart struct {
	data           []byte
	size, reserved int64
}

func (s *archiveStart) Write(data []byte) (int, error) {
	size, isWhole := int64(len(data)), int64(len(s.data)) == s.size
	switch s.size += size; {
	case s.size <= MaxInline:
		s.data = append(s.data, data...)
	case isWhole && archiveMemory.TryAcquire(size):
		s.data, s.reserved = append(s.data, data...), s.reserved+size
	case isWhole:
		archiveMemory.Release(s.reserved)
		s.data, s.reserved = nil, 0
	}
	return len(data), nil
}

// pack writes the files and links. gzip's checksum shows the host whether they arrived whole.
func (l *layout) pack(w io.Writer) error {
	compressed, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(compressed)
	add := func(name, target string, data []byte) error {
		header := &tar.Header{Format: tar.FormatGNU, Typeflag: tar.TypeReg, Name: "./" + name, Mode: 0o600, Size: int64(len(data)), Linkname: target}
		if target != "" {
			header.Typeflag = tar.TypeSymlink
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err := archive.Write(data)
		return err
	}
	// GNU tar refuses an archive without members.
	err = add(l.work()+"/first", "", nil)
	for _, p := range l.placed {
		var data []byte
		if p.Kind == Regular && err == nil {
			data, err = p.Read()
		}
		if p.Kind != Directory && err == nil {
			err = add(p.staged, p.Target, data)
		}
	}
	for dir := 0; dir < len(l.dirs) && l.isSpread() && err == nil; dir++ {
		err = cmp.Or(add(l.work()+"/old/"+strconv.Itoa(dir), path.Join(l.Root, l.dirs[dir]), nil),
			add(l.work()+"/new/"+strconv.Itoa(dir), path.Join(l.Root, l.folder(dir)), nil))
	}
	return cmp.Or(err, archive.Close(), compressed.Close())
}
