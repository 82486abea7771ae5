//go:build unix

package hostfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/shelltest"
	"github.com/sshplan/sshplan/modules"
)

// localHost runs scripts in a real shell on this machine. It runs each repeatable action twice.
type localHost struct {
	modules.Host
	shell string
	env   []string
	cap   int // of a merged answer; 0 for none
}

// forEachShell runs a test in sh and bash with the system's tools, and with BusyBox's alone.
func forEachShell(t *testing.T, test func(*testing.T, *modules.Call)) {
	t.Run("sh", func(t *testing.T) {
		t.Parallel()
		test(t, &modules.Call{Host: &localHost{shell: "/bin/sh"}})
	})
	t.Run("bash", func(t *testing.T) {
		t.Parallel()
		bash, err := exec.LookPath("bash")
		if err != nil {
			t.Skip("bash is not installed")
		}
		test(t, &modules.Call{Host: &localHost{shell: bash, env: []string{"POSIXLY_CORRECT=1"}}})
	})
	t.Run("busybox", func(t *testing.T) {
		t.Parallel()
		busybox, err := exec.LookPath("busybox")
		if err != nil {
			t.Skip("busybox is not installed")
		}
		bin := t.TempDir()
		if out, err := exec.Command(busybox, "--install", "-s", bin).CombinedOutput(); err != nil {
			t.Fatal(err, string(out))
		}
		test(t, &modules.Call{Log: func(modules.LogLevel, string) {}, Host: &localHost{shell: filepath.Join(bin, "sh"), env: []string{"PATH=" + bin}}})
	})
}

func (h *localHost) run(script string, stdin []byte) (modules.Output, error) {
	if _, err := shelltest.Parse(script); err != nil {
		return modules.Output{}, fmt.Errorf("%w in\n%s", err, script)
	}
	file, err := os.CreateTemp("", "script")
	if err != nil {
		return modules.Output{}, err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString("umask 022\n" + script)
	if err := errors.Join(err, file.Close()); err != nil {
		return modules.Output{}, err
	}
	var stdout, stderr strings.Builder
	cmd := exec.Command(h.shell, file.Name())
	cmd.Env = append(append(os.Environ(), "LC_ALL=C"), h.env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return modules.Output{}, err
	}
	return modules.Output{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}, nil
}

func (h *localHost) Look(_ context.Context, probes ...modules.Probe) ([]modules.Output, error) {
	answers := make([]modules.Output, len(probes))
	byKind := map[*modules.ProbeKind][]int{}
	for i, probe := range probes {
		if probe.Kind != nil {
			byKind[probe.Kind] = append(byKind[probe.Kind], i)
			continue
		}
		var err error
		if answers[i], err = h.run(probe.Script, nil); err != nil {
			return nil, err
		}
	}
	for kind, indexes := range byKind {
		var subjects []string
		for _, i := range indexes {
			subjects = append(subjects, probes[i].Subject)
		}
		merged, err := h.run(kind.Script(subjects), nil)
		if err != nil {
			return nil, err
		}
		if h.cap > 0 && len(merged.Stdout) > h.cap {
			merged.Stdout, merged.Truncated = merged.Stdout[:h.cap], true
		}
		split, err := kind.Split(subjects, merged)
		if err != nil {
			return nil, err
		}
		for n, i := range indexes {
			answers[i] = split[n]
		}
	}
	return answers, nil
}

func (h *localHost) Act(_ context.Context, action modules.Action) (modules.Output, error) {
	out, err := h.run(action.Script, action.Stdin)
	if err != nil || !action.Repeatable || out.Status != 0 {
		return out, err
	}
	return h.run(action.Script, action.Stdin)
}

func (h *localHost) Stage(_ context.Context, content modules.Content, dir string) (string, error) {
	file, err := os.CreateTemp(dir, ".staged")
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := content.Open()
	if err == nil {
		_, err = io.Copy(file, data)
	}
	return file.Name(), err
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func create(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o640); err != nil {
		t.Fatal(err)
	}
	return path
}
