package cli

import (
	"errors"

	"github.com/sshplan/sshplan/internal/output/page"
)

type reportCommand struct {
	JID string `arg:"" optional:"" name:"jid" complete:"jobs" help:"The job. Default: the last one."`
}

func (*reportCommand) Help() string {
	return `The page has a timeline of the hosts, package changes and diffs. It needs no network, and holds no pillar values.

Examples:

    plan report > report.html`
}

func (c *reportCommand) Run(s *session) error {
	if isTerminal(s.Stdout) {
		return errors.New("the report is an HTML page, so send it to a file: plan report > report.html")
	}
	store, err := s.store()
	if err != nil {
		return err
	}
	jid, err := store.Resolve(c.JID)
	if err != nil {
		return err
	}
	return page.Write(s.Stdout, store.Entries(jid), store.Running(jid))
}
