package inventory

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/textfile"
	"github.com/sshplan/sshplan/internal/value"
)

const (
	programTimeout   = 5 * time.Minute
	maxProgramOutput = textfile.MaxSize
)

// A script's first line, or the start of an ELF, Mach-O or PE file, in hex.
var programStart = regexp.MustCompile(`^(2321(20)*2f|7f454c46|cffaedfe|cafebabe|4d5a..00)`)

// isProgram goes by content, as every file on some shares is executable, and a
// roster may begin with "#!jinja|yaml".
func isProgram(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 8))
	return programStart.MatchString(fmt.Sprintf("%x", start))
}

func (l *loader) readScript(ctx context.Context, path string) error {
	listing, err := l.runScript(ctx, path, "--list")
	if err != nil {
		return err
	}
	return l.graph.ReadJSON(path, listing, func(name string) (*value.Map, error) {
		return l.runScript(ctx, path, "--host", name)
	})
}

func (l *loader) runScript(ctx context.Context, path string, args ...string) (*value.Map, error) {
	output, err := runProgram(ctx, nil, absolute(path), args...)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("the inventory script %s is not executable; run chmod +x on it", path)
	}
	if err != nil {
		return nil, fmt.Errorf("the inventory script %s %s failed: %w", path, args[0], err)
	}
	if args[0] == "--host" && strings.TrimSpace(output) == "" {
		return value.NewMap(), nil
	}
	document, err := value.ParseJSON([]byte(output))
	if err != nil {
		return nil, fmt.Errorf("the inventory script %s %s did not print JSON: %w", path, args[0], err)
	}
	object, ok := document.(*value.Map)
	if !ok {
		return nil, fmt.Errorf("the inventory script %s %s must print a JSON object", path, args[0])
	}
	return l.vault.OpenMap(path, object)
}

// runProgram returns a program's output, or an error that ends with what it wrote to stderr.
func runProgram(ctx context.Context, env []string, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, programTimeout, fmt.Errorf("it did not end within %s", programTimeout))
	defer cancel()
	var stdout, stderr boundedBuffer
	command := exec.CommandContext(ctx, program, args...)
	command.Env = append(os.Environ(), env...)
	command.Stdout, command.Stderr, command.WaitDelay = &stdout, &stderr, time.Second
	err := command.Run()
	switch said := strings.TrimSpace(stderr.data.String()); {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case stdout.full || stderr.full:
		return "", fmt.Errorf("it printed more than %d MiB", maxProgramOutput>>20)
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return textfile.Decode(stdout.data.Bytes())
	case said != "":
		return "", fmt.Errorf("%w: %s", err, strings.ToValidUTF8(said[max(len(said)-2000, 0):], ""))
	}
	return "", err
}

type boundedBuffer struct {
	data bytes.Buffer
	full bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.full = b.data.Len()+len(p) > maxProgramOutput; b.full {
		return 0, io.ErrShortWrite
	}
	return b.data.Write(p)
}
