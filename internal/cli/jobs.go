package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/text/english"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/text/hostrange"
)

type jobsCommand struct {
	JID     string           `arg:"" optional:"" name:"jid" complete:"jobs" help:"Print this job's results, and exit with its status. 'last' is the newest job."`
	Status  []journal.Status `placeholder:"STATUS" enum:"running,succeeded,failed,stopped,paused,exported,died,unreadable" help:"Only the jobs with one of these: ${enum}."`
	Command []string         `placeholder:"COMMAND" help:"Only the jobs of these commands, such as apply, or whose line matches, such as 'run site*'."`
	Host    []string         `sep:"none" placeholder:"HOSTS" complete:"hosts" help:"Only the jobs that targeted these hosts (names, globs or ranges), with what changed there and when."`
	Since   *age             `placeholder:"AGE" help:"Only the jobs last written at most AGE ago, such as 7d or 12h."`
	Before  *age             `placeholder:"AGE" help:"Only the jobs last written more than AGE ago."`
	Prune   *age             `placeholder:"AGE" help:"Delete the jobs last written more than AGE ago, such as 30d or 12h; 0 deletes all. Running and paused jobs stay."`
}

func (*jobsCommand) Help() string {
	return `Examples:

    plan jobs
    plan jobs 20261225093436600547 --out json
    plan jobs last --out markdown
    plan jobs --status failed,paused --since 7d
    plan jobs --host web7
    plan jobs --prune 30d`
}

func (c *jobsCommand) Run(s *session) error {
	store, err := s.store()
	isFiltered := len(c.Status)+len(c.Command) > 0 || c.Since != nil || c.Before != nil
	switch {
	case err != nil:
		return err
	case c.Prune != nil && (c.JID != "" || isFiltered || len(c.Host) > 0):
		return errors.New("--prune deletes jobs by their age, and takes no job ID or filter")
	case c.Prune != nil:
		pruned, err := store.Prune(time.Now().Add(-time.Duration(*c.Prune)))
		fmt.Fprintf(s.Stderr, "Deleted %s.\n", english.Count(len(pruned), "job"))
		return err
	case c.JID != "" && isFiltered:
		return errors.New("--status, --command, --since and --before pick from the list of jobs, and take no job ID")
	case c.JID == "":
		return c.list(s, store)
	case c.JID == "last":
		c.JID = ""
	}
	if c.JID, err = store.Resolve(c.JID); err != nil {
		return err
	}
	if len(c.Host) > 0 {
		return c.list(s, store)
	}
	return s.printJob(store, c.JID)
}

func (c *jobsCommand) list(s *session, store journal.Store) error {
	if err := s.outputOptions().Validate(); err != nil {
		return err
	}
	jobs, err := store.List()
	if err != nil {
		return err
	}
	if len(jobs) == 0 {
		fmt.Fprintf(s.Stderr, "There are no jobs in %s.\n", store.Dir)
	}
	picked := slices.DeleteFunc(slices.Clone(jobs), func(job journal.Summary) bool { return !c.picks(job, time.Now()) })
	if len(c.Host) > 0 {
		return c.printHistory(s, store, picked)
	}
	if len(picked) == 0 && len(jobs) > 0 {
		fmt.Fprintf(s.Stderr, "No job matches, of %d.\n", len(jobs))
	}
	return output.PrintJobs(s.Stdout, picked, s.outputOptions())
}

func (c *jobsCommand) picks(job journal.Summary, now time.Time) bool {
	isCommand := func(pattern string) bool {
		return pattern == job.Command || glob.Match(pattern, job.Command+" "+job.Subject)
	}
	return (c.JID == "" || c.JID == job.JID) &&
		(len(c.Status) == 0 || slices.Contains(c.Status, job.Status)) &&
		(len(c.Command) == 0 || slices.ContainsFunc(c.Command, isCommand)) &&
		(c.Since == nil || now.Sub(job.Written) <= time.Duration(*c.Since)) &&
		(c.Before == nil || now.Sub(job.Written) > time.Duration(*c.Before))
}

// printHistory goes on past a job that cannot be read, but then fails: that job may have changed the host.
func (c *jobsCommand) printHistory(s *session, store journal.Store, jobs []journal.Summary) error {
	matches, err := hostMatcher(strings.Join(c.Host, ","))
	if err != nil {
		return fmt.Errorf("--host: %w", err)
	}
	ctx, cancel := s.untilInterrupt()
	defer cancel()
	var histories []output.History
	var faults []error
	for _, job := range jobs {
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		history, err := output.HistoryOf(job, store.Entries(job.JID), matches)
		if err != nil {
			faults = append(faults, fmt.Errorf("job %s is left out: %w", job.JID, err))
		} else if len(history.Happenings) > 0 {
			histories = append(histories, history)
		}
	}
	if len(histories) == 0 && len(faults) == 0 {
		fmt.Fprintln(s.Stderr, words.Line("No job, of "+strconv.Itoa(len(jobs))+", has targeted "+strings.Join(c.Host, " or ")+"."))
	}
	return cmp.Or(output.PrintHistory(s.Stdout, histories, s.outputOptions()), errors.Join(faults...))
}

// hostMatcher goes by names alone, as an old job's hosts may have left the inventory.
func hostMatcher(list string) (func(host string) bool, error) {
	const mostNames = 100_000
	names := map[string]bool{}
	var globs []string
	for item := range hostrange.Split(list) {
		if strings.Index(item, "@") == 1 || strings.Contains(item, " ") {
			return nil, fmt.Errorf("it takes names, globs and ranges, and no target such as '%s'; 'plan hosts' gives a target's names", item)
		}
		expanded, err := hostrange.Expand(item, hostrange.IsRange, mostNames)
		if err != nil {
			return nil, err
		}
		for _, name := range expanded {
			if names[name] = true; glob.IsPattern(name) {
				globs = append(globs, name)
			}
		}
	}
	return func(host string) bool {
		return names[host] || slices.ContainsFunc(globs, func(pattern string) bool { return glob.Match(pattern, host) })
	}, nil
}

func (s *session) printJob(store journal.Store, jid string) error {
	running := store.Running(jid) // asked first, so that a job which ends meanwhile is not taken for dead
	report, err := store.Report(jid)
	if err != nil {
		return err
	}
	if err = output.Print(s.Stdout, report, s.outputOptions()); err != nil && !s.readerIsGone(err) {
		return err
	}
	running = running && !report.Course().Finished
	output.Ending(s.Stderr, report, output.EndingOptions{StateDir: s.StateDir, Verbose: s.Verbose, NoColor: s.NoColor, Running: running, Exported: store.IsExported(jid)})
	return s.statusOf(report, nil)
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
