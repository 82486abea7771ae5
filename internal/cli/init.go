package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/localpath"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/starter"
	"github.com/sshplan/sshplan/internal/text/shell"
)

type initCommand struct {
	Dir string `arg:"" optional:"" default:"." help:"The folder, which is made if it is missing. Default: this one."`
}

func (*initCommand) Help() string {
	return `It overwrites nothing. With -i the project uses that inventory, and with --ssh-config that configuration.

Examples:

    plan init
    plan init fleet -i web1,web2,db1`
}

const firstCommands = `  plan exec '*' test.ping      # can the hosts be reached?
  plan run site.yaml --test    # what would change?
  plan run site.yaml           # upgrade, and reboot where that is needed
  sh ci/drift.sh               # has anything drifted since?
`

func (c *initCommand) Run(s *session) error {
	options := starter.Options{SSHConfig: c.fromProject(s.SSHConfig)}
	for _, source := range s.Inventory {
		// On the command line one bare name is a host, and in a project file it is a file.
		if _, err := os.Stat(source); err != nil && source != "vagrant" && !strings.ContainsAny(source, ",@:") {
			return fmt.Errorf("there is no inventory %s; for one host, write -i %[1]s,", source)
		}
		options.Inventory = append(options.Inventory, c.fromProject(source))
	}
	names, err := starter.Write(c.Dir, options)
	if err != nil {
		return err
	}
	text := "Wrote " + strings.Join(names, ", ") + ".\n"
	text = strings.Join(words.Wrap(text, 80, 80), "\n") + "\n\nNext"
	if slices.Contains(names, starter.InventoryFile) {
		text += ", put your hosts in " + filepath.Join(c.Dir, starter.InventoryFile) + ". Then"
	}
	if text += ":\n"; filepath.Clean(c.Dir) != "." {
		text += "  " + shell.Join("cd", c.Dir) + "\n"
	}
	_, err = io.WriteString(s.Stdout, words.Clean(text+firstCommands))
	return err
}

// fromProject returns a file's path as the project file must give it. What is no file, such as a list of hosts, stays as it is.
func (c *initCommand) fromProject(source string) string {
	if _, err := os.Stat(source); err != nil {
		return source
	}
	full, err := filepath.Abs(source)
	dir, dirErr := filepath.Abs(c.Dir)
	if relative, inside := localpath.Relative(dir, full); inside && err == nil && dirErr == nil {
		return filepath.ToSlash(relative)
	}
	return cmp.Or(full, source)
}
