//go:build unix

package e2e

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/cli"
)

func TestManualLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, linked := readManual(t), map[string]bool{"README.md": true}
	for _, p := range pages {
		for _, link := range p.links {
			if strings.HasPrefix(link, "https://") {
				continue
			}
			target := p.path
			file, anchor, _ := strings.Cut(link, "#")
			if file != "" {
				target = path.Join(path.Dir(p.path), file)
				linked[target] = true
			}
			if _, err := fs.Stat(checkout, target); err != nil || (anchor != "" && !pages[target].anchors[anchor]) {
				t.Errorf("%s: %s leads nowhere", p.path, link)
			}
		}
	}
	for name := range pages {
		if !linked[name] {
			t.Errorf("no page links to %s", name)
		}
	}
}

var pageInCode = regexp.MustCompile(`\bdocs/[\w/-]+\.md\b`)

func TestManualPagesThatTheCodeNamesExist(t *testing.T) {
	t.Parallel()
	pages := readManual(t)
	err := fs.WalkDir(checkout, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "bin", "dist", "docs", "testdata"}, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular() && !strings.HasSuffix(name, "_test.go"):
			for _, named := range pageInCode.FindAllString(readInCheckout(t, name), -1) {
				if _, exists := pages[named]; !exists {
					t.Errorf("%s names %s, which does not exist", name, named)
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

var (
	commandInText = regexp.MustCompile(`^plan ([a-z]+)\b`)
	flagInText    = regexp.MustCompile(`[ \[](--[a-z][a-z-]*)`)
)

// Running text has commands with placeholders, which cannot be run.
func TestManualNamesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	t.Parallel()
	helps := map[string]string{}
	for _, p := range readManual(t) {
		for _, span := range p.spans {
			command := commandInText.FindStringSubmatch(span)
			if command == nil {
				continue
			}
			if helps[command[1]] == "" {
				var help strings.Builder
				cli.Main(t.Context(), cli.Process{Args: []string{command[1], "--help"}, Stdout: &help, Stderr: &help})
				helps[command[1]] = help.String()
			}
			if !strings.HasPrefix(helps[command[1]], "Usage: "+command[0]+" ") {
				t.Errorf("%s: %q is no command", p.path, span)
			}
			for _, flag := range flagInText.FindAllStringSubmatch(span, -1) {
				if !regexp.MustCompile(flag[1] + `[ =\n]`).MatchString(helps[command[1]]) {
					t.Errorf("%s: %s has no %s", p.path, command[0], flag[1])
				}
			}
		}
	}
}
