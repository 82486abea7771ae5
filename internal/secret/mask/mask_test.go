package mask

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sshplan/sshplan/internal/tests/seeded"
	"github.com/sshplan/sshplan/internal/value"
)

func TestApply(t *testing.T) {
	pillar := value.MapOf("database", value.MapOf("password", "hunter22", "port", 5432, "pin", 12345678, "enabled", false),
		"users", value.NewList("root", "abcdef", "defghi"), "key", "-----BEGIN-----\r\n  c2VjcmV0\r\n}\r\n", "quoted", `it's "so"`)
	pillar.SetAt("octal", 342391, value.Origin{}, value.Origin{Spelling: "01234567"})
	pillar.Set("self", pillar)
	m := hiding("q7", 42, "", "uv\nwz").With(pillar)
	for text, want := range map[string]string{
		"password=hunter22;hunter22": "password=#;#",
		"root database 5432 False }": "root database 5432 False }",
		"12345678 01234567":          "# #",
		"xabcdefghix":                "x#x",
		"@@\n+  c2VjcmV0\n+}\n":      "@@\n+  #\n+}\n",
		`echo 'it'\''s "so"'`:        "echo '#'",
		`{"a": "it's \"so\""}`:       `{"a": "#"}`,
		"q7 is 42\n-uv\n-wz":         "# is #\n-#\n-#",
	} {
		if got := strings.ReplaceAll(m.Apply(text), Hidden, "#"); got != want {
			t.Errorf("Apply(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestLayersDoNotLeakIntoEachOther(t *testing.T) {
	shared := New("shared value")
	one, other := shared.With("only for one"), shared.With()
	const text = "shared value, only for one"
	if got := one.Apply(text); got != Hidden+", "+Hidden {
		t.Error(got)
	}
	if got := other.Apply(text); got != Hidden+", only for one" {
		t.Error(got)
	}
	if got := New().Apply(text); got != text {
		t.Error(got)
	}
}

func TestManySmallAdditionsMakeFewLayers(t *testing.T) {
	var m *Masker
	for i := range 1000 {
		m = m.With(fmt.Sprintf("<token %d>", i))
	}
	layers := 0
	for layer := m; layer != nil; layer = layer.parent {
		layers++
	}
	if got := m.Apply("<token 0> <token 999>"); layers > 10 || got != Hidden+" "+Hidden {
		t.Errorf("%d layers; %q", layers, got)
	}
}

func TestNoSecretIsLeft(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab]{1,9}`), 1, 4).Draw(t, "secrets")
		text := rapid.StringMatching(`[abc]{0,40}`).Draw(t, "text") + secrets[0]
		got := hiding(value.Strings(secrets)).Apply(text)
		for _, secret := range secrets {
			if strings.Contains(got, secret) {
				t.Fatalf("%q is left in %q", secret, got)
			}
		}
		if strings.Count(got, "c") != strings.Count(text, "c") {
			t.Fatalf("%q lost more than secrets: %q", text, got)
		}
	})
}

// BenchmarkHost builds a Masker for 100 values, and applies it to the texts of 30 states.
func BenchmarkHost(b *testing.B) {
	pillar := value.NewMap()
	for i := range 100 {
		pillar.Set(i, fmt.Sprintf("%d-is-a-value-of-some-length", i))
	}
	for b.Loop() {
		m := New(pillar)
		for range 30 * 8 {
			m.Apply("File /etc/app/12.conf is in the correct state")
		}
	}
}

func TestShortWordsAndCutSecrets(t *testing.T) {
	const long = "0123456789-a-token-that-a-message-cuts-short"
	m := hiding(long).WithWords("22", "true", "hunter22", "a b\nxy")
	for text, want := range map[string]string{
		"22 port=22, host:22.":              "# port=#, host:#.",
		"2222 x22 22_a 1.22 22.04 construe": "2222 x22 22_a 1.22 22.04 construe",
		`"a\n22" xhunter22x`:                `"a\n#" x#x`,
		"+xy xyz":                           "+# xyz",
		long[:40] + " is no name":           "# is no name",
		long[:12]:                           long[:12],
	} {
		if got := strings.ReplaceAll(m.Apply(text), Hidden, "#"); got != want {
			t.Errorf("Apply(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestChunksAreMaskedAsTheWholeIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := hiding(value.Strings(rapid.SliceOfN(rapid.StringMatching(`[ab]{1,9}`), 1, 4).Draw(t, "secrets")))
		chunks := rapid.SliceOfN(rapid.StringMatching(`[abc]{0,6}`), 1, 12).Draw(t, "chunks")
		var shown, held string
		for _, chunk := range chunks {
			held += chunk
			end := Settled(held, nil, m)
			shown, held = shown+m.Apply(held[:end]), held[end:]
			if strings.Contains(held, "c") {
				t.Fatalf("%q is held back", held)
			}
		}
		if got, want := shown+m.Apply(held), m.Apply(strings.Join(chunks, "")); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestASecretThatYAMLOrAShellMisreadsIsHidden(t *testing.T) {
	for secret, shown := range map[string]string{
		"*an-alias x": "an-alias", "&anchor the-rest": "the-rest", `tab\there`: "tab\there", "it''s mine": "it's mine", "wide   apart": "wide apart",
	} {
		if got := hiding(secret).Apply(shown); got != Hidden {
			t.Errorf("%q shows as %q", secret, got)
		}
	}
}

func hiding(secrets ...value.Value) *Masker { return (*Masker)(nil).WithSecrets(secrets...) }
