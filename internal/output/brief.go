package output

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/text/english"
	"github.com/sshplan/sshplan/internal/value"
)

// briefer tells results without their hosts' names, times and process IDs, so that equal results have equal texts.
type briefer struct {
	*printer
	// diffsAtEdge starts the lines of a diff in the first column, where Markdown colours them.
	diffsAtEdge bool
}

// briefText returns what a briefer writes, without a last line end.
func briefText(o Options, write func(briefer)) string {
	var text strings.Builder
	p := &printer{out: buffer{bufio.NewWriterSize(&text, 256)}, options: o, palette: words.Palette(o.Color && o.Format == Fold)}
	write(briefer{p, o.Format == Markdown})
	_ = p.out.Flush() // a Builder never fails
	return text.String()
}

func (b briefer) lines(indent int, color words.Color, text string) {
	for line := range strings.Lines(strings.TrimRight(text, "\n")) {
		b.line(indent, color, strings.TrimRight(line, "\r\n"))
	}
}

func (b briefer) host(ret *result.Return, indent int) {
	switch {
	case ret.Shape == result.OfErrors:
		b.lines(indent, words.Red, errorsHeading(ret))
		b.lines(indent+4, words.Red, strings.Join(ret.Errors, "\n"))
	case ret.Shape == result.OfStates:
		b.lines(indent, words.Red, ret.Cause)
		b.states(ret.States, indent)
	case ret.Answered():
		b.nestedDocument(withoutPID(ret.Data), indent)
	default:
		b.lines(indent, words.Red, ret.Cause)
	}
}

func (b briefer) states(states []result.State, indent int) {
	quiet := 0
	for _, s := range inRunOrder(states) {
		// A lone state is all that there is to tell.
		if s.Verdict == result.True && !s.Changed() && len(s.Warnings) == 0 && !b.options.Verbose && len(states) > 1 {
			quiet++
			continue
		}
		b.lines(indent, words.StateColor(&s, s.Changed()), stateTitle(&s)+": "+s.Outcome())
		b.details(&s, indent+4)
	}
	if quiet > 0 {
		b.lines(indent, words.Green, english.Count(quiet, "state")+" without changes")
	}
}

// stateTitle is the label, with the name if that says more.
func stateTitle(s *result.State) string {
	if s.Name == s.ID || strings.Contains(s.Name, "\n") {
		return words.Line(s.Label())
	}
	return words.Line(fmt.Sprintf("%s (%s.%s %s)", s.ID, s.Module, s.Function, s.Name))
}

func (b briefer) details(s *result.State, indent int) {
	b.lines(indent, "", strings.TrimSpace(s.Comment))
	if s.Why != "" {
		b.lines(indent, "", "Why: "+s.Why)
	}
	for _, warning := range s.Warnings {
		b.lines(indent, words.LightRed, "Warning: "+warning)
	}
	for i := range s.Highstate {
		b.lines(indent, "", s.Highstate[i].Host+":")
		b.host(&s.Highstate[i], indent+4)
	}
	if len(s.Highstate) == 0 && s.Changed() {
		b.changes(withoutPID(s.Changes).(*value.Map), indent)
	}
	for i := 0; b.options.Verbose && i < len(s.NewFiles); i++ {
		title, added, _ := strings.Cut(newFileText(s.NewFiles[i]), "\n")
		b.lines(indent, "", "New file: "+title)
		b.diff(added, indent)
	}
}

func (b briefer) changes(changes *value.Map, indent int) {
	for _, key := range sortedKeys(changes) {
		v, _ := changes.Get(key)
		text, isText := v.(string)
		inner, isMap := v.(*value.Map)
		switch line, fits := changeLine(v); {
		case v == "":
		case key == "diff" && isText && strings.HasPrefix(text, "--- "):
			b.diff(strings.TrimPrefix(text, "--- \n+++ \n"), indent)
		case fits:
			b.lines(indent, "", value.Str(key)+": "+line)
		case isMap && indent < 4*value.MaxDepth:
			b.lines(indent, "", value.Str(key)+":")
			b.changes(inner, indent+4)
		default:
			b.lines(indent, "", value.Str(key)+":")
			b.nestedDocument(v, indent+4)
		}
	}
}

// changeLine puts a scalar, or an old and a new value, on one line if it fits there.
func changeLine(v value.Value) (line string, fits bool) {
	switch v := v.(type) {
	case *value.List:
		return "", false
	case *value.Map:
		if v.Len() != 2 || !v.Has("old") || !v.Has("new") {
			return "", false
		}
		side := func(key string) string {
			if item, _ := v.Get(key); item != "" {
				return value.Str(item)
			}
			return "(none)"
		}
		line = side("old") + " -> " + side("new")
	default:
		line = value.Str(v)
	}
	return line, !strings.Contains(line, "\n")
}

func (b briefer) diff(text string, indent int) {
	if b.diffsAtEdge {
		indent = 0
	}
	for line := range strings.Lines(text) {
		color := map[byte]words.Color{'+': words.Green, '-': words.Red}[line[0]]
		b.line(indent, color, strings.TrimRight(line, "\r\n"))
	}
}

// withoutPID takes from a command's result what differs on every host.
func withoutPID(v value.Value) value.Value {
	m, isMap := v.(*value.Map)
	if !isMap || !m.Has("pid") || !m.Has("retcode") {
		return v
	}
	m = m.Copy()
	m.Delete("pid")
	return m
}
