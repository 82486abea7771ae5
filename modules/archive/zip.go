package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"strings"

	"github.com/sshplan/sshplan/modules"
)

// zipToTar writes a zip's members as a tar.
func zipToTar(to io.Writer, zipped modules.Content) error {
	file, err := zipped.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	seekable, ok := file.(io.ReaderAt)
	if !ok {
		data, err := io.ReadAll(file)
		if err != nil {
			return err
		}
		seekable = strings.NewReader(string(data))
	}
	archive, err := zip.NewReader(seekable, zipped.Size)
	if err != nil {
		return err
	}
	out := tar.NewWriter(to)
	for _, entry := range archive.File {
		if err := convertMember(out, entry); err != nil {
			return err
		}
	}
	return out.Close()
}

// The methods that Python's zipfile has, and Go's lacks.
const methodBzip2, methodLZMA = 12, 14

func openMember(entry *zip.File) (io.Reader, error) {
	if entry.Method != methodBzip2 && entry.Method != methodLZMA {
		return entry.Open() // closing it would only hand back a buffer
	}
	raw, err := entry.OpenRaw()
	if err != nil {
		return nil, err
	}
	contents := bzip2.NewReader(raw)
	if entry.Method == methodLZMA {
		// In place of the usual header, a zip has four bytes of its own, the five of the properties, and no size.
		const endMarked = 2
		start, size := make([]byte, 9), entry.UncompressedSize64
		if _, err := io.ReadFull(raw, start); err != nil {
			return nil, err
		}
		if entry.Flags&endMarked != 0 {
			size = math.MaxUint64
		}
		header := binary.LittleEndian.AppendUint64(start[4:], size)
		if contents, err = readLZMA(io.MultiReader(bytes.NewReader(header), raw)); err != nil {
			return nil, err
		}
	}
	return &checkedReader{from: contents, want: entry.CRC32}, nil
}

// checkedReader fails at its end unless it has read data of a given CRC-32.
type checkedReader struct {
	from       io.Reader
	have, want uint32
}

func (r *checkedReader) Read(data []byte) (int, error) {
	n, err := r.from.Read(data)
	if r.have = crc32.Update(r.have, crc32.IEEETable, data[:n]); errors.Is(err, io.EOF) && r.have != r.want {
		err = zip.ErrChecksum
	}
	return n, err
}

func convertMember(out *tar.Writer, entry *zip.File) error {
	const encrypted, madeOnUnix, longestLink = 1, 3, 4096
	if entry.Flags&encrypted != 0 {
		return errors.New("an archive with a password is not supported")
	}
	contents, err := openMember(entry)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: entry.Name, Mode: int64(entry.Mode().Perm()), ModTime: entry.Modified, Typeflag: tar.TypeReg}
	if entry.CreatorVersion>>8 != madeOnUnix || header.Mode == 0 {
		header.Mode = 0o644
		if entry.Mode().IsDir() {
			header.Mode = 0o755
		}
	}
	switch {
	case entry.Mode().IsDir():
		header.Typeflag = tar.TypeDir
	case entry.Mode()&fs.ModeSymlink != 0:
		target, err := io.ReadAll(io.LimitReader(contents, longestLink))
		if err != nil {
			return err
		}
		header.Typeflag, header.Linkname = tar.TypeSymlink, string(target)
	default:
		header.Size = int64(entry.UncompressedSize64)
	}
	if err := out.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(out, contents)
	return err
}
