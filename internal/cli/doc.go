package cli

import (
	"io"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/output/reference"
)

type docCommand struct {
	Name string `arg:"" optional:"" complete:"topics" help:"A function, state, step or runner; a module; a glob; 'requisites' or 'guards'. Default: a list of all."`
}

func (*docCommand) Help() string {
	return `-v describes a whole module in full. --out also takes markdown.

Examples:

    plan doc
    plan doc pkg
    plan doc file.managed
    plan doc '*.reboot*' --out json`
}

func builtinReference() reference.Entries {
	return reference.Of(engine.NewRegistry(), engine.Runners())
}

func (c *docCommand) Run(s *session) (err error) {
	entries := builtinReference()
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
	_, err = io.WriteString(s.Stdout, text)
	return err
}
