// Package output shows jobs: their results in Salt's formats, their progress,
// their ending, their events and the list of them. Nothing that a host sent
// reaches a terminal as a control character.
package output

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/output/progress"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
)

// The formats. The empty one is highstate for states, and nested for other values.
const (
	Highstate = "highstate"
	Nested    = "nested"
	JSON      = "json"
	YAML      = "yaml"
	Txt       = "txt"
	Fold      = "fold"
	Table     = "table"
	JUnit     = "junit"
	Markdown  = "markdown"
)

// The choices of Options.
var (
	Formats      = []string{Highstate, Nested, JSON, YAML, Txt, Fold, Table, JUnit, Markdown}
	StateOutputs = []string{"full", "terse", "mixed", "changes", "filter"}
)

// Options says how Print shows results.
type Options struct {
	Format string
	// Summary and Verbose are Salt's --summary and -v.
	Summary, Verbose bool
	Color            bool
	// StateOutput is full (or ""), terse, mixed, changes or filter, each also with "_id".
	StateOutput string
	// StateVerbose also shows the states that succeeded without changes, which is Salt's default.
	StateVerbose bool
	// Stderr takes the summary beside the formats that are one document.
	Stderr io.Writer
}

// Validate reports an option that Print would refuse, so that it can be refused before a job starts.
func (o Options) Validate() error {
	if o.Format != "" && !slices.Contains(Formats, o.Format) {
		return fmt.Errorf("unknown output format %q; use one of %s", o.Format, strings.Join(Formats, ", "))
	}
	if mode, _ := o.stateMode(); !slices.Contains(StateOutputs, mode) {
		return fmt.Errorf("unknown state output %q; use full, terse, mixed or changes, each also with _id", o.StateOutput)
	}
	return nil
}

func (o Options) stateMode() (mode string, byID bool) {
	return strings.CutSuffix(strings.ToLower(cmp.Or(o.StateOutput, "full")), "_id")
}

// WantsColor reports whether w is a terminal, and NO_COLOR is not set.
func WantsColor(w io.Writer) bool { return bool(words.PaletteFor(w)) }

// Progress shows a job's events while it runs.
type Progress = *progress.View

// ProgressOptions says how much Progress shows.
type ProgressOptions = progress.Options

// NewProgress returns a live view if stderr is a terminal, and else one that prints plain lines.
func NewProgress(stderr io.Writer, o ProgressOptions) Progress { return progress.New(stderr, o) }

// Print writes a job's results, one host at a time.
func Print(w io.Writer, r *result.Report, o Options) error {
	if err := o.Validate(); err != nil {
		return err
	}
	out := newBuffer(w)
	summaryTo := io.Writer(out)
	switch o.Format {
	case JSON:
		if err := writeJSON(out, documentOf(r, o), 0); err != nil {
			return err
		}
		out.put("\n")
		summaryTo = o.Stderr
	case YAML:
		writeYAML(out, documentOf(r, o), 0)
		summaryTo = o.Stderr
	case JUnit:
		if err := writeJUnit(out, r, o); err != nil {
			return err
		}
		summaryTo = o.Stderr
	case Markdown:
		writeMarkdown(out, r, o)
		summaryTo = o.Stderr
	case Fold:
		writeFold(out, sectionsOf(r), r.Course().Test, o)
	case Table:
		gridOf(sectionsOf(r), "HOST", o).write(out)
	case Txt:
		if course := r.Course(); course.IsPlan() {
			writeTxt(out, asReturns(result.Orchestration(r.Controller())))
		} else {
			writeTxt(out, r.Returns(course.JID))
		}
	default:
		writeText(out, r, o)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	if o.Summary && summaryTo != nil && !r.NoMatch() {
		if _, err := io.WriteString(summaryTo, summary(r, o.Verbose)); err != nil {
			return err
		}
	}
	return out.Flush()
}

func writeText(out buffer, r *result.Report, o Options) {
	p := &printer{out: out, palette: words.Palette(o.Color), options: o, originals: originals{report: r}}
	defer p.end()
	course := r.Course()
	if course.IsPlan() {
		if controller := r.Controller(); o.Format == Nested {
			p.nestedDocument(planDocument(controller), 0)
		} else {
			p.host(&controller)
		}
		return
	}
	returns := r.Returns(course.JID)
	if o.Verbose && len(returns) > 0 {
		heading := "Executing job with jid " + course.JID
		p.line(0, "", heading+"\n"+strings.Repeat("-", len(heading))+"\n")
	}
	for i := range returns {
		if ret := &returns[i]; o.Format == Nested {
			p.nestedHost(ret)
		} else {
			p.host(ret)
		}
	}
}

// buffer keeps the first error of its writes, which Flush returns.
type buffer struct{ *bufio.Writer }

func newBuffer(w io.Writer) buffer { return buffer{bufio.NewWriterSize(w, 64<<10)} }

func (b buffer) put(text string) { _, _ = b.WriteString(text) }

// printer writes Salt's text formats. It ends a line only when the next one
// begins, because Salt adds to the last line of what it has nested.
type printer struct {
	out     buffer
	palette words.Palette
	options Options
	// margin is the indentation of the host being printed, inside a step's changes.
	margin    int
	begun     bool
	originals originals
}

func (p *printer) newLine(indent int) {
	if p.begun {
		p.out.put("\n")
	}
	p.begun = true
	for range p.margin + indent {
		p.out.put(" ")
	}
}

// write is the only way by which text, and so a host's text, gets out.
func (p *printer) write(text string) {
	first := true
	for line := range strings.SplitSeq(words.Clean(text), "\n") {
		if !first {
			p.newLine(0)
		}
		p.out.put(line)
		first = false
	}
}

func (p *printer) color(c words.Color) { p.out.put(p.palette.Code(c)) }

func (p *printer) paint(c words.Color, text string) {
	p.color(c)
	p.write(text)
	if c != "" {
		p.color(words.Reset)
	}
}

func (p *printer) line(indent int, c words.Color, text string) {
	p.newLine(indent)
	p.paint(c, text)
}

func (p *printer) end() {
	if p.begun {
		p.out.put("\n")
	}
}
