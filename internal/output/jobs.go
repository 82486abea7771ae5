package output

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// PrintJobs writes a list of jobs: a table or, in a format other than highstate, a map from each ID.
func PrintJobs(w io.Writer, jobs []journal.Summary, o Options) error {
	if o.Format == "" || o.Format == Highstate {
		return jobsTable(w, jobs)
	}
	return PrintValue(w, jobsDocument(jobs), o)
}

// PrintValue writes data that is no job's result, as JSON, as YAML or else nested.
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
		doc.Set(job.JID, value.MapOf("command", job.Command, "subject", job.Subject, "user", job.User, "test", job.Test,
			"status", string(job.Status), "started", job.Started.Format(time.RFC3339)))
		entry, _ := doc.Get(job.JID)
		value.Merge(entry.(*value.Map), evidence(job.Job), false)
	}
	return doc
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
