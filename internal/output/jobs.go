package output

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// PrintJobs writes a list of jobs: a table or, in a format for data, a map from each ID.
func PrintJobs(w io.Writer, jobs []journal.Summary, o Options) error {
	if o.Format == "" || o.Format == Highstate || o.Format == Table || o.Format == Fold {
		return jobsTable(w, jobs)
	}
	return PrintValue(w, jobsDocument(jobs), o)
}

// PrintValue writes data that is no job's result. Its keys stand where hosts would.
func PrintValue(w io.Writer, data *value.Map, o Options) error {
	if err := o.Validate(); err != nil {
		return err
	}
	out := newBuffer(w)
	switch o.Format {
	case JSON:
		if err := writeJSON(out, object{data}, 0); err != nil {
			return err
		}
		out.put("\n")
	case YAML:
		writeYAML(out, object{data}, 0)
	case Txt:
		writeTxt(out, asReturns(data))
	case Fold:
		writeFold(out, []section{{returns: asReturns(data)}}, false, o)
	case Table:
		gridOf([]section{{returns: asReturns(data)}}, "ID", o).write(out)
	case Markdown:
		out.put(gridOf([]section{{returns: asReturns(data)}}, "ID", o).asCode().markdown())
	case JUnit:
		return errors.New("--out junit is for one job's results, as those of run, apply, exec, resume and 'plan jobs JID'")
	default:
		p := printer{out: out, palette: words.Palette(o.Color)}
		p.nestedDocument(object{data}, 0)
		p.end()
	}
	return out.Flush()
}

func jobsDocument(jobs []journal.Summary) *value.Map {
	doc := value.NewMap()
	for _, job := range jobs {
		doc.Set(job.JID, jobEntry(job))
	}
	return doc
}

func jobEntry(job journal.Summary) *value.Map {
	entry := value.MapOf("command", job.Command, "subject", job.Subject, "user", job.User, "test", job.Test,
		"status", string(job.Status), "started", job.Started.Format(time.RFC3339))
	value.Merge(entry, evidence(job.Job), false)
	return entry
}

// commandOf returns a line such as "apply web* nginx --test".
func commandOf(job result.Job) string {
	if job.Test {
		job.Subject += " --test"
	}
	return words.Line(job.Command + " " + job.Subject)
}

func jobsTable(out io.Writer, jobs []journal.Summary) error {
	const commandWidth = 80
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if len(jobs) > 0 {
		fmt.Fprintln(table, "JID\tSTARTED\tSTATUS\tCOMMAND")
	}
	for _, job := range jobs {
		command, started := words.Cut(words.Line(job.Command+" "+job.Subject), commandWidth), "-"
		if job.Test {
			command += " --test"
		}
		if !job.Started.IsZero() {
			started = job.Started.Local().Format("2006-01-02 15:04")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", job.JID, started, job.Status, command)
	}
	return table.Flush()
}

// evidence returns the keys for a job's reason and commit, if it has them.
func evidence(job result.Job) *value.Map {
	keys := value.NewMap()
	if job.Reason != "" {
		keys.Set("reason", job.Reason)
	}
	if job.Commit != "" {
		keys.Set("commit", job.Commit)
		keys.Set("dirty", job.Dirty)
	}
	if job.GitRoots != "" {
		keys.Set("git_roots", job.GitRoots)
	}
	return keys
}
