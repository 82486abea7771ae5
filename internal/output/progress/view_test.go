package progress

import (
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/result/resulttest"
)

// narrate plays a script at its own pace, on a fake clock, and returns the plain lines.
func narrate(t *testing.T, s *resulttest.Script, o Options) string {
	var out strings.Builder
	synctest.Test(t, func(*testing.T) {
		view, start := New(&out, o), time.Now()
		for _, e := range s.Events {
			e.Time = start.Add(e.Time.Sub(resulttest.Start))
			time.Sleep(time.Until(e.Time))
			view.Show(e)
		}
		view.Close()
	})
	return out.String()
}

func assertHas(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestPlainLinesSayWhoDoesWhat(t *testing.T) {
	assertHas(t, narrate(t, resulttest.Patch(5, 2), Options{}),
		"web: state.sls on 5 hosts, 2 at a time\n",
		"web1: running upgrade (pkg.uptodate)\n",
		"web2: link lost, reconnecting: EOF\n",
		"web: 0 done, 2 running, 3 waiting\n",
		"  web1: upgrade (pkg.uptodate), 15 s: Unpacking openssl (3.0.2) over (3.0.1) ...\n",
		"web1: upgrade (pkg.uptodate) changed, 20 s\n",
		"web1: rebooting\n", "web1: up again after the reboot\n",
		"web1: done, 54 s (1 of 5)\n",
		"web3: failed: healthy (cmd.run): exit status 3: inactive\n",
		"web: no new host starts: 2 hosts failed\n",
		"web (salt.state): failed, 1 min 59 s\n")
}

func TestStallsAreExplained(t *testing.T) {
	var b board
	at := func(seconds time.Duration) time.Time { return resulttest.Start.Add(seconds * time.Second) }
	draw := func(now time.Time) string { return (&frame{width: 80, height: 24, now: now}).draw(&b) }
	b.add(result.Event{Kind: result.RolloutStarted, Time: at(0), Rollout: &result.Rollout{Hosts: []string{"a", "b"}}})
	assertHas(t, draw(at(5)), "checking that 2 hosts can be reached")
	b.add(result.Event{Kind: result.HostStarted, Time: at(10), Host: "a"})
	b.add(result.Event{Kind: result.LinkLost, Time: at(50), Host: "a"})
	assertHas(t, draw(at(53)), "0 done, 1 running, 1 waiting", "link lost, reconnecting, 3 s")
}

func TestPlainLinesAreFew(t *testing.T) {
	if got := narrate(t, resulttest.Quiet(3, 30), Options{}); got != "" {
		t.Errorf("a quick run without changes said:\n%s", got)
	}
	if got := strings.Count(narrate(t, resulttest.Quiet(3, 30), Options{Verbose: true}), " unchanged, "); got != 90 {
		t.Errorf("-v told of %d states", got)
	}
	text := narrate(t, resulttest.Patch(1000, 500), Options{})
	if lines := strings.Count(text, "\n"); lines > 100 {
		t.Errorf("%d lines for 1,000 hosts:\n%s", lines, text)
	}
	assertHas(t, text, "web0998: failed: healthy", " left\n")
}

func TestStream(t *testing.T) {
	s := resulttest.Begin(result.Job{Command: "exec"}).Rollout(resulttest.JID, result.Rollout{Hosts: []string{"a"}}).On("a", result.HostStarted, "")
	s.On("a", result.Printed, "one\n  tw").On("a", result.Printed, "o\r\n10%\r100%\n\x1b[31mred\x1b[0m").Return(result.FromValue("a", "f", "", 0))
	if got, want := narrate(t, s, Options{Stream: true}), "a | one\na |   two\na | 100%\na | red\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := narrate(t, s, Options{}); got != "" {
		t.Errorf("without --stream: %q", got)
	}
}

func TestStalledOutputHoldsNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		view := New(writer, Options{Stream: true})
		view.Show(result.Event{Kind: result.Warned, Text: "nobody reads this yet"})
		time.Sleep(2 * refreshInterval)
		for range 3 {
			view.Show(result.Event{Kind: result.Printed, Host: "a", Text: strings.Repeat("x", maxQueued/3) + "\n"})
		}
		var text []byte
		var reading sync.WaitGroup
		reading.Go(func() { text, _ = io.ReadAll(reader) })
		view.Close()
		writer.Close()
		reading.Wait()
		if !strings.Contains(string(text), "1 line left out") {
			t.Errorf("%d bytes were kept, and no loss was told", len(text))
		}
	})
}

func TestPauseHoldsLinesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		view := New(&out, Options{})
		view.Show(result.Event{Kind: result.Warned, Text: "before"})
		view.Pause(func() {
			view.Show(result.Event{Kind: result.Warned, Text: "during"})
			time.Sleep(time.Minute)
			out.WriteString("Password:\n")
		})
		view.Close()
		view.Close()
		if got := out.String(); got != "warning: before\nPassword:\nwarning: during\n" {
			t.Errorf("%q", got)
		}
	})
}

// pictureAt draws the view as it is that long into a script.
func pictureAt(s *resulttest.Script, elapsed time.Duration, f frame) string {
	var b board
	f.now = resulttest.Start.Add(elapsed)
	for _, e := range s.Events {
		if !e.Time.After(f.now) {
			b.add(e)
		}
	}
	return f.draw(&b)
}

func TestPicture(t *testing.T) {
	const want = `web ████████████████▒▒▒▒▒▒▒▒················ 2/5  1 min 20 s
  2 done, 1 running, 2 waiting, about 1 min 17 s left
  web3  3/4  rebooting, 4 s`
	if got := pictureAt(resulttest.Patch(5, 2), 80*time.Second, frame{width: 80, height: 24}); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	assertHas(t, pictureAt(resulttest.Patch(1000, 100), 22*time.Second, frame{width: 80, height: 24}),
		"900 waiting\n  web0002  1/4  link lost, reconnecting, 22 s\n",
		"  web0004  1/4  upgrade (pkg.uptodate), 22 s  Unpacking openssl (3.0.2) over (…\n",
		"\n  and 82 more, 16 of them rebooting")
}

func TestPictureFitsAnyTerminal(t *testing.T) {
	s := resulttest.Patch(1000, 100)
	for _, size := range [][2]int{{80, 24}, {200, 60}, {30, 6}, {2, 2}} {
		lines := strings.Split(pictureAt(s, 5*time.Minute, frame{width: size[0], height: size[1], palette: true}), "\n")
		if len(lines) >= size[1] {
			t.Errorf("%v: %d lines", size, len(lines))
		}
		for _, line := range lines {
			if ansi.StringWidth(line) >= size[0] {
				t.Errorf("%v: %q", size, line)
			}
		}
	}
}

func TestControlCharactersNeverGetOut(t *testing.T) {
	s := resulttest.Attack()
	text := narrate(t, s, Options{Verbose: true, Stream: true})
	var b board
	for _, e := range s.Events {
		b.add(e)
		text += (&frame{width: 500, height: 24}).draw(&b)
	}
	if strings.ContainsFunc(text, words.Unsafe) || !strings.Contains(text, "owned") {
		t.Errorf("%q", text)
	}
}
