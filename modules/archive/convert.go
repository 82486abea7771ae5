package archive

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/mikelolasagasti/xz"
	"github.com/ulikunitz/xz/lzma"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/source"
)

// maxDictionary bounds the memory that an xz or lzma stream may ask for. xz -9 takes 64 MiB.
const maxDictionary = 256 << 20

// tools says which of two tools a host has.
type tools struct{ tar, gzip bool }

// convert makes a tar of the archive, as Salt needs no tools on a host either, and brings that to the host.
// An archive that the host holds or has downloaded comes to the controller for this.
func (e *extraction) convert(ctx context.Context, has tools) error {
	original, release, err := e.original(ctx)
	if err != nil {
		return err
	}
	defer release()
	unpack := decompress
	if e.Format == "zip" {
		unpack = zipToTar
	}
	converted := modules.Content{Open: func() (io.ReadCloser, error) {
		return piped(func(w io.Writer) error {
			if !has.tar || !has.gzip {
				return unpack(w, original)
			}
			compressed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
			if err := unpack(compressed, original); err != nil {
				return err
			}
			return compressed.Close()
		}), nil
	}}
	if err := e.measure(&converted, has); err != nil {
		return fmt.Errorf("%s: %w", e.archive.Name, err)
	}
	e.asTar = source.FromContent(e.archive.Name, converted)
	_, err = e.asTar.OnHost(ctx, e.c)
	return err
}

func piped(write func(io.Writer) error) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(write(writer)) }()
	return reader
}

// measure reads a converted archive once, for its size and hash and, where the host cannot list it, its entries.
func (e *extraction) measure(converted *modules.Content, has tools) error {
	stream, _ := converted.Open() // errors come with the data
	defer stream.Close()
	hash := sha256.New()
	counted := &countingReader{from: io.TeeReader(stream, hash)}
	if !has.tar {
		var err error
		if e.entries, err = readEntries(counted, e.Options); err != nil {
			return err
		}
	}
	_, err := io.Copy(io.Discard, counted)
	converted.Size, converted.SHA256 = counted.n, hex.EncodeToString(hash.Sum(nil))
	return err
}

// original returns the archive as data on the controller, until release is called.
func (e *extraction) original(ctx context.Context) (content modules.Content, release func(), err error) {
	if e.archive.InRoots() {
		content, err = e.c.Files.Open(e.archive.Name)
		return content, func() {}, err
	}
	path, err := e.archive.OnHost(ctx, e.c)
	if err != nil {
		return content, nil, err
	}
	spool, err := os.CreateTemp("", "plan-archive-")
	if err != nil {
		return content, nil, err
	}
	defer spool.Close()
	release = func() { _ = os.Remove(spool.Name()) }
	if err = hostfile.CopyOut(ctx, e.c, path, spool); err == nil {
		content.Size, err = spool.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		release()
	}
	content.Open = func() (io.ReadCloser, error) { return os.Open(spool.Name()) }
	return content, release, err
}

// decompress writes the plain tar. As on the host, the first bytes tell the compression.
func decompress(to io.Writer, compressed modules.Content) error {
	file, err := compressed.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	buffered := bufio.NewReader(file)
	start, _ := buffered.Peek(4) // a shorter file is no archive, as tar will say
	plain := io.Reader(buffered)
	switch startsWith := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }; {
	case startsWith("\x1f\x8b"):
		plain, err = gzip.NewReader(buffered)
	case startsWith("BZh") && len(start) == 4 && start[3]>>4 == 3:
		plain = bzip2.NewReader(buffered)
	case startsWith("\xfd7zX"):
		plain, err = xz.NewReader(buffered, maxDictionary)
	case startsWith("\x5d\x00\x00"):
		plain, err = readLZMA(buffered)
	case startsWith("\x28\xb5\x2f\xfd"):
		err = decide.NotReady(errors.New("this archive needs zstd and tar, which are not both installed on the host"))
	}
	if err == nil {
		_, err = io.Copy(to, plain)
	}
	return err
}

func readLZMA(compressed io.Reader) (io.Reader, error) {
	return lzma.ReaderConfig{DictCap: maxDictionary}.NewReader(bufio.NewReader(compressed))
}

type countingReader struct {
	from io.Reader
	n    int64
}

func (r *countingReader) Read(data []byte) (int, error) {
	n, err := r.from.Read(data)
	r.n += int64(n)
	return n, err
}
