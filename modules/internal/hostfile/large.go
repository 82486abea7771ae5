package hostfile

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
)

// MaxEdit is the size of the largest file that [ReadLarge] reads.
const MaxEdit = 256 << 20

// bulkHost is what the engine's hosts offer for data that is too large for a job's record.
type bulkHost interface {
	LookUnrecorded(ctx context.Context, script string) (modules.Output, error)
	Recall(probe modules.Probe, kept *modules.Output) (recorded modules.Output, found bool)
}

// LookUnrecorded runs a read-only script, which a resumed job runs anew.
func LookUnrecorded(ctx context.Context, c *modules.Call, script string) (modules.Output, error) {
	return c.Host.(bulkHost).LookUnrecorded(ctx, script)
}

// CopyOut writes a regular file of any size to w. A resumed job reads it anew.
func CopyOut(ctx context.Context, c *modules.Call, path string, w io.Writer) error {
	const blockSize, blocks = 1 << 20, 16 // below the cap on a command's output
	for skip := 0; ; skip += blocks {
		out, err := LookUnrecorded(ctx, c, regularOnly(path)+fmt.Sprintf(`dd if="$p" bs=%d skip=%d count=%d`, blockSize, skip, blocks))
		switch {
		case err != nil:
			return err
		case out.Truncated:
			return fmt.Errorf("the host's answer about %s was cut", path)
		case out.Status != 0:
			return modules.Output{Status: out.Status, Stderr: out.Stderr}.Err()
		}
		if _, err := io.WriteString(w, out.Stdout); err != nil || len(out.Stdout) < blockSize*blocks {
			return err
		}
	}
}

// ReadLarge returns the text of a file that [Read] found too large. It stays out of the job's
// record, so a caller that changes the file must first call [NoteEdit].
func ReadLarge(ctx context.Context, c *modules.Call, file Entry) (string, error) {
	text := limitedText{path: file.Path}
	if file.Size > MaxEdit {
		return "", text.tooLarge()
	}
	text.text.Grow(int(file.Size))
	err := CopyOut(ctx, c, file.Path, &text)
	return text.text.String(), err
}

type limitedText struct {
	path string
	text strings.Builder
}

func (t *limitedText) Write(data []byte) (int, error) {
	if t.text.Len()+len(data) > MaxEdit {
		return 0, t.tooLarge()
	}
	return t.text.Write(data)
}

func (t *limitedText) tooLarge() error {
	return fmt.Errorf("%s is too large to edit (the limit is %d MiB)", t.path, MaxEdit>>20)
}

// Edit is what a resumed job knows about the write of a large file, in place of the file's old text.
type Edit struct {
	path, sum string
	// Report is the caller's own: what it would say after the write.
	Report string
}

func editKey(path string) modules.Probe { return modules.Probe{Name: "file.edit " + path} }

// NoteEdit records that a large file is about to get a text.
func NoteEdit(c *modules.Call, path, text, report string) {
	c.Host.(bulkHost).Recall(editKey(path), &modules.Output{Stdout: SumData(SHA256, []byte(text)).Hex + " " + report})
}

// BegunEdit returns what an earlier process gave to [NoteEdit].
func BegunEdit(c *modules.Call, path string) (edit Edit, found bool) {
	noted, found := c.Host.(bulkHost).Recall(editKey(path), nil)
	sum, report, _ := strings.Cut(noted.Stdout, " ")
	return Edit{path, sum, report}, found
}

// Finish collects the earlier process's write. If that never happened, the caller must edit anew.
func (e Edit) Finish(ctx context.Context, c *modules.Call) (happened bool, err error) {
	// This script runs only if the record has no job of its name.
	check := Hasher(SHA256) + fmt.Sprintf(`case $($hasher <%s) in %s*) ;; *) exit %d;; esac`, Word(e.path), e.sum, notWrittenStatus)
	for {
		switch out, err := Act(ctx, c, modules.Action{Name: "write", Script: check, Quiet: true, Keeps: undo.All(undo.File, e.path)}); out.Status {
		case inPlaceStatus: // a second write followed
		case notWrittenStatus:
			return false, nil
		default:
			if err == nil {
				writer{Change: Change{Path: e.path}}.warn(c, out.Stdout)
			}
			return true, err
		}
	}
}
