package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/output/reference"
)

// generateCommand writes the pages that are made from declarations, for the Makefile.
type generateCommand struct {
	What string `arg:"" enum:"modules"`
	Dir  string `arg:""`
}

func (c *generateCommand) Run(s *session) error {
	if err := removeGenerated(c.Dir); err != nil {
		return err
	}
	return writePages(c.Dir, reference.Of(s.registry(), engine.Runners()).Pages())
}

// removeGenerated clears a folder of the reference's pages, as a module may have gone.
func removeGenerated(dir string) error {
	entries, _ := os.ReadDir(dir) // writing reports a folder that cannot be used
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if page, err := os.ReadFile(path); err == nil && strings.Contains(string(page), reference.Generated) {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
}

func writePages(dir string, pages map[string]string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for name, page := range pages {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(page), 0o666); err != nil {
			return err
		}
	}
	return nil
}
