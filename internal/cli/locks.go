package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/engine/lock"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/text/english"
	"github.com/sshplan/sshplan/internal/value"
)

type lockCommand struct {
	Target          string `arg:"" complete:"hosts" help:"The hosts."`
	Reason          string `required:"" placeholder:"TEXT" help:"Why. Whoever is refused reads it."`
	For             span   `default:"24h" placeholder:"TIME" help:"How long the lock holds, such as 8h or 3d."`
	SkipUnreachable bool   `help:"Lock the other hosts if some cannot be reached."`
}

func (*lockCommand) Help() string {
	return `It locks all the hosts, or none. Locking again renews your own lock.

Examples:

    plan lock 'db*' --reason 'restoring a backup' --for 8h`
}

func (c *lockCommand) Run(s *session) error {
	options := s.options(jobFlags{})
	options.Reason, options.SkipUnreachable = c.Reason, c.SkipUnreachable
	return s.workOnLocks("Locked %s.", func(ctx context.Context, e *engine.Engine) ([]engine.HostLocks, error) {
		return e.Lock(ctx, c.Target, time.Duration(c.For), options)
	})
}

type unlockCommand struct {
	Target string `arg:"" complete:"hosts" help:"The hosts."`
}

func (*unlockCommand) Help() string {
	return `It prints the locks that it has freed. A running job that so loses a lock starts no further host.

Examples:

    plan unlock 'db*'`
}

func (c *unlockCommand) Run(s *session) error {
	return s.workOnLocks("Unlocked %s.", func(ctx context.Context, e *engine.Engine) ([]engine.HostLocks, error) {
		return e.Unlock(ctx, c.Target, s.options(jobFlags{}))
	})
}

type locksCommand struct {
	Target string `arg:"" optional:"" default:"*" complete:"hosts" help:"The hosts. Default: all."`
}

func (*locksCommand) Help() string {
	return `Examples:

    plan locks
    plan locks 'web*' --out json`
}

func (c *locksCommand) Run(s *session) error {
	return s.workOnLocks("Found a lock on %s.", func(ctx context.Context, e *engine.Engine) ([]engine.HostLocks, error) {
		return e.Locks(ctx, c.Target, s.options(jobFlags{}))
	})
}

// workOnLocks prints the locks that some work returns. A host that could not be asked fails the command.
func (s *session) workOnLocks(summary string, work func(context.Context, *engine.Engine) ([]engine.HostLocks, error)) error {
	if err := s.outputOptions().Validate(); err != nil {
		return err
	}
	ctx, cancel := s.untilInterrupt()
	defer cancel()
	e, progress := s.newEngine()
	e.Store, _ = s.store() // it only tells apart the people who share a login
	hosts, err := work(ctx, e)
	progress.Close()
	if errors.Is(err, engine.ErrNoMatch) {
		complain(s.Stderr, err)
		return exitStatus(result.ExitNoMatch)
	} else if err != nil {
		return err
	}
	if s.Out != "" && s.Out != output.Highstate {
		err = output.PrintValue(s.Stdout, describeLocks(hosts), s.outputOptions())
	} else {
		err = printLockTable(s.Stdout, hosts)
	}
	locked := 0
	for _, h := range hosts {
		if locked += min(len(h.Locks), 1); h.Err != nil {
			fmt.Fprintln(s.Stderr, words.Line(h.Host+" could not be asked: "+h.Err.Error()))
			err = cmp.Or(err, error(exitStatus(result.ExitFailed)))
		}
	}
	fmt.Fprintf(s.Stderr, summary+"\n", english.Count(locked, "host"))
	return err
}

func jobOf(l lock.Lock) value.Value {
	if l.ByHand() {
		return nil
	}
	return l.Job
}

// describeLocks maps each locked host to its lock, and one that could not be asked to why.
func describeLocks(hosts []engine.HostLocks) *value.Map {
	all := value.NewMap()
	for _, h := range hosts {
		if h.Err != nil {
			all.Set(h.Host, value.MapOf("unreachable", h.Err.Error()))
		}
		for _, l := range h.Locks {
			all.Set(h.Host, value.MapOf("owner", l.Owner, "job", jobOf(l), "reason", l.Reason,
				"since", l.Since.Format(time.RFC3339), "expires", l.Expires.Format(time.RFC3339)))
		}
	}
	return all
}

func printLockTable(w io.Writer, hosts []engine.HostLocks) error {
	table, heading := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), "HOST\tOWNER\tJOB\tEXPIRES\tREASON\n"
	for _, h := range hosts {
		for _, l := range h.Locks {
			job, _ := jobOf(l).(string)
			fmt.Fprintf(table, "%s%s\t%s\t%s\t%s\t%s\n", heading, words.Line(h.Host), words.Line(l.Owner), cmp.Or(job, "by hand"),
				l.Expires.Local().Format("2006-01-02 15:04"), cmp.Or(words.Line(l.Reason), "-"))
			heading = ""
		}
	}
	return table.Flush()
}

// span is a length of time with its unit.
type span time.Duration

func (s *span) UnmarshalText(text []byte) error {
	length, err := rollout.ParseSpan(string(text))
	*s = span(length)
	return err
}
