package cli

import (
	"context"
	"errors"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/result"
)

type undoCommand struct {
	JID    string `arg:"" optional:"" name:"jid" complete:"jobs" help:"The job, which must have been undoable. Default: the last one that changed hosts."`
	Force  bool   `xor:"how" help:"Also put back what has changed since the job."`
	Forget bool   `xor:"how" help:"Put nothing back, and remove what the hosts keep for the job."`

	Test            bool     `group:"Rollout" help:"Only say what would be put back, what would be refused, and what cannot be taken back."`
	Limit           string   `placeholder:"TARGET" group:"Rollout" complete:"hosts" help:"Only those of the job's hosts that match this."`
	Batch           string   `short:"b" aliases:"batch-size" placeholder:"SIZE" group:"Rollout" help:"At most N or N% of the hosts at a time, or a ramp such as '1,pause,50%'. Implies --max-fail 0."`
	BatchWait       seconds  `placeholder:"SECONDS" group:"Rollout" help:"Keep a freed slot empty this long."`
	MaxFail         string   `placeholder:"N|N%" group:"Rollout" help:"Start no new host once more than this many have failed."`
	SkipUnreachable bool     `group:"Rollout" help:"Go on without hosts that cannot be reached. They are still reported as failures."`
	Parallel        int      `placeholder:"N" group:"Rollout" help:"At most this many hosts at once, batch or not. Default: 256."`
	AtMost          []string `sep:"none" placeholder:"GRAIN=N" group:"Rollout" help:"No more than N or N% of the hosts with one value of the grain are at work or down. Repeatable."`
	controlFlags
}

func (*undoCommand) Help() string {
	return `Each host gets its changes taken back, newest first, and then the restarts that they had caused.
What has changed since is refused, and what cannot be taken back is listed. The hosts are reached as the job reached them.

Examples:

    plan undo --test
    plan undo 20261225093436600547 --batch 25%
    plan undo --limit web3 --force
    plan undo --forget 20261225093436600547`
}

func (c *undoCommand) Run(s *session) error {
	if c.Forget && c.JID == "" {
		complain(s.Stderr, errors.New("--forget needs a job's ID, as it cannot be taken back; 'plan jobs' lists them"))
		return exitStatus(exitUsage)
	}
	options := s.options(jobFlags{rolloutFlags: rolloutFlags{
		Test: c.Test, Limit: c.Limit, Batch: c.Batch, BatchWait: c.BatchWait, MaxFail: c.MaxFail,
		SkipUnreachable: c.SkipUnreachable, Parallel: c.Parallel, AtMost: c.AtMost, controlFlags: c.controlFlags,
	}})
	return s.follow(func(ctx context.Context, e *engine.Engine) (*result.Report, error) {
		return e.Undo(ctx, engine.UndoOptions{JID: c.JID, Force: c.Force, Forget: c.Forget, Options: options})
	})
}
