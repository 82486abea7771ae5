// Package page makes a job's report: one HTML page that needs no network and runs no script.
package page

import (
	"bufio"
	_ "embed"
	"html/template"
	"io"
	"iter"
	"slices"

	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
)

//go:embed page.html
var source string

// view is what the template shows.
type view struct {
	result.Course
	Verdict, Class, Took string
	Counts               []count
	Steps                []stepRow
	Troubles             []*trouble
	Warnings             []warning
	Timeline             timeline
	Packages             []*packageChange
	Changes              []*change
}

type count struct {
	Number       int
	Label, Class string
}

type warning struct {
	*hostList
	Label, Text string
}

type stepRow struct{ Label, Verdict, Class, Took, Comment string }

// Write makes the page from a job's public events, which hold no pillar value.
// running says whether a process is still at work on the job.
func Write(w io.Writer, entries iter.Seq2[journal.Entry, error], running bool) error {
	var report result.Report
	var drawing tracer
	for entry, err := range entries {
		if err != nil {
			return err
		}
		report.Add(entry.Event)
		drawing.add(entry.Event)
	}
	page, err := template.New("page").Funcs(template.FuncMap{"clean": words.Clean}).Parse(source)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	if err := page.Execute(out, describe(&report, &drawing, running)); err != nil {
		return err
	}
	return out.Flush()
}

func describe(report *result.Report, drawing *tracer, running bool) view {
	course, outcomes := report.Course(), report.Outcomes()
	hosts := result.ByHostOverall(outcomes)
	v := view{
		Course: course, Verdict: "failed", Class: "failed", Took: words.Duration(course.Last.Sub(course.Started)),
		Counts: countHosts(hosts, course.Test), Troubles: troubles(outcomes), Timeline: drawing.timeline(hosts, course),
	}
	v.Packages, v.Changes = changesOf(outcomes)
	for _, w := range report.Warnings() {
		v.Warnings = append(v.Warnings, warning{&hostList{w.Hosts}, w.Label, w.Text})
	}
	switch {
	case running && !course.Finished:
		v.Verdict, v.Class = "still running", "running"
	case !course.Finished:
		v.Verdict = "did not finish"
	case course.Paused():
		v.Verdict, v.Class = "paused", "running"
	case course.Stopped != "":
		v.Verdict = "stopped"
	case report.NoMatch():
		v.Verdict = "no host matched"
	case report.ExitStatus() == 0:
		v.Verdict, v.Class = "succeeded", "unchanged"
	}
	for _, step := range report.Controller().States {
		outcome := step.Outcome()
		v.Steps = append(v.Steps, stepRow{step.Label(), outcome, classOf(outcome), words.Duration(step.Duration), step.Comment})
	}
	return v
}

// classOf returns the style of an outcome of a host or a state.
func classOf(outcome string) string {
	switch outcome {
	case "unchanged", "skipped", "done", string(result.Succeeded):
		return "unchanged"
	case "changed", "would change":
		return "changed"
	case string(result.Running):
		return "running"
	case string(result.NotStarted):
		return "skipped"
	}
	return "failed"
}

func countHosts(hosts []result.Return, test bool) []count {
	var counts []count
	for i := range hosts {
		label := hosts[i].Outcome(test)
		at := slices.IndexFunc(counts, func(c count) bool { return c.Label == label })
		if at < 0 {
			at, counts = len(counts), append(counts, count{Label: label, Class: classOf(label)})
		}
		counts[at].Number++
	}
	slices.SortStableFunc(counts, func(a, b count) int { return b.Number - a.Number })
	return counts
}
