package cli

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/output/manpage"
	"github.com/sshplan/sshplan/internal/output/reference"
	"github.com/sshplan/sshplan/internal/result"
)

// generateCommand writes the pages that are made from declarations, for "make docs" and "make dist".
type generateCommand struct {
	What    string `arg:"" enum:"modules,man"`
	Dir     string `arg:""`
	Release string
	Date    string
}

// manSections are what the man page of plan says besides its commands and flags.
var manSections = []manpage.Section{
	{Title: "Exit status", Terms: []manpage.Term{
		{Name: "0", Meaning: "Every host succeeded."},
		{Name: strconv.Itoa(result.ExitFailed), Meaning: "Something failed. With --batch, the status of a job is the highest of its hosts' retcodes, as in Salt."},
		{Name: strconv.Itoa(result.ExitNoMatch), Meaning: "No host matched the target. With --detailed-exitcode it means instead that changes were made, or are pending."},
		{Name: strconv.Itoa(exitUsage), Meaning: "The command line cannot be read."},
		{Name: strconv.Itoa(result.ExitPaused), Meaning: "The job is paused, and 'plan resume' goes on with it."},
	}},
	{Title: "Files", Terms: []manpage.Term{
		{Name: projectFileName, Meaning: "The flags that a project always passes."},
		{Name: "~/.local/state/plan", Meaning: "The jobs."},
		{Name: "/usr/share/doc/sshplan/docs", Meaning: "The whole manual, where the Debian package puts it. 'plan doc' describes each state and function."},
	}},
}

func (c *generateCommand) Run(s *session, parsed *kong.Context) error {
	if c.What == "man" {
		return writePages(c.Dir, manpage.Pages(parsed.Model.Node, manpage.Options{Source: strings.TrimSpace("plan " + c.Release), Date: c.Date, More: manSections}))
	}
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
