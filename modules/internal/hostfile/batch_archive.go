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

	"github.com/sshplan/sshplan/modules"
)

// keptArchive is the size up to which an archive stays in memory. A larger one is made anew for its upload.
const keptArchive = 2 << 20

// send returns the archive if it fits into a request, and else its path in the host's scratch space.
func (l *layout) send(ctx context.Context, c *modules.Call) (inline []byte, staged string, err error) {
	var start archiveStart
	sum := sha256.New()
	if err := l.pack(io.MultiWriter(&start, sum)); err != nil {
		return nil, "", err
	}
	if start.size <= MaxInline {
		return start.data, "", nil
	}
	staged, err = c.Host.Stage(ctx, modules.Content{Size: start.size, SHA256: hex.EncodeToString(sum.Sum(nil)), Open: func() (io.ReadCloser, error) {
		if start.size <= keptArchive {
			return io.NopCloser(bytes.NewReader(start.data)), nil
		}
		reader, writer := io.Pipe()
		go func() { writer.CloseWithError(l.pack(writer)) }()
		return reader, nil
	}}, "")
	return nil, staged, err
}

// archiveStart counts all that is written, and keeps up to [keptArchive] bytes.
type archiveStart struct {
	data []byte
	size int64
}

func (s *archiveStart) Write(data []byte) (int, error) {
	if s.size += int64(len(data)); s.size <= keptArchive {
		s.data = append(s.data, data...)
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
