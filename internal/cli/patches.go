package cli

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/result"
)

type patchesCommand struct {
	Target    string `arg:"" optional:"" default:"*" complete:"hosts" help:"The hosts. Default: all."`
	Limit     string `placeholder:"TARGET" project:"" complete:"hosts" help:"Only hosts that match this too."`
	NoRefresh bool   `help:"Go by the package indexes as they are."`
}

func (*patchesCommand) Help() string {
	return `It refreshes the package indexes, and changes nothing else. Equal hosts share a row; -v names every host and package.

Examples:

    plan patches
    plan patches 'G@role:db' --out json`
}

func (c *patchesCommand) Run(s *session) error {
	request := engine.Request{
		Command: engine.CommandExec, Target: c.Target, Subject: "pkg.pending", Words: []string{fmt.Sprint("refresh=", !c.NoRefresh)},
		Options: s.options(jobFlags{rolloutFlags: rolloutFlags{Limit: c.Limit}}),
	}
	return s.followWith(output.PrintPatches, func(ctx context.Context, e *engine.Engine) (*result.Report, error) { return e.Start(ctx, request) })
}
