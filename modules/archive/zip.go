package archive

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/source"
)

// zipAsTar streams a zip of the file roots as a compressed tar, because many hosts have no unzip.
func zipAsTar(files modules.Files, url string) (*source.Source, error) {
	zipped, err := files.Open(url)
	if err != nil {
		return nil, err
	}
	converted := modules.Content{Open: func() (io.ReadCloser, error) {
		reader, writer := io.Pipe()
		go func() { writer.CloseWithError(convert(writer, zipped)) }()
		return reader, nil
	}}
	stream, _ := converted.Open() // errors come with the data
	defer stream.Close()
	hash := sha256.New()
	if converted.Size, err = io.Copy(hash, stream); err != nil {
		return nil, err
	}
	converted.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return source.FromContent(url, converted), nil
}

func convert(to io.Writer, zipped modules.Content) error {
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
	compressed, _ := gzip.NewWriterLevel(to, gzip.BestSpeed) // the level is valid
	out := tar.NewWriter(compressed)
	for _, entry := range archive.File {
		if err := convertMember(out, entry); err != nil {
			return err
		}
	}
	return errors.Join(out.Close(), compressed.Close())
}

func convertMember(out *tar.Writer, entry *zip.File) error {
	const encrypted, madeOnUnix, longestLink = 1, 3, 4096
	if entry.Flags&encrypted != 0 {
		return errors.New("an archive with a password is not supported")
	}
	contents, err := entry.Open()
	if err != nil {
		return err
	}
	defer contents.Close()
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
