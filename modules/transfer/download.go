package transfer

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/checksum/cksum"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

const (
	blockSize = 256 << 10
	// sharedBlocks are held by all hosts together, and at most ownBlocks by one.
	sharedBlocks, ownBlocks = 256, 32
	// For up to fewFiles, a process each is quicker than a further request.
	fewFiles = 20
)

// mark ends each file of a shared answer. It is random, so that no file holds it.
var mark = rand.Text()

// blocks returns how many the next request may ask for.
func (f *fetcher) blocks() int64 { return min(max(sharedBlocks/f.of.active.Load(), 1), ownBlocks) }

func (f *fetcher) read(ctx context.Context, commands string) (modules.Output, error) {
	return f.Host.LookUnrecorded(ctx, readScript.With(shell.Vars{"mark": mark})+commands)
}

// fetchFiles asks for as many at once as fit into one answer.
func (f *fetcher) fetchFiles(ctx context.Context, files []remoteFile) error {
	for _, file := range files {
		if f.meter.total.Add(file.Size); f.Test {
			f.changed.add(f.store.path(file.local), 0, file.Size)
		}
	}
	for len(files) > 0 && !f.Test {
		n := 0
		for room := f.blocks() * blockSize; n < len(files) && files[n].Size < room; n++ {
			room -= files[n].Size
		}
		alone, err := f.fetchTogether(ctx, files[:max(n, 1)])
		if err != nil {
			return err
		}
		for _, file := range alone {
			err := f.save(file, func(w io.Writer) error { return f.download(ctx, file.Entry, w) })
			if unread, is := errors.AsType[unreadError](err); is {
				f.noteUnread(unread)
			} else if err != nil {
				return err
			}
		}
		files = files[max(n, 1):]
	}
	return nil
}

// fetchTogether returns the files that need a request of their own: they have changed, or cannot be read.
func (f *fetcher) fetchTogether(ctx context.Context, files []remoteFile) (left []remoteFile, err error) {
	if left = files; len(left) > fewFiles {
		left, err = f.fetchJoined(ctx, left)
	}
	if len(left) > 1 && err == nil {
		left, err = f.fetchMarked(ctx, left)
	}
	return left, err
}

// fetchJoined starts no process for each file: it cuts them apart by their listed sizes. It returns those whose hash shows that to be wrong.
func (f *fetcher) fetchJoined(ctx context.Context, files []remoteFile) (left []remoteFile, err error) {
	paths, probes, total := make([]string, len(files)), make([]modules.Probe, len(files)), int64(0)
	for i, file := range files {
		paths[i], probes[i], total = file.Path, hostfile.SumProbe(file.Entry, hostfile.SHA256), total+file.Size
	}
	var commands strings.Builder
	for words := range hostfile.Words(paths) {
		commands.WriteString("joined " + words + "\n")
	}
	out, err := f.read(ctx, fmt.Sprintf("{\n%s} | head -c %d", &commands, total))
	if err != nil {
		return nil, err
	}
	sums, err := f.Host.Look(ctx, probes...)
	for i, rest := 0, out.Stdout; i < len(files) && err == nil; i++ {
		data := rest[:min(files[i].Size, int64(len(rest)))]
		if rest = rest[len(data):]; hostfile.SumData(hostfile.SHA256, []byte(data)).Hex == sums[i].Stdout {
			err = f.saveText(files[i], data)
		} else {
			left = append(left, files[i])
		}
	}
	return left, err
}

// fetchMarked has the host mark each file's end, so that one which has grown does not spoil the next.
func (f *fetcher) fetchMarked(ctx context.Context, files []remoteFile) (left []remoteFile, err error) {
	var commands strings.Builder
	for _, file := range files {
		fmt.Fprintf(&commands, "marked %s %d\n", hostfile.Word(file.Path), file.Size+1)
	}
	out, err := f.read(ctx, commands.String())
	for i, rest := 0, out.Stdout; i < len(files) && err == nil; i++ {
		var data, status string
		data, rest, _ = strings.Cut(rest, mark)
		if status, rest, _ = strings.Cut(rest, ";"); status == "0" && int64(len(data)) == files[i].Size {
			err = f.saveText(files[i], data)
		} else {
			left = append(left, files[i])
		}
	}
	return left, err
}

func (f *fetcher) saveText(file remoteFile, data string) error {
	f.meter.done.Add(file.Size)
	return f.save(file, func(w io.Writer) error {
		_, err := io.WriteString(w, data)
		return err
	})
}

func (f *fetcher) save(file remoteFile, write func(io.Writer) error) error {
	size, err := f.store.writeFile(file.local, localMode(file.Entry), time.Unix(file.MTime, 0), write)
	return f.count(file, 0, size, err)
}

// download writes a file piece by piece, so a cut link costs only one piece. It stops at the
// listed size, as a log may grow for ever; but a file in /proc lists none, and is read to its end.
func (f *fetcher) download(ctx context.Context, file hostfile.Entry, w io.Writer) error {
	word, sha := hostfile.Word(file.Path), sha256.New()
	var crc cksum.Sum
	var got int64
	pieces := 0
	for atEnd := false; !atEnd && (file.Size == 0 || got < file.Size); pieces++ {
		count := f.blocks()
		command := fmt.Sprintf("blocks %s %d %d %d", word, blockSize, got/blockSize, count)
		if got == 0 { // dd would take the short reads of /proc for whole blocks
			command = fmt.Sprintf("first %s %d", word, count*blockSize)
		}
		out, err := f.read(ctx, command)
		if err != nil {
			return err
		}
		if out.Status != 0 || out.Truncated {
			return unreadError{fmt.Errorf("cannot read %s: %w", file.Path, modules.Output{Status: max(out.Status, 1), Stderr: out.Stderr}.Err())}
		}
		piece := []byte(out.Stdout)
		crc.Add(piece)
		if _, err := io.MultiWriter(w, sha).Write(piece); err != nil {
			return err
		}
		got, atEnd = got+int64(len(piece)), int64(len(piece)) != count*blockSize
		f.meter.done.Add(int64(len(piece)))
	}
	if pieces == 1 {
		return nil
	}
	// The pieces must be of one file, and not of one that was rotated or rewritten between them.
	if file.Size == 0 || got < file.Size {
		got++ // and it must really end there
	}
	out, err := f.read(ctx, fmt.Sprintf("first %s %d | checksum", word, got))
	if sum := strings.TrimSpace(out.Stdout); err == nil && sum != crc.String() && !strings.HasPrefix(sum, hex.EncodeToString(sha.Sum(nil))) {
		err = unreadError{fmt.Errorf("%s has changed while it was read", file.Path)}
	}
	return err
}
