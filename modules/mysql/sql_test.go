package mysql

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sshplan/sshplan/internal/tests/seeded"
	"github.com/sshplan/sshplan/modules/internal/client"
)

var wholeLiteral = regexp.MustCompile(`^'((?:[^'\\\n\r]|''|\\[\\nr])*)'$`)

func checkQuoting(t interface{ Fatalf(string, ...any) }, text string) {
	match := wholeLiteral.FindStringSubmatch(literal(text))
	if match == nil || strings.NewReplacer("''", "'", `\\`, `\`, `\n`, "\n", `\r`, "\r").Replace(match[1]) != text {
		t.Fatalf("%q became the literal %s", text, literal(text))
	}
	if name := identifier(text); text != "" && (oneName.FindString(name+" TO `x`") != name || unquote(name) != text) {
		t.Fatalf("%q became the identifier %s", text, name)
	}
	if line := setting("password", text); text != "" && strings.Index(line, "\n") != len(line)-1 {
		t.Fatalf("%q became the lines %q", text, line)
	}
}

func awkward() *rapid.Generator[string] {
	return rapid.StringOfN(rapid.RuneFrom([]rune("'\"`\\n;,.() _é")), 1, 8, -1)
}

func TestQuotedTextStaysOneToken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkQuoting(t, awkward().Draw(t, "a")+"\r\n"+awkward().Draw(t, "b")) })
}

func FuzzQuoting(f *testing.F) {
	f.Add("it's \\' `so`")
	f.Fuzz(func(t *testing.T, text string) { checkQuoting(t, text) })
}

func TestAGrantReadsAsItWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := grant{target{awkward().Draw(t, "database") + " ON ", awkward().Draw(t, "table")}, []privilege{{"SELECT", awkward().Draw(t, "column")}, {name: "LOCK TABLES"}}}
		line := statementsOn("GRANT", want.privileges, " ON "+want.target.sql()+" TO `a WITH GRANT OPTION`@`%`")
		if got, err := parseGrants(line); err != nil || !reflect.DeepEqual(got, []grant{want}) {
			t.Fatalf("%s reads as %v, %v", line, got, err)
		}
	})
}

func FuzzPrivileges(f *testing.F) {
	f.Add("select (a, `b`), lock tables")
	f.Add("select on *.* to x; --")
	keywords := regexp.MustCompile(`^[A-Z0-9_ ]+$`)
	f.Fuzz(func(t *testing.T, text string) {
		privileges, _ := parsePrivileges(text)
		for _, p := range privileges {
			if !keywords.MatchString(p.name) || strings.Contains(" "+p.name+" ", " ON ") {
				t.Fatalf("%q gives the privilege %q", text, p.name)
			}
		}
		_, _ = parseGrants([]string{text})
		_, _ = parseTarget(text, false)
		parseXML(text)
	})
}

func TestWhatAGrantCovers(t *testing.T) {
	everything := strings.Join(staticPrivileges, ", ")
	for _, c := range [][3]string{
		{"ALL PRIVILEGES", "select (a)", "true"}, {"ALL PRIVILEGES", "grant option", "false"}, {"SELECT", "select (a)", "true"},
		{"SELECT (`a`)", "select", "false"}, {"SELECT", "usage", "true"}, {"SELECT, INSERT", "all", "false"},
		{"BINLOG MONITOR", "replication  client", "true"}, {everything, "all", "true"},
	} {
		held, _ := parsePrivileges(c[0])
		wanted, err := parsePrivileges(c[1])
		if err != nil || fmt.Sprint(covers(held, wanted[0])) != c[2] {
			t.Errorf("%q: %v", c, err)
		}
	}
}

func TestSaltedHashes(t *testing.T) {
	// MySQL 9.6 made this of the password "pencil".
	const stored = "244124303041241C684465697F2B4F2707724D64643D07172B7C3C62546C4441455236666E61416158374B344C6D4F6E614A75526B2F677A6D565A2F6568302E374773367A42"
	if !sha2Matches("pencil", stored) || sha2Matches("pen", stored) || sha2Matches("pencil", stored[:30]) || sha2Matches("", "") {
		t.Error("only pencil should match")
	}
}

func TestThePluginOfANewPassword(t *testing.T) {
	plain := userArgs{Password: "pencil"}
	for _, c := range []struct {
		args      userArgs
		row       client.Row
		hasNative bool
		want      string
	}{
		{plain, nil, true, nativePlugin},
		{plain, nil, false, sha2Plugin},
		{plain, client.Row{"plugin": nativePlugin}, false, sha2Plugin},
		{plain, client.Row{"plugin": sha2Plugin, "blank": "1"}, true, sha2Plugin},
		{plain, client.Row{"plugin": "ed25519"}, true, "ed25519"},
		{plain, client.Row{"plugin": "pam", "blank": "1"}, true, nativePlugin},
		{plain, client.Row{"plugin": "unix_socket"}, true, nativePlugin},
		{userArgs{Hash: nativeHash("pencil")}, client.Row{"plugin": "ed25519"}, true, nativePlugin},
		{userArgs{Hash: "ZIgUREUg5PVgQ6LskhXmO+eZLS0nC8be6HPjYWR4YJY"}, client.Row{"plugin": "ed25519"}, true, "ed25519"},
		{userArgs{Password: "pencil", Plugin: "parsec"}, client.Row{"plugin": "ed25519"}, true, "parsec"},
	} {
		if got := c.args.pluginFor(c.row, c.hasNative); got != c.want {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}
