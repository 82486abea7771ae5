package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/output"
)

type eventsCommand struct {
	JID    string `arg:"" optional:"" name:"jid" complete:"jobs" help:"The job. Default: the last one or, with --follow, all that run now or later."`
	Follow bool   `short:"f" help:"Go on as events come, until the job ends."`
}

func (*eventsCommand) Help() string {
	return `Events have Salt's tags, and hold no pillar values.

Examples:

    plan events | grep /ret/
    plan events --follow --out json`
}

func (c *eventsCommand) Run(s *session) error {
	printer := output.EventPrinter{Out: s.Stdout}
	switch {
	case s.Out == output.JSON && c.Follow:
		printer.Format = output.EventJSONLines
	case s.Out == output.JSON:
		printer.Format = output.EventJSON
	case s.Out != "":
		return fmt.Errorf("events cannot be printed as %q; use --out json, or no --out", s.Out)
	}
	store, err := s.store()
	if err != nil {
		return err
	}
	ctx, cancel := s.untilInterrupt()
	defer cancel()
	if !c.Follow {
		return printEvents(ctx, store, c.JID, &printer)
	}
	if err := store.Follow(ctx, c.JID, printer.Print); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func printEvents(ctx context.Context, store journal.Store, jid string, printer *output.EventPrinter) error {
	jid, err := store.Resolve(jid)
	if err != nil {
		return err
	}
	for entry, err := range store.Entries(jid) {
		if err = errors.Join(err, ctx.Err()); err == nil {
			err = printer.Print(jid, entry)
		}
		if err != nil {
			return err
		}
	}
	return printer.Close()
}
