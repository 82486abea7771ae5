package inventory

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sshplan/sshplan/internal/tests/seeded"
	"github.com/sshplan/sshplan/internal/value"
)

const targetRoster = `
web1:
  groups: web
  grains:
    role: App
    tags: [blue, {owner: ann}]
    disks: {sda: {size: 20}, sdb: {size: 40}}
    url: http://a:80
    spare: true
    release: 1.10
    ipv4: [127.0.0.1, 10.1.0.5]
    ipv6: ['fe80::1']
  pillar: {app: {tier: gold}, glob: 'g*'}
web2:
  groups: [web]
  grains: {role: app server, tags: [green], disks: {}, ipv4: [10.2.0.5]}
  pillar: {app: {tier: tin}, glob: go}
db1:
  grains: {role: db, ports: {80: open}}
010:
nodegroups:
  either: web1 or db1
  names: [db1, 010]
  commas: db1,web2
  regex: 'web\d'
  nested: N@either and not N@web
  words: [N@web, or, '010']
  globs: [db*, web2]
  nobody:
`

func matching(t testing.TB, inv *Inventory, expression value.Value, tgtType string) (ids []string) {
	t.Helper()
	target, err := inv.ParseTarget(expression, tgtType)
	if err != nil {
		t.Fatal(err)
	}
	for _, h := range inv.Hosts() {
		matched, err := target.Match(t.Context(), h, Facts{})
		if err != nil {
			t.Fatal(err)
		}
		if matched {
			ids = append(ids, h.ID())
		}
	}
	return ids
}

func targetInventory(t testing.TB) *Inventory {
	inFolder(t, files{"roster": targetRoster})
	return load(t)
}

func TestTargets(t *testing.T) {
	inv := targetInventory(t)
	for _, c := range []struct {
		tgtType    string
		expression value.Value
		want       string
	}{
		{"glob", "*", "010 db1 web1 web2"}, {"glob", "web[!1]", "web2"}, {"glob", "WEB1", ""}, {"glob", "web1 or db1", ""},
		{"list", "web1, db1,web", "db1 web1"}, {"list", value.NewList("web2", "010"), "010 web2"}, {"list", "web*", ""},
		{"pcre", "web", "web1 web2"}, {"pcre", "eb", ""}, {"pcre", `(?!web).*1$`, "db1"},
		{"grain", "role:app", "web1"}, {"grain", "role:app s*", "web2"}, {"grain", "Role:app", ""},
		{"grain_pcre", "role:(db|APP)$", "db1 web1"}, {"grain_pcre", "role:(?:d|x)b", "db1"},
		{"pillar", "app:tier:gold", "web1"}, {"pillar", "glob:g*", "web1 web2"}, {"pillar_exact", "glob:g*", "web1"},
		{"pillar_pcre", "app:tier:t", "web2"},
		{"ipcidr", "10.1.0.5", "web1"}, {"ipcidr", "10.0.0.0/8", "web1 web2"}, {"ipcidr", "10.2.0.0/255.255.0.0", "web2"}, {"ipcidr", "fe80::/10", "web1"},
		{"nodegroup", "web", "web1 web2"},
		{"", "G@tags:blue", "web1"}, {"", "G@tags:0:green", "web2"}, {"", "G@tags:owner:ann", "web1"}, {"", "G@tags:owner", "web1"},
		{"", "G@disks:sda", "web1"}, {"", "G@disks:sd*", ""}, {"", "G@disks:*", "web1"}, {"", "G@disks:*:size:40", "web1"}, {"", "G@*:db", "db1"},
		{"", "G@ports:80:open", "db1"}, {"", "G@url:http://a:80", "web1"}, {"", "G|@disks|sdb|size|4?", "web1"}, {"", "G|@*|db", "db1"},
		{"", "G@spare:True", "web1"}, {"", "G@release:1.10", "web1"}, {"", "G@id:web*", "web1 web2"},
		{"", "db1 or web* and I@app:tier:tin", "db1 web2"}, {"", "( db1 or web* ) and J@app:tier:t.n", "web2"},
		{"", "not web* and not db1", "010"}, {"", "web* not S@10.1.0.0/16", "web2"}, {"", "not ( E@web(1|2) or L@010 )", "db1"},
		{"", "N@names", "010 db1"}, {"", "N@commas", "db1 web2"}, {"", "N@regex", "web1 web2"}, {"", "N@nested", "db1"},
		{"", "N@words", "010 web1 web2"}, {"", "N@globs", "db1 web2"}, {"", "N@nobody", ""}, {"", "not N@either", "010 web2"},
		{"", "N@all and not N@web", "010 db1"},
		{"compound", value.NewList("G@role:app server", "or", "db1"), "db1 web2"}, {"", value.NewList("web1", "db*"), "db1 web1"},
	} {
		if got := strings.Join(matching(t, inv, c.expression, c.tgtType), " "); got != c.want {
			t.Errorf("%s %s matches %q, want %q", c.tgtType, value.Repr(c.expression), got, c.want)
		}
	}
	target, err := inv.ParseTarget("L@web9,web1,db0,web9", "")
	if err != nil || !slices.Equal(target.Missing(), []string{"db0", "web9"}) {
		t.Errorf("missing %q, %v", target.Missing(), err)
	}
}

func TestMalformedTargets(t *testing.T) {
	inv := targetInventory(t)
	for expression, want := range map[value.Value]string{
		" ": "it is empty", "web1 web2": "'and' or 'or' is missing before 'web2'", "web1 and": "ends where", "or web1": "missing before 'or'",
		"( web1": "not closed", "web1 )": "has no '('", "(web1 or web2)": "need spaces", "( )": "missing before ')'",
		"G@role": "key:value", "G@": "must follow", "E@(": "not a regular expression", "P@a:(": "not a regular expression",
		"S@10.0.0.1/8": "did you mean '10.0.0.0/8'", "S@x": "neither an IP address", "R@x": "not supported",
		"not N@wbe": "no group 'wbe'; did you mean 'web'?", 1.1: "put quotes around",
		strings.Repeat("( ", 5000): "nests more than", "G@" + strings.Repeat("*:", 99): "delimiters",
	} {
		if _, err := inv.ParseTarget(expression, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40v: got %v, want %s", expression, err, want)
		}
	}
	if _, err := (*Inventory)(nil).ParseTarget("a:b", "grains"); err == nil || !strings.Contains(err.Error(), "did you mean 'grain'?") {
		t.Errorf("got %v", err)
	}
}

func TestLiveFactsAreAskedOnlyIfTheyMatter(t *testing.T) {
	inv := targetInventory(t)
	for expression, want := range map[string]string{
		"G@role:app":                      "true",
		"G@role:db":                       "false",
		"G@id:web1 and S@10.1.0.5":        "true",
		"G@os:Debian and db*":             "false",
		"G@os:Debian or I@a:b or web*":    "true",
		"G@os:Debian and G@role:app":      "grains true",
		"not G@os:Debian or G@kernel:BSD": "grains false",
		"G@os:Debian and G@role:live":     "false",
		"G@*:live":                        "grains false",
		"G@os:Debian or I@app:tier:live":  "pillar true",
		"I@glob:g* and G@os:Debian":       "pillar grains true",
	} {
		var story []string
		fact := func(name string, data *value.Map) func(context.Context) (*value.Map, error) {
			return func(context.Context) (*value.Map, error) {
				story = append(story, name)
				return data, nil
			}
		}
		target, err := inv.ParseTarget(expression, "")
		if err != nil {
			t.Fatal(err)
		}
		matched, err := target.Match(t.Context(), inv.Host("web1"), Facts{
			Grains: fact("grains", value.MapOf("os", "Debian", "role", "live")),
			Pillar: fact("pillar", value.MapOf("app", value.MapOf("tier", "live"))),
		})
		if got := strings.Join(append(story, fmt.Sprint(matched)), " "); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", expression, got, err, want)
		}
	}
}

// A random expression gives the answer of plain boolean logic, and if the host
// cannot be asked, either that same answer or the error.
func TestCompoundLogic(t *testing.T) {
	inv := targetInventory(t)
	terms := map[string]bool{"web1": true, "db1": false, "L@db1,web1": true, "G@role:db": false, "G@os:Debian": true, "G@os:Arch": false}
	names := []string{"web1", "db1", "L@db1,web1", "G@role:db", "G@os:Debian", "G@os:Arch"}
	var draw func(t *rapid.T, depth int) (string, bool)
	draw = func(t *rapid.T, depth int) (string, bool) {
		form := rapid.IntRange(0, min(depth, 1)*3).Draw(t, "form")
		if form == 0 {
			name := rapid.SampledFrom(names).Draw(t, "term")
			return name, terms[name]
		}
		a, x := draw(t, depth-1)
		b, y := draw(t, depth-1)
		c, z := draw(t, depth-1)
		return fmt.Sprintf([]string{"( %s or %s and %s )", "( not %s and %s or %s )", "( %s or %s not %s )"}[form-1], a, b, c),
			[]bool{x || (y && z), (!x && y) || z, x || (y && !z)}[form-1]
	}
	down := errors.New("down")
	rapid.Check(t, func(rt *rapid.T) {
		expression, want := draw(rt, 3)
		target, err := inv.ParseTarget(expression, "")
		if err != nil {
			rt.Fatal(err)
		}
		for _, failure := range []error{nil, down} {
			got, err := target.Match(t.Context(), inv.Host("web1"), Facts{Grains: func(context.Context) (*value.Map, error) {
				return value.MapOf("os", "Debian"), failure
			}})
			if (err == nil && got != want) || (err != nil && !errors.Is(err, failure)) {
				rt.Fatalf("%s: got %v, %v", expression, got, err)
			}
		}
	})
	target, _ := inv.ParseTarget("not G@os:Arch", "")
	if _, err := target.Match(t.Context(), inv.Host("web1"), Facts{Grains: func(context.Context) (*value.Map, error) { return nil, down }}); !errors.Is(err, down) {
		t.Errorf("a host that cannot be asked gives %v", err)
	}
}

func FuzzTarget(f *testing.F) {
	for _, seed := range []string{"web* and not ( G@disks:*:size:4? or N@nested )", `P|@tags|b.*`, "S@10.0.0.0/8 or L@a,b", `E@web\d not J@app:tier:g`} {
		f.Add(seed)
	}
	// Not in a working folder of its own, which the fuzzer's workers could not be started from.
	roster := filepath.Join(f.TempDir(), "roster")
	if err := os.WriteFile(roster, []byte(targetRoster), 0o600); err != nil {
		f.Fatal(err)
	}
	inv := load(f, roster)
	f.Fuzz(func(t *testing.T, expression string) {
		plain, err := inv.ParseTarget(expression, "")
		if err != nil {
			return
		}
		negated, err := inv.ParseTarget("not ( "+expression+" )", "")
		if err != nil {
			if !strings.Contains(err.Error(), "more than") {
				t.Fatal(err)
			}
			return
		}
		for _, h := range inv.Hosts() {
			a, errA := plain.Match(t.Context(), h, Facts{})
			b, errB := negated.Match(t.Context(), h, Facts{})
			if errA == nil && errB == nil && a == b {
				t.Errorf("%s matches both the target and its negation, or neither", h.ID())
			}
		}
	})
}
