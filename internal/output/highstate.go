package output

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// valueColumn is where the value of a state's field begins.
const valueColumn = 14

var continuation = "\n" + strings.Repeat(" ", valueColumn)

// host prints a return as Salt's highstate outputter does (_format_host). A
// function's value is nested, where Salt would take a list for errors.
func (p *printer) host(ret *result.Return) {
	switch ret.Shape {
	case result.OfStates:
		p.states(ret)
	case result.OfErrors:
		p.line(0, words.LightRed, ret.Host+":")
		p.line(4, words.LightRed, errorsHeading(ret))
		for _, message := range ret.Errors {
			p.line(0, words.LightRed, rule+"\n    "+message)
		}
	default:
		p.nestedHost(ret)
	}
}

// errorsHeading blames the files only where they are at fault.
func errorsHeading(ret *result.Return) string {
	switch {
	case ret.Cause == "":
		return "Data failed to compile:"
	case ret.Host == result.Controller:
		return "Stopped:"
	}
	return "Refused:"
}

func (p *printer) states(ret *result.Return) {
	states := inRunOrder(ret.States)
	hostColor := words.Green
	for i := range states {
		if states[i].Verdict != result.True {
			hostColor = words.StateColor(&states[i], false)
		}
	}
	p.line(0, hostColor, ret.Host+":")
	var total tally
	mode, byID := p.options.stateMode()
	for i := range states {
		s := &states[i]
		changed := showsChanges(s)
		total.add(s, changed)
		name := s.Name
		if byID {
			name = s.ID
		}
		clean := s.Verdict == result.True && !changed
		switch {
		case clean && !p.options.StateVerbose && len(s.Warnings) == 0:
		case mode == "terse", mode == "mixed" && !s.Failed(), mode == "changes" && clean:
			p.terseState(s, words.StateColor(s, changed), name)
		default:
			p.fullState(s, words.StateColor(s, changed), name)
			total.warnings += min(len(s.Warnings), 1)
		}
	}
	p.totals(ret.Host, total)
}

// showsChanges is the first result of Salt's _format_changes: a salt.state step
// has changed only if a state on one of its hosts has. A host that gave no
// states does not count, where Salt takes its message for a change.
func showsChanges(s *result.State) bool {
	if len(s.Highstate) == 0 {
		return s.Changed()
	}
	return slices.ContainsFunc(s.Highstate, func(ret result.Return) bool {
		return slices.ContainsFunc(ret.States, func(s result.State) bool { return showsChanges(&s) })
	})
}

func (p *printer) fullState(s *result.State, color words.Color, name string) {
	p.line(0, color, rule)
	p.line(4, color, "      ID: "+s.ID)
	p.line(4, color, "Function: "+s.Module+"."+s.Function)
	if name != s.ID {
		p.line(4, color, "    Name: "+name)
	}
	p.line(4, color, "  Result: "+value.Str(s.Verdict.Value()))
	p.line(4, color, " Comment: "+strings.ReplaceAll(strings.TrimSpace(s.Comment), "\n", continuation)+dataComment(s))
	if s.Why != "" {
		p.line(4, color, "     Why: "+strings.ReplaceAll(s.Why, "\n", continuation))
	}
	for i := 0; p.options.Verbose && i < len(s.NewFiles); i++ {
		p.line(4, color, "New file: "+strings.ReplaceAll(newFileText(s.NewFiles[i]), "\n", continuation))
	}
	if !s.Invalid {
		p.line(4, color, " Started: "+s.StartTime())
		p.line(4, color, "Duration: "+value.Str(s.Milliseconds())+" ms")
	}
	p.newLine(0)
	p.color(color)
	p.write("     Changes:   ")
	p.changes(s)
	p.color(words.Reset)
	if len(s.Warnings) > 0 {
		const width = 80 - valueColumn
		wrapped := ansi.Wrap(words.Clean(strings.Join(strings.Fields(strings.Join(s.Warnings, " ")), " ")), width, "")
		p.line(3, words.LightRed, " Warnings: "+strings.ReplaceAll(wrapped, "\n", continuation))
	}
}

// dataComment returns a result's "data", which Salt prints after the comment.
func dataComment(s *result.State) string {
	data, ok := s.Extra.Get("data")
	if !ok {
		return ""
	}
	var text strings.Builder
	switch data := data.(type) {
	case *value.List:
		for i := range data.Len() {
			text.WriteString(" " + value.Str(data.Items[i]))
		}
	case *value.Map:
		for key, item := range data.All() {
			text.WriteString("\n\t\t" + value.Str(key) + ": " + value.Str(item))
		}
	default:
		text.WriteString(" " + value.Str(data))
	}
	return text.String()
}

func (p *printer) changes(s *result.State) {
	hosts := s.Highstate
	if inner, ok := s.InnerPlan(); ok {
		p.write(continuation[1:]) // Salt indents the empty line before it too
		hosts = []result.Return{p.originals.restore(inner)}
	}
	if len(hosts) == 0 && s.Changed() {
		p.nestedDocument(s.Changes, valueColumn)
	}
	p.margin += valueColumn
	for i := range hosts {
		p.host(&hosts[i])
	}
	p.margin -= valueColumn
}

func (p *printer) terseState(s *result.State, color words.Color, name string) {
	outcome := "Clean"
	switch {
	case s.Failed():
		outcome = "Failed"
	case s.Verdict == result.WouldChange:
		outcome = "Differs"
	case s.Changed():
		outcome = "Changed"
	}
	text := fmt.Sprintf(" Name: %s - Function: %s.%s - Result: %s", name, s.Module, s.Function, outcome)
	if !s.Invalid {
		text += fmt.Sprintf(" - Started: %s - Duration: %s ms", s.StartTime(), value.Str(s.Milliseconds()))
	}
	if s.Why != "" {
		text += " - Why: " + words.Line(s.Why)
	}
	p.newLine(0)
	if len(s.Warnings) > 0 {
		p.paint(words.LightRed, "Warnings:\n"+strings.Join(s.Warnings, "\n"))
	}
	p.write(" ")
	p.paint(color, text)
}

type tally struct {
	succeeded, failed, pending, changed, warnings int
	milliseconds                                  float64
}

func (t *tally) add(s *result.State, changed bool) {
	switch s.Verdict {
	case result.False:
		t.failed++
	case result.WouldChange:
		t.pending++
	default:
		t.succeeded++
	}
	if changed {
		t.changed++
	}
	if !s.Invalid {
		t.milliseconds += s.Milliseconds()
	}
}

func (p *printer) totals(host string, t tally) {
	width := len("Succeeded: ")
	if largest := max(t.succeeded, t.failed, t.pending, t.warnings); largest > 0 {
		width += len(strconv.Itoa(largest))
	}
	dashes := strings.Repeat("-", width)
	count := func(color words.Color, label string, n int) {
		p.line(0, color, fmt.Sprintf("%s: %*d", label, width-len(label)-2, n))
	}
	p.line(0, words.Cyan, "\nSummary for "+host+"\n"+dashes)
	count(words.Green, "Succeeded", t.succeeded+t.pending)
	p.changeCounts(t)
	if t.failed > 0 {
		count(words.Red, "Failed", t.failed)
	} else {
		count(words.Cyan, "Failed", 0)
	}
	if t.warnings > 0 {
		count(words.LightRed, "Warnings", t.warnings)
	}
	p.line(0, words.Cyan, fmt.Sprintf("%s\nTotal states run: %*d", dashes, width-7, t.succeeded+t.failed+t.pending))
	elapsed, unit := t.milliseconds, "ms"
	if elapsed > 999 {
		elapsed, unit = elapsed/1000, "s"
	}
	p.line(0, words.Cyan, fmt.Sprintf("Total run time: %*.3f %s", width-5, elapsed, unit))
}

func (p *printer) changeCounts(t tally) {
	separator := " ("
	if t.pending > 0 {
		p.write(separator)
		p.paint(words.LightYellow, "unchanged="+strconv.Itoa(t.pending))
		separator = ", "
	}
	if t.changed > 0 {
		p.write(separator)
		p.paint(words.Green, "changed="+strconv.Itoa(t.changed))
	}
	if t.pending+t.changed > 0 {
		p.write(")")
	}
}
