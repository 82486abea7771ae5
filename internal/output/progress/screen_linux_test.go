package progress

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/result/resulttest"
)

func openTerminal(t *testing.T) (display, terminal *os.File) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK, 0)
	if err != nil {
		t.Skipf("no pseudo-terminal: %v", err)
	}
	display = os.NewFile(uintptr(fd), "ptmx")
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		err = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80})
	}
	if err == nil {
		terminal, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { display.Close(); terminal.Close() })
	return display, terminal
}

func TestLiveViewLeavesTheTerminalAlone(t *testing.T) {
	t.Setenv("TERM", "xterm-256color")
	t.Setenv("NO_COLOR", "1")
	display, terminal := openTerminal(t)
	var seen string
	await := func(text string) {
		t.Helper()
		_ = display.SetReadDeadline(time.Now().Add(time.Minute))
		for buf := make([]byte, 4096); !strings.Contains(seen, text); {
			n, err := display.Read(buf)
			if seen += string(buf[:n]); err != nil {
				t.Fatalf("waiting for %q: %v in %q", text, err, seen)
			}
		}
	}
	view := New(terminal, Options{})
	for _, e := range resulttest.Patch(5, 2).Events[:8] {
		view.Show(e)
	}
	await("running,")
	mode, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
	if usual := uint32(unix.ISIG | unix.ICANON); err != nil || mode.Lflag&usual != usual {
		t.Errorf("Ctrl-C would not be a signal: %+v, %v", mode, err)
	}
	view.Show(result.Event{Kind: result.Warned, Text: "stays"})
	view.Close()
	await("warning: stays")
	for what, pattern := range map[string]string{
		"a query":            `\x1b\[[?>=]?[0-9;]*(c|n|\$p|u)|\x1b\]`,
		"a colour":           `\x1b\[[0-9;]*3[0-7]m`,
		"a cursor shape":     `\x1b\[[0-9-]* q`,
		"a change of screen": `\x1b\[\?(1049|2004)h`,
	} {
		if found := regexp.MustCompile(pattern).FindString(seen); found != "" {
			t.Errorf("the terminal was sent %s: %q", what, found)
		}
	}
}
