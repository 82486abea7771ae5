package hostcmd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

const byteOrderMark = "\ufeff"

// Config is a configuration file, which may be missing.
type Config struct {
	Path string
	// Text has no byte order mark, and each of its lines ends with \n alone.
	Text string

	file hostfile.File
}

// ReadConfig reads a file that is to be edited.
func ReadConfig(ctx context.Context, c *modules.Call, path string) (Config, error) {
	file, err := hostfile.Read(ctx, c, path)
	if err == nil && strings.ContainsRune(file.Text, 0) {
		err = fmt.Errorf("%s holds NUL bytes, so it is binary or in UTF-16", path)
	}
	if err == nil && strings.Contains(file.Text, "\r") && !strings.Contains(file.Text, "\n") {
		err = fmt.Errorf("the lines of %s end with CR alone; convert them to LF", path)
	}
	text := strings.ReplaceAll(strings.TrimPrefix(file.Text, byteOrderMark), "\r\n", "\n")
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return Config{Path: path, Text: text, file: file}, err
}

// Exists reports whether the file was there.
func (f Config) Exists() bool { return f.file.Exists() }

// Lines returns the lines, each with its end.
func (f Config) Lines() []string { return slices.Collect(strings.Lines(f.Text)) }

// Save replaces the file atomically, unless it has that text. It keeps its byte order mark, and CRLF
// if all its lines ended so. A new file can be read by all.
func (f Config) Save(ctx context.Context, c *modules.Call, text string) error {
	if text == f.Text {
		return nil
	}
	if n := strings.Count(f.file.Text, "\r\n"); n > 0 && n == strings.Count(f.file.Text, "\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if strings.HasPrefix(f.file.Text, byteOrderMark) {
		text = byteOrderMark + text
	}
	change := hostfile.Change{Path: f.Path, Data: []byte(text)}
	if !f.Exists() {
		change.Mode = "0644"
	}
	if _, err := hostfile.Replace(ctx, c, f.file.Info, change); err != nil {
		return fmt.Errorf("Could not write %s: %w", f.Path, err)
	}
	return nil
}
