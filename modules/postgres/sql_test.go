package postgres

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sshplan/sshplan/internal/tests/seeded"
)

// readQuoted reads one token as PostgreSQL's manual says, in "Lexical Structure", and returns what follows it.
func readQuoted(sql string) (text, rest string) {
	sql, escapes := strings.CutPrefix(sql, "E")
	var read strings.Builder
	for quote, i := sql[0], 1; i < len(sql); i++ {
		switch c := sql[i]; {
		case escapes && c == '\\' && i+1 < len(sql):
			i++
			read.WriteString(strings.NewReplacer("n", "\n", "r", "\r").Replace(sql[i : i+1]))
		case c != quote:
			read.WriteByte(c)
		case i+1 < len(sql) && sql[i+1] == quote:
			read.WriteByte(c)
			i++
		default:
			return read.String(), sql[i+1:]
		}
	}
	return read.String(), "no closing quote"
}

func checkQuoting(t interface{ Fatalf(string, ...any) }, text string) {
	for _, quoted := range []string{literal(text), identifier(text)} {
		if got, rest := readQuoted(quoted + " TO x"); got != text || rest != " TO x" {
			t.Fatalf("%q became %s, which reads as %q and then %q", text, quoted, got, rest)
		}
	}
}

func TestQuotedTextStaysOneToken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkQuoting(t, rapid.StringOf(rapid.RuneFrom([]rune("'\"\\\n\rnrE;:$-é "))).Draw(t, "text"))
	})
}

func FuzzQuoting(f *testing.F) {
	f.Add(`it's \' "so"`)
	f.Fuzz(func(t *testing.T, text string) { checkQuoting(t, text) })
}

func TestPasswords(t *testing.T) {
	// The password "pencil", with the salt of RFC 7677's example.
	const scram = "SCRAM-SHA-256$4096:W22ZaJ0SNY7soEsUEjb6gQ==$WG5d8oPm3OtcPnkdi4Uo7BkeZkBFzpcXkuLmtbsT4qY=:wfPLwcE6nTWhTAmQ7tl2KeoiWGPlZqQxSrmfPwDl2dU="
	md5 := md5Hash("app", "pencil")
	for _, c := range []struct {
		method           method
		password, stored string
		want             bool
	}{
		{"", "pencil", scram, true}, {"", "pencil", md5, true}, {"", "pen", scram, false}, {"", "pencil", "", false},
		{scramMethod, "pen\u00adcil", scram, true}, {scramMethod, "pencil", md5, false}, {md5Method, "pencil", scram, false},
		{md5Method, scram, scram, true}, {"", md5, md5, true}, {"", "md5 is my password", md5Method.hash("app", "md5 is my password"), true},
		{"", "pencil", scramMethod.hash("app", "pencil"), true},
	} {
		if got := c.method.matches("app", c.password, c.stored); got != c.want {
			t.Errorf("%+v gives %v", c, got)
		}
	}
}

func TestPrivilegesAreOnlyKeywords(t *testing.T) {
	for _, g := range []grantArgs{
		{Type: "table", Privileges: []string{"SELECT ON x TO public; --"}}, {Type: "schema", Privileges: []string{"SELECT"}},
		{Type: "table"}, {Type: "group", Privileges: []string{"ALL"}}, {Type: "table x", Privileges: []string{"ALL"}},
	} {
		if g.Role = "app"; g.Validate() == nil {
			t.Errorf("%+v is accepted", g)
		}
	}
}
