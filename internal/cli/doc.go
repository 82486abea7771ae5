package cli

import (
	"fmt"
	"io"

	"github.com/alecthomas/kong"

	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/output/words"
)

type docCommand struct {
	Name string `arg:"" optional:"" complete:"topics" help:"A function, state, step or runner; a module; a glob; 'requisites' or 'guards'. Default: a list of all."`
}

func (*docCommand) Help() string {
	return `It knows the Python in the roots too. -v describes a whole module in full. --out also takes markdown.

Examples:

    plan doc
    plan doc pkg
    plan doc file.managed
    plan doc '*.reboot*' --out json`
}

func (c *docCommand) Run(s *session, parsed *kong.Context) (err error) {
	warn := func(message string) { fmt.Fprintln(s.Stderr, "plan: "+words.Clean(message)) }
	entries := referenceOf(s.treeCode(parsed.Model.Node, s.Root, s.Project, warn))
	if c.Name != "" {
		if entries, err = entries.Find(c.Name); err != nil {
			return err
		}
	}
	var text string
	switch {
	case s.Out == "markdown":
		text = entries.Markdown()
	case s.Out != "":
		return output.PrintValue(s.Stdout, entries.Data(), s.outputOptions())
	case s.Verbose || entries.IsOneName():
		text = entries.Text()
	case c.Name != "":
		text = entries.Summary()
	default:
		text = entries.Index()
	}
	_, err = io.WriteString(s.Stdout, words.Clean(text)) // docstrings are users' text
	return err
}
