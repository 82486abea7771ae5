package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/output/words"
)

type jobsCommand struct {
	JID   string `arg:"" optional:"" name:"jid" complete:"jobs" help:"Print this job's results, and exit with its status."`
	Prune *age   `placeholder:"AGE" help:"Delete the jobs last written more than AGE ago, such as 30d or 12h; 0 deletes all. Running and paused jobs stay."`
}

func (*jobsCommand) Help() string {
	return `Examples:

    plan jobs
    plan jobs 20261225093436600547 --out json
    plan jobs --prune 30d`
}

func (c *jobsCommand) Run(s *session) error {
	store, err := s.store()
	switch {
	case err != nil:
		return err
	case c.Prune != nil && c.JID != "":
		return errors.New("--prune deletes jobs by their age, and takes no job ID")
	case c.Prune != nil:
		pruned, err := store.Prune(time.Now().Add(-time.Duration(*c.Prune)))
		fmt.Fprintf(s.Stderr, "Deleted %s.\n", words.Count(len(pruned), "job"))
		return err
	case c.JID != "":
		return s.printJob(store, c.JID)
	}
	jobs, err := store.List()
	if err != nil {
		return err
	}
	if len(jobs) == 0 {
		fmt.Fprintf(s.Stderr, "There are no jobs in %s.\n", store.Dir)
	}
	return output.PrintJobs(s.Stdout, jobs, s.outputOptions())
}

func (s *session) printJob(store journal.Store, jid string) error {
	jid, err := store.Resolve(jid)
	if err != nil {
		return err
	}
	running := store.Running(jid) // asked first, so that a job which ends meanwhile is not taken for dead
	report, err := store.Report(jid)
	if err != nil {
		return err
	}
	if err := output.Print(s.Stdout, report, s.outputOptions()); err != nil {
		return err
	}
	running = running && !report.Course().Finished
	output.Ending(s.Stderr, report, output.EndingOptions{StateDir: s.StateDir, Verbose: s.Verbose, NoColor: s.NoColor, Running: running, Exported: store.IsExported(jid)})
	if status := report.ExitStatus(); status != 0 {
		return exitStatus(status)
	}
	return nil
}

// age is a span such as "12h" or "30d". A bare number is refused, as it could mean days or seconds.
type age time.Duration

func (a *age) UnmarshalText(text []byte) error {
	if zero, err := time.ParseDuration(strings.Replace(string(text), "d", "h", 1)); err == nil && zero == 0 {
		return nil
	}
	span, err := rollout.ParseSpan(string(text))
	if *a = age(span); err != nil {
		return fmt.Errorf("%q is not an age such as 30d, 12h or 0", text)
	}
	return nil
}
