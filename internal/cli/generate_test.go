package cli

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/sshplan/sshplan/internal/output/reference"
)

func readPages(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	pages := map[string]string{}
	for _, entry := range entries {
		page, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		pages[entry.Name()] = strings.ReplaceAll(string(page), "\r\n", "\n")
	}
	return pages
}

func TestReferenceIsFresh(t *testing.T) {
	dir := t.TempDir()
	run(t, "__generate", "modules", dir)
	fresh, committed := readPages(t, dir), readPages(t, "../../docs/reference/modules")
	both := maps.Clone(fresh)
	maps.Copy(both, committed)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if fresh[name] != committed[name] {
			t.Errorf("docs/reference/modules/%s is stale; run 'make docs'", name)
		}
	}
}

func TestGeneratingRemovesOnlyItsOwnPages(t *testing.T) {
	dir := t.TempDir()
	if err := writePages(dir, map[string]string{"gone.md": reference.Generated, "notes.md": "mine"}); err != nil {
		t.Fatal(err)
	}
	run(t, "__generate", "modules", dir)
	pages := readPages(t, dir)
	if pages["gone.md"] != "" || pages["notes.md"] != "mine" {
		t.Errorf("gone.md has %q, and notes.md %q", pages["gone.md"], pages["notes.md"])
	}
	delete(pages, "notes.md")
	for name := range pages {
		if name != "README.md" && !strings.Contains(pages["README.md"], "]("+name+")") {
			t.Errorf("the index lacks %s", name)
		}
	}
}

func TestManPagesHaveEveryCommandAndFlag(t *testing.T) {
	dir := t.TempDir()
	run(t, "__generate", "man", dir, "--release", "v1.2.3", "--date", "2027-01-02")
	pages, app := readPages(t, dir), kong.Must(new(commandLine)).Model.Node
	if commands := app.Leaves(true); len(pages) != len(commands)+1 {
		t.Errorf("%d pages for %d commands", len(pages), len(commands))
	}
	want := func(page, text string) {
		if !strings.Contains(pages[page], strings.ReplaceAll(text, "-", `\-`)) {
			t.Errorf("%s lacks %s", page, text)
		}
	}
	for _, flag := range app.Flags {
		want("plan.1", "--"+flag.Name)
	}
	for _, command := range app.Leaves(true) {
		page := "plan-" + command.Name + ".1"
		want("plan.1", "plan-"+command.Name+"(1)")
		want(page, ".SH \"EXAMPLES\"\n.nf\n")
		for _, flag := range command.Flags {
			if !flag.Hidden {
				want(page, "--"+flag.Name)
			}
		}
	}
	want("plan-exec.1", `plan exec \(aq*\(aq test.ping`)
	request := regexp.MustCompile(`^\.(TH|SH|SS|TP|PP|nh|ad|nf|fi)\b`)
	for name, page := range pages {
		for line := range strings.Lines(page) {
			if strings.ContainsAny(line[:1], ".' \n") && !request.MatchString(line) {
				t.Errorf("%s has a line that roff would misread: %q", name, line)
			}
		}
	}
}
