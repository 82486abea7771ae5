package output

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/text/english"
)

// EndingOptions says how Ending words its advice.
type EndingOptions struct {
	// StateDir is the value of --state-dir, if the commands that follow need it too.
	StateDir string
	// Running says that another process is still running the job.
	Running bool
	// Exported says that the job has been handed over.
	Exported bool
	// Verbose names every host.
	Verbose bool
	NoColor bool
}

const endingWidth = 80

// Ending writes for a person how a job stands: hosts grouped by outcome with
// failures last, what still runs where, and the next command. Success takes one line,
// after any warnings.
func Ending(stderr io.Writer, r *result.Report, o EndingOptions) {
	e := newEnding(r, o)
	e.palette = words.PaletteFor(stderr) && !words.Palette(o.NoColor)
	switch {
	case r.NoMatch():
		e.say(0, "", e.verdict())
	case r.ExitStatus() == 0 && !slices.ContainsFunc(e.overall, fellShort):
		e.warnings()
		e.decisions()
		e.say(0, words.Green, e.verdict())
	default:
		e.explain()
	}
	_, _ = io.WriteString(stderr, e.text.String()) // there is nowhere left to report a failure
}

type ending struct {
	EndingOptions
	report   *result.Report
	course   result.Course
	outcomes []result.Outcome
	overall  []result.Return
	// latest holds the JID of each step's latest rollout.
	latest  map[string]string
	palette words.Palette
	text    strings.Builder
}

func newEnding(r *result.Report, o EndingOptions) *ending {
	e := &ending{EndingOptions: o, report: r, course: r.Course(), outcomes: r.Outcomes(), latest: map[string]string{}}
	e.overall = result.ByHostOverall(e.outcomes)
	for _, outcome := range e.outcomes {
		if outcome.From == "" {
			e.latest[outcome.Step] = outcome.JID
		}
	}
	return e
}

// verdictOf says in a sentence how a job stands.
func verdictOf(r *result.Report) string { return newEnding(r, EndingOptions{}).verdict() }

func (e *ending) say(indent int, color words.Color, text string) {
	e.text.WriteString(strings.Repeat(" ", indent) + e.palette.Paint(color, words.Line(text)) + "\n")
}

// wrap says a text over several lines, with those after the first set in.
func (e *ending) wrap(indent int, color words.Color, text string) {
	for i, line := range words.Wrap(text, endingWidth-indent, endingWidth-indent-2) {
		e.say(indent+2*min(i, 1), color, line)
	}
}

func (e *ending) explain() {
	e.warnings()
	e.text.WriteString("\n")
	for _, outcome := range e.outcomes {
		if !e.isSuperseded(outcome) && len(outcome.Returns) > 0 {
			e.rollout(outcome)
		}
	}
	e.failedSteps()
	messages := e.course.Errors
	if e.course.IsPlan() && len(messages) > 0 { // they are its result, but that may have gone to a file
		messages = []string{result.FirstLine(messages[0])}
	}
	for _, message := range messages {
		e.wrap(0, words.Red, message)
	}
	e.stillRunning()
	e.notRun()
	e.decisions()
	color := words.LightRed
	if e.Running || e.report.ExitStatus() == 0 || e.course.Paused() {
		color = words.LightYellow
	}
	e.wrap(0, color, e.verdict())
	if e.course.Locked > 0 && e.course.Stopped != "" {
		e.say(0, "", "It keeps its lock on "+english.Count(e.course.Locked, "host")+".")
	}
	e.advise()
	e.offerUndo()
}

// warnings repeats them, as a job may succeed and yet leave something undone.
func (e *ending) warnings() {
	all, limit, width := e.report.Warnings(), 8, 5*endingWidth
	if e.Verbose {
		limit, width = math.MaxInt, math.MaxInt
	}
	for _, w := range all[:min(len(all), limit)] {
		from := words.Cut(words.Line(w.Label), endingWidth)
		if len(w.Hosts) > 0 {
			from += " on " + words.Some(w.Hosts, limit)
		}
		e.wrap(0, words.LightYellow, "Warning from "+from+": "+words.Cut(words.Line(w.Text), width))
	}
	if len(all) > limit {
		e.say(0, words.LightYellow, fmt.Sprintf("There are %d warnings in all; -v shows every one.", len(all)))
	}
}

func (e *ending) decisions() {
	for _, d := range e.course.Decisions {
		e.wrap(0, "", d.Time.Local().Format("2006-01-02 15:04")+": "+words.Cut(words.Line(d.Text), 5*endingWidth)+".")
	}
}

func (e *ending) rollout(o result.Outcome) {
	groups := groupHosts(o.Returns, e.course.Test)
	title := cmp.Or(o.Name, o.Function) + " on " + english.Count(len(o.Returns), "host")
	if groups[len(groups)-1].status == result.Succeeded {
		e.say(0, "", title+": "+countGroups(groups))
		return
	}
	e.say(0, "", title+":")
	const groupsPerStatus = 6
	if !e.Verbose {
		groups = foldRare(groups, groupsPerStatus)
	}
	for _, g := range groups {
		e.group(g)
	}
}

func (e *ending) group(g group) {
	color, limit := words.Red, 30
	switch g.status {
	case result.Succeeded:
		color, limit = words.Green, 5
	case result.NotStarted, result.Running:
		color, limit = words.LightYellow, 5
	}
	if e.Verbose {
		limit = len(g.hosts)
	}
	e.wrap(2, color, fmt.Sprintf("%d %s: %s", len(g.hosts), g.label, words.Some(g.hosts, limit)))
	if g.reason == "" {
		return
	}
	reason := words.Cut(words.Line(g.reason), 5*endingWidth)
	if g.varies {
		reason = "on " + g.hosts[0] + ": " + reason
	}
	e.wrap(6, "", reason)
}

// failedSteps explains the steps whose failure no host's outcome explains.
func (e *ending) failedSteps() {
	if !e.course.IsPlan() {
		return
	}
	controller := e.report.Controller()
	for _, step := range controller.States {
		explained := slices.ContainsFunc(e.outcomes, func(o result.Outcome) bool {
			return o.Name == step.ID && slices.ContainsFunc(o.Returns, fellShort)
		})
		if step.Failed() && !explained && (!e.course.Paused() || step.Module != "plan") {
			e.wrap(0, words.Red, step.Label()+": "+words.Cut(words.Line(step.Reason()), 3*endingWidth))
		}
	}
}

func (e *ending) stillRunning() {
	running := e.report.Unfinished()
	if len(running) == 0 {
		return
	}
	if e.Running {
		e.say(0, "", "Running now:")
	} else {
		e.say(0, "", "Left unfinished; a command that was sent goes on running on its host:")
	}
	var activities []string
	hosts := map[string][]string{}
	for i := range running {
		doing := running[i].Doing()
		if hosts[doing] == nil {
			activities = append(activities, doing)
		}
		hosts[doing] = append(hosts[doing], running[i].Host)
	}
	for _, doing := range activities {
		e.wrap(2, words.LightYellow, words.Cut(words.Line(doing), endingWidth)+": "+strings.Join(hosts[doing], ", "))
	}
}

// notRun names what a failure or an interruption kept from running, so that a host which is left drained is seen.
func (e *ending) notRun() {
	limit := 8
	if e.Verbose {
		limit = math.MaxInt
	}
	e.statesByHost("were sent ahead and may have run", limit, func(o result.Outcome) map[string][]string { return o.MayHaveRun })
	e.statesByHost("did not run", limit, func(o result.Outcome) map[string][]string { return o.NotRun })
	if labels := e.report.StepsNotRun(); len(labels) > 0 {
		e.wrap(0, words.LightYellow, "Steps that did not run: "+firstAndLast(labels, limit))
	}
}

// statesByHost says what became of some states, once for all hosts that have the same list.
func (e *ending) statesByHost(fate string, limit int, labelsOf func(result.Outcome) map[string][]string) {
	var lists []string
	hosts := map[string][]string{}
	for _, o := range e.outcomes {
		for _, ret := range o.Returns {
			labels := labelsOf(o)[ret.Host]
			if len(labels) == 0 || ret.Status == result.Succeeded || e.isSuperseded(o) {
				continue
			}
			list := firstAndLast(labels, limit)
			if hosts[list] == nil {
				lists = append(lists, list)
			}
			hosts[list] = append(hosts[list], ret.Host)
		}
	}
	for _, list := range lists[:min(len(lists), limit)] {
		e.wrap(0, words.LightYellow, "States that "+fate+" on "+words.Some(hosts[list], limit)+": "+list)
	}
	if len(lists) > limit {
		e.say(0, words.LightYellow, "Other hosts have states that "+fate+" too; -v names them all.")
	}
}

// isSuperseded reports whether a rollout was followed by another attempt of its step, or is nested and so part of its host's work.
func (e *ending) isSuperseded(o result.Outcome) bool {
	return o.From != "" || e.latest[o.Step] != o.JID
}

// firstAndLast shortens a list in the middle, as what puts a host back in service comes at the end.
func firstAndLast(labels []string, limit int) string {
	if len(labels) <= limit {
		return strings.Join(labels, ", ")
	}
	half := limit / 2
	return fmt.Sprintf("%s, %d more, %s", strings.Join(labels[:half], ", "), len(labels)-2*half, strings.Join(labels[len(labels)-half:], ", "))
}

func (e *ending) verdict() string {
	c := e.course
	job, took := "Job "+c.JID, words.Duration(c.Last.Sub(c.Started))
	if c.Test {
		job = "Test job " + c.JID
	}
	switch {
	case e.report.NoMatch():
		return "No minions matched the target. 'plan hosts' lists the inventory."
	case e.Running:
		return job + " is still running."
	case c.Paused():
		return fmt.Sprintf("%s is paused: %s.", job, strings.TrimSuffix(c.Stopped, "."))
	case c.Stopped != "":
		return fmt.Sprintf("%s stopped after %s: %s.", job, took, strings.TrimSuffix(c.Stopped, "."))
	case !c.Finished:
		return fmt.Sprintf("%s did not finish; its record ends after %s.", job, took)
	case len(c.Errors) > 0:
		return job + " did not compile; nothing ran."
	case e.report.ExitStatus() != 0:
		return fmt.Sprintf("%s failed after %s.", job, took)
	case len(e.overall) == 0:
		return fmt.Sprintf("%s succeeded in %s.", job, took)
	}
	return fmt.Sprintf("%s succeeded in %s: %s.", job, took, countGroups(groupHosts(e.overall, c.Test)))
}
