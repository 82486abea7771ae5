package file

import (
	"testing"
	"time"

	"github.com/sshplan/sshplan/modules"
)

func TestTimesInNames(t *testing.T) {
	for _, c := range []struct{ format, name, want string }{
		{"db-2006-%Y%m%d.tar", "db-2006-20200131.tar", "2020-01-31 00:00:00"},
		{"%d%b%y_%H%M%S%%", "5MAR21_235901%", "2021-03-05 23:59:01"},
		{"%Y.%j%z", "2020.060+0100", "2020-02-28 23:00:00"},
		{"%Y%m%d.tar", "20200230.tar", ""},
		{"%Y%m%d.tar", "20200131xtar", ""},
		{"%Y%m%d.tar", "20200131.tar.part", ""},
	} {
		var format timeFormat
		if err := format.DecodeArg(c.format, modules.Origin{}); err != nil {
			t.Fatal(err)
		}
		got := ""
		if parsed, matches := format.parse(c.name); matches {
			got = parsed.UTC().Format(time.DateTime)
		}
		if got != c.want {
			t.Errorf("%s reads %s as %q, want %q", c.format, c.name, got, c.want)
		}
	}
}

func TestSizesWithUnits(t *testing.T) {
	for text, want := range map[string]byteSize{"12": 12, "1k": 1024, "1.5 MiB": 3 << 19, "2GB": 2e9} {
		var got byteSize
		if err := got.DecodeArg(text, modules.Origin{}); err != nil || got != want {
			t.Errorf("%s is %d bytes (%v), want %d", text, got, err, want)
		}
	}
}
