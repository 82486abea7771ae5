package logrotate

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/modules/internal/hostcmd"
)

func TestBrokenFilesAreNotEdited(t *testing.T) {
	for text, want := range map[string]string{
		"daily\n/a.log { weekly }\n":     "/conf:2: expected the names of logs",
		"/a.log {\npostrotate\n\t:\n}\n": "/conf:2: postrotate has no endscript",
		"/a.log {\ndaily\n":              "/conf: the block for /a.log has no closing brace",
	} {
		if _, err := parse(hostcmd.Config{Path: "/conf", Text: text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func FuzzSetInBlock(f *testing.F) {
	f.Add("size=1M\n/a.log\n'/b c.log'\n{\n\trotate = 1\n\tprerotate\n\trotate 2\n\tendscript\n\trotate 3\n}\n")
	f.Add("/other.log {\n}\n")
	f.Fuzz(func(t *testing.T, text string) {
		before, err := parse(hostcmd.Config{Text: text + "\n"})
		if err != nil {
			return
		}
		edited := config{before}.blockScope("/a.log").with("rotate", 9)
		after, err := parse(hostcmd.Config{Text: edited})
		if err != nil {
			t.Fatalf("%q became %q: %v", text, edited, err)
		}
		if got := (config{after}).blockScope("/a.log").get("rotate"); got != 9 {
			t.Errorf("%q became %q, in which rotate is %v", text, edited, got)
		}
	})
}
