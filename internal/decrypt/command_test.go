package decrypt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/value"
)

func script(t *testing.T, text string) Command {
	if runtime.GOOS == "windows" {
		t.Skip("it needs a POSIX sh")
	}
	return Command{Flag: "--secret-command", Words: []string{"sh", "-c", text, "sh"}, Secret: true}
}

func TestCommandThatNeverEnds(t *testing.T) {
	d := New(Options{})
	d.commandTimeout = time.Millisecond
	_, err := d.Pillar(t.Context(), script(t, "sleep 1000 & wait"), "web1")
	if err == nil || !strings.Contains(err.Error(), "did not end within") {
		t.Error(err)
	}
}

func TestCommandThatPrintsForEver(t *testing.T) {
	if _, err := New(Options{}).Pillar(t.Context(), script(t, "cat /dev/zero"), "web1"); !errors.Is(err, errTooMuch) {
		t.Error(err)
	}
}

func TestFewCommandsRunAtOnce(t *testing.T) {
	dir := t.TempDir()
	d, command := New(Options{Dir: dir}), script(t, `echo + >>log; sleep 0.05; echo - >>log`)
	var hosts sync.WaitGroup
	for i := range 4 * maxRunning {
		hosts.Go(func() {
			if _, err := d.Pillar(t.Context(), command, fmt.Sprint(i)); err != nil {
				t.Error(err)
			}
		})
	}
	hosts.Wait()
	log, _ := os.ReadFile(filepath.Join(dir, "log"))
	marks, running := strings.Fields(string(log)), 0
	for _, mark := range marks {
		if running += map[string]int{"+": 1, "-": -1}[mark]; running > maxRunning {
			t.Fatalf("%d ran at once", running)
		}
	}
	if len(marks) != 8*maxRunning {
		t.Errorf("the log has %d marks", len(marks))
	}
}

func TestCallerWhoGivesUpSpoilsNothing(t *testing.T) {
	var answers once[int, string]
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := answers.get(ctx, 1, func() (string, error) { cancel(); return "", ctx.Err() }); err == nil {
		t.Error("the first caller has no error")
	}
	if got, err := answers.get(t.Context(), 1, func() (string, error) { return "a", nil }); got != "a" {
		t.Error(got, err)
	}
}

func TestNumberIsSecretAsItWasWritten(t *testing.T) {
	p, err := New(Options{}).Pillar(t.Context(), script(t, "echo 'pin: 0123'"), "web1")
	if got := value.Repr(value.NewList(p.Secrets...)); got != "[123, '0123']" {
		t.Error(got, err)
	}
}
