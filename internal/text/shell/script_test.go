package shell_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sshplan/sshplan/internal/tests/shelltest"
	"github.com/sshplan/sshplan/internal/text/shell"
)

// meaning returns a script in a standard layout, without comments or the declaration of its variables.
func meaning(t *testing.T, script string) string {
	t.Helper()
	file, err := shelltest.Parse(script)
	if err != nil {
		t.Fatal(err)
	}
	file.Stmts = slices.DeleteFunc(file.Stmts, func(s *syntax.Stmt) bool {
		call, isCall := s.Cmd.(*syntax.CallExpr)
		return isCall && len(call.Args) > 1 && call.Args[0].Lit() == ":"
	})
	var text strings.Builder
	if err := syntax.NewPrinter(syntax.Minify(true)).Print(&text, file); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func load(source string) shell.Script {
	return shell.Load(fstest.MapFS{"sh/a.sh": {Data: []byte(source)}}, "a")
}

func TestLoadKeepsTheMeaningOfEveryScript(t *testing.T) {
	repository := os.DirFS("../../..")
	for _, pattern := range []string{"modules/*/sh/*.sh", "modules/internal/*/sh/*.sh", "internal/*/sh/*.sh", "internal/engine/*/sh/*.sh"} {
		names, err := fs.Glob(repository, pattern)
		if err != nil || len(names) == 0 {
			t.Fatalf("no script matches %s: %v", pattern, err)
		}
		for _, name := range names {
			t.Run(path.Base(name), func(t *testing.T) {
				source, err := fs.ReadFile(repository, name)
				if err != nil {
					t.Fatal(err)
				}
				if got, want := meaning(t, load(string(source)).String()), meaning(t, string(source)); got != want {
					t.Errorf("%s has indentation, a comment or an empty line inside a string or a here-document. It would be sent as\n%s", name, got)
				}
			})
		}
	}
}

func TestDamagedTextIsNoticed(t *testing.T) {
	for _, source := range []string{"cat <<E\n  a\nE\n", "cat <<E\n# a\nE\n", "echo 'a\n\nb'\n", "echo \"a \nb\"\n"} {
		if meaning(t, load(source).String()) == meaning(t, source) {
			t.Errorf("the check of scripts would pass %q", source)
		}
	}
}

func TestValuesStayData(t *testing.T) {
	script := load("# Why.\n: \"${a?}\" \"${b?}\"\n\nif true; then\n\tprintf '<%s>' \"$a\" \"$b\" \"$@\"; nothing\nfi\n")
	if want := "if true; then\nprintf '<%s>' \"$a\" \"$b\" \"$@\"; nothing\nfi\n"; script.String() != want {
		t.Errorf("got %q, want %q", script, want)
	}
	const awkward = "it's $(echo run)\n  # ~ *"
	text := shell.Args(awkward, "") + shell.Function("nothing", "") + script.With(shell.Vars{"a": awkward, "b": "~"})
	if out, err := exec.Command("sh", "-c", text).CombinedOutput(); err != nil || string(out) != "<"+awkward+"><~><"+awkward+"><>" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestAnUnexpectedVariablePanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the misspelt name was accepted")
		}
	}()
	load(`: "${file?}"`).With(shell.Vars{"fil": ""})
}
