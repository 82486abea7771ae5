package hostfile

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

// MaxText is the size of the largest file that is read through the job's record.
const MaxText = 8 << 20

// ErrTooLarge is the error for a file beyond [MaxText].
var ErrTooLarge = fmt.Errorf("too large to read as text (the limit is %d MiB)", MaxText>>20)

// mergedText is the size from which a file is read on its own.
const mergedText = 128 << 10

// divider is a random spelling of /dev/null, such as /dev/.//./null. Between two
// files, head(1) prints it in a header: so one process reads any number of them.
var divider = func() string {
	spelling := "/dev/"
	for _, letter := range []byte(mark) {
		for bit := range 4 {
			spelling += []string{"/", "./"}[letter>>bit&1]
		}
	}
	return spelling + "null"
}()

var contentKind = newKind("file.content", readContents, splitContents)

func readContents(paths []string) string {
	// With a divider each, this many paths of the greatest length still fit in a command.
	const mostFiles = 200
	var script strings.Builder
	script.WriteString(contentScript.With(shell.Vars{"divider": divider, "size": strconv.Itoa(mergedText)}))
	for batch := range slices.Chunk(paths, mostFiles) {
		for words := range Words(batch) {
			script.WriteString("heads " + words + "\n")
		}
	}
	return script.String()
}

// splitContents gives status 1 to each file that must be read on its own.
func splitContents(paths []string, merged modules.Output) []modules.Output {
	answers := repeated(modules.Output{Status: 1}, len(paths))
	parts := strings.Split(merged.Stdout, "\n==> "+divider+" <==\n")
	if merged.Status != 0 || len(parts) != len(paths)+1 {
		return answers
	}
	for i, path := range paths {
		text, found := strings.CutPrefix(strings.TrimPrefix(parts[i], "\n"), "==> "+Operand(path)+" <==\n")
		if found && len(text) < mergedText {
			answers[i] = modules.Output{Stdout: text}
		}
	}
	return answers
}

// Content asks for a file's contents ahead of [Read]. Only status 0 is an answer.
func Content(path string) modules.Probe { return modules.Probe{Kind: contentKind, Subject: path} }

// File is a file and its contents.
type File struct {
	Info
	Text string
}

// Read returns a regular file of at most [MaxText] bytes. A file that is missing is no error: see Exists.
func Read(ctx context.Context, c *modules.Call, path string) (File, error) {
	answers, err := c.Host.Look(ctx, Stat(path), Content(path))
	if err != nil {
		return File{}, err
	}
	info, err := Lookup(ctx, c, path)
	file := File{Info: info}
	switch {
	case err != nil || !info.Exists():
		return file, err
	case !info.IsFile():
		return file, fmt.Errorf("%s is not a regular file", path)
	case answers[1].Status == 0 && !answers[1].Truncated:
		file.Text = answers[1].Stdout
		return file, nil
	}
	file.Text, err = readAlone(ctx, c, info.Entry)
	return file, err
}

// ReadText is [Read] for a file that must exist.
func ReadText(ctx context.Context, c *modules.Call, path string) (string, error) {
	file, err := Read(ctx, c, path)
	if err == nil && !file.Exists() {
		err = fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	return file.Text, err
}

func readAlone(ctx context.Context, c *modules.Call, file Entry) (string, error) {
	tooLarge := fmt.Errorf("%s is %w", file.Path, ErrTooLarge)
	if file.Size > MaxText {
		return "", tooLarge
	}
	out, err := c.Look(ctx, modules.Probe{Name: "file.content.large", Script: regularOnly(file.Path) + fmt.Sprintf(`head -c %d "$p"`, MaxText+1)})
	switch {
	case err != nil:
		return "", err
	case out.Truncated || len(out.Stdout) > MaxText:
		return "", tooLarge
	}
	return out.Stdout, modules.Output{Status: out.Status, Stderr: out.Stderr}.Err()
}

// Sample returns enough of a regular file for [IsText].
func Sample(ctx context.Context, c *modules.Call, file Entry) (string, error) {
	if file.Size >= 0 && file.Size < mergedText {
		return ReadText(ctx, c, file.Path)
	}
	return lookLine(ctx, c, modules.Probe{Name: "file.sample", Script: regularOnly(file.Path) + fmt.Sprintf(`head -c %d "$p" && echo`, SampleSize)})
}
