package e2e

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/builtin"
	"github.com/sshplan/sshplan/modules"
)

// undoesField is that of a plantest.Lifecycle, which fails unless each state that it names has acted and been taken back.
var undoesField = regexp.MustCompile(`(?m)^[^/\n]*\bUndoes: +"([^"]*)"`)

// The lifecycles are in many packages, each a program of its own, so their source is read.
func TestEveryClaimOfUndoHasALifecycle(t *testing.T) {
	t.Parallel()
	covered, repository := map[string]bool{}, os.DirFS("../../..")
	for _, top := range []string{"modules", "internal/tests"} {
		err := fs.WalkDir(repository, top, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, "_test.go") {
				return err
			}
			source, err := fs.ReadFile(repository, path)
			for _, match := range undoesField.FindAllSubmatch(source, -1) {
				for name := range strings.FieldsSeq(string(match[1])) {
					covered[name] = true
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	registry := modules.NewRegistry()
	builtin.Register(registry)
	for _, name := range registry.StateNames() {
		declared, err := registry.State(name)
		if err != nil {
			t.Fatal(err)
		}
		if declared.Name == name && declared.Undo != "" && !covered[name] {
			t.Errorf("%s claims that it can be undone, but is in no Lifecycle's Undoes", name)
		}
	}
}
