package slot_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/lang/slot"
	"github.com/sshplan/sshplan/internal/value"
)

func TestParse(t *testing.T) {
	for call, want := range map[string]string{
		`test.ping()`:                             `test.ping [] {} | | `,
		`user.info(ops).home ~ /bin`:              `user.info ['ops'] {} | home| /bin`,
		`grains.get(a:b, default = 3)`:            `grains.get ['a:b'] {'default': '3'} | | `,
		`cmd.run('echo a, b) ~ "c"', cwd="/x y")`: `cmd.run ['echo a, b) ~ "c"'] {'cwd': '/x y'} | | `,
		`test.arg([1, f(2)], '', x='it\'s\n')`:    `test.arg ['[1,f(2)]', ''] {'x': "it's\\n"} | | `,
		`test.arg(a=b=c).kwargs.a~x ~ y`:          `test.arg [] {'a': 'b=c'} | kwargs.a| x ~ y`,
		`test.ping`:                               "looks like",
		`test.ping()home`:                         "looks like",
		`test.echo('a)`:                           "not closed",
	} {
		s, err := slot.Parse("__slot__:salt:" + call)
		got := fmt.Sprintf("%s %s %s | %s| %s", s.Function, value.Repr(s.Positional), value.Repr(s.Named), s.Path, s.Suffix)
		if (err == nil && got != want) || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %s, %v; want %s", call, got, err, want)
		}
	}
}

func FuzzAQuotedArgumentStaysAsItIs(f *testing.F) {
	for _, seed := range []string{"", `a "b" \ c`, "),(=~", "é\n'"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = string([]rune(text))
		s, err := slot.Parse(`__slot__:salt:test.echo("` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `")`)
		if err != nil || s.Positional.Len() != 1 || s.Positional.Items[0] != text {
			t.Errorf("%q became %s, %v", text, value.Repr(s.Positional), err)
		}
	})
}
