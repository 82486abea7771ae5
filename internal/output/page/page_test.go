package page

import (
	"bytes"
	"context"
	"image"
	"image/color"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/result/resulttest"
)

func pageOf(t *testing.T, events []result.Event, running bool) string {
	t.Helper()
	var out strings.Builder
	err := Write(&out, func(yield func(journal.Entry, error) bool) {
		for i := 0; i < len(events) && yield(journal.Entry{Event: events[i]}, nil); i++ {
		}
	}, running)
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func assertCounts(t *testing.T, page string, counts map[string]int) {
	t.Helper()
	for text, want := range counts {
		if got := strings.Count(page, text); got != want {
			t.Errorf("%q is there %d times, want %d", text, got, want)
		}
	}
}

func TestPage(t *testing.T) {
	assertCounts(t, pageOf(t, resulttest.Patch(200, 20).Events, false), map[string]int{
		`<div class="row host `: 200, `<i class="reboot"`: 198, `<i class="link"`: 1, `>197 changed<`: 1,
		`<td>openssl</td><td>3.0.1</td><td>3.0.2</td>`: 1, `<span class="removed">-old`: 1,
		"healthy (cmd.run): exit status 3: inactive": 1, `title="rebooting, 30 s"`: 18,
		"ZgotmplZ": 0, "<script": 0, "src=": 0, "href=": 0, "url(": 0,
	})
}

func TestPageOfAJobThatHasNotEnded(t *testing.T) {
	events := resulttest.Patch(5, 2).Events[:9]
	assertCounts(t, pageOf(t, events, true), map[string]int{">still running</b>": 1, ">2 running<": 1, ">3 not started<": 1})
	assertCounts(t, pageOf(t, events, false), map[string]int{">did not finish</b>": 1})
	assertCounts(t, pageOf(t, nil, false), map[string]int{">did not finish</b>": 1})
}

func TestTextStaysText(t *testing.T) {
	page := pageOf(t, resulttest.Attack().Events, false)
	assertCounts(t, page, map[string]int{"<script": 0, "\x1b": 0, "\u202e": 0})
	if !strings.Contains(page, "&lt;script&gt;") {
		t.Error("the text is missing")
	}
}

func TestPageInChromium(t *testing.T) {
	shot := screenshot(t, pageOf(t, resulttest.Patch(200, 20).Events, false))
	// A rollout in batches is a staircase: reboots are painted further right further down.
	reboot := color.RGBA{0xf0, 0xa0, 0x20, 0xff}
	var lefts []int
	for y := range shot.Bounds().Dy() {
		for x, run := 0, 0; x < shot.Bounds().Dx(); x++ {
			if color.RGBAModel.Convert(shot.At(x, y)) != reboot {
				run = 0
			} else if run++; run == 25 {
				lefts = append(lefts, x)
				break
			}
		}
	}
	if len(lefts) < 198*6 || lefts[len(lefts)-1]-lefts[0] < shot.Bounds().Dx()/2 {
		t.Errorf("the reboots do not form a staircase: %d lines of pixels, starting at %v", len(lefts), lefts)
	}
}

func screenshot(t *testing.T, page string) image.Image {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		if os.Getenv("PLAN_TEST_REQUIRE_BROWSER") == "1" {
			t.Fatal(err)
		}
		t.Skip("chromium is not installed")
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "report.html"), []byte(page), 0o600); err != nil {
		t.Fatal(err)
	}
	args := strings.Fields(`--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
		--disable-component-update --disable-sync --user-data-dir=profile --window-size=1200,3400 --screenshot=report.png`)
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, browser, append(args, "--host-resolver-rules=MAP * ~NOTFOUND", "file://"+filepath.Join(dir, "report.html"))...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	data, err := os.ReadFile(filepath.Join(dir, "report.png"))
	if err != nil {
		t.Fatal(err)
	}
	shot, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return shot
}
