package cli

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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
