package shell

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var awkward = []string{
	"", " ", "plain", "'", "''", `\`, `\'`, `"`, "$HOME", "$(echo x)", "`echo x`", "a b", "a\nb", "\n", "\t", "*", "?", "[a]", "~", "~root",
	"#x", "a=b", "a;b", "a&b", "a|b", "<a", "{a,b}", "!", "-n", "%s", "é", "\xff\xfe", "\x01\x7f", "\r", "if",
}

// readBack has a real shell read the words, and returns what it made of them.
func readBack(t *testing.T, program []string, words []string) []string {
	t.Helper()
	sh := exec.Command(program[0], program[1:]...)
	sh.Stdin = strings.NewReader(`printf '%s\0' ` + Join(words...) + "\n")
	out, err := sh.Output()
	if err != nil {
		t.Fatalf("%s: %v", program, err)
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}

func TestShellsReadWordsBack(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no sh")
	}
	words := slices.Clone(awkward)
	pieces := rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(awkward), rapid.StringMatching(`[\x01-\x{17f}]{0,4}`)), 0, 5)
	for seed := range 2000 {
		words = append(words, strings.Join(pieces.Example(seed), ""))
	}
	for _, program := range [][]string{{"sh"}, {"dash"}, {"bash"}, {"busybox", "sh"}} {
		if _, err := exec.LookPath(program[0]); err != nil {
			continue
		}
		got := readBack(t, program, words)
		for i, word := range words {
			if i >= len(got) || got[i] != word {
				t.Fatalf("%s misreads %q, quoted as %s", program, word, Quote(word))
			}
		}
	}
}

func TestQuote(t *testing.T) {
	for word, want := range map[string]string{"/usr/bin/a-b_c.1": "/usr/bin/a-b_c.1", "": "''", "A=b": "'A=b'", "it's": `'it'\''s'`} {
		if got := Quote(word); got != want {
			t.Errorf("Quote(%q) = %s, want %s", word, got, want)
		}
	}
}

// FuzzQuote reads words back by POSIX's rules, so that a fault cannot run what the fuzzer made up.
func FuzzQuote(f *testing.F) {
	for _, word := range awkward {
		f.Add(word)
	}
	f.Fuzz(func(t *testing.T, word string) {
		quoted := Quote(word)
		var read []byte
		inQuotes := false
		for i := 0; i < len(quoted); i++ {
			switch c := quoted[i]; {
			case c == '\'':
				inQuotes = !inQuotes
			case inQuotes:
				read = append(read, c)
			case c == '\\' && i+1 < len(quoted) && quoted[i+1] != '\n':
				i++
				read = append(read, quoted[i])
			case strings.IndexByte("|&;<>()$`\\\" \t\n*?[#~=%{}!", c) >= 0:
				t.Fatalf("%s leaves %q unquoted", quoted, c)
			default:
				read = append(read, c)
			}
		}
		if inQuotes || quoted == "" || string(read) != word {
			t.Errorf("%q is quoted as %s", word, quoted)
		}
	})
}
