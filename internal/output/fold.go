package output

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/text/english"
	"github.com/sshplan/sshplan/internal/value"
)

// answer is a result that some hosts share.
type answer struct {
	hosts  []string
	status result.Status
	// outcome is "" for the value of a function that succeeded.
	outcome string
	// text is the first host's. It varies if another's differs in a name, an address or a number.
	text   string
	varies bool
}

// foldReturns gives each distinct result once, the rarest last.
func foldReturns(returns []result.Return, test bool, indent int, o Options) []answer {
	type likeness struct{ outcome, kind, text string }
	var answers []answer
	place := map[likeness]int{}
	for i := range returns {
		ret := &returns[i]
		text := briefText(o, func(b briefer) { b.host(ret, indent) })
		key := likeness{outcomeOf(ret, test), fmt.Sprintf("%T", value.Plain(ret.Data)), text}
		// Each host's own address is in why it cannot be reached.
		if !ret.Answered() && ret.Shape == result.OfValue && !o.Verbose {
			key.text = ret.ReasonInCommon()
		}
		at, known := place[key]
		if !known {
			at, answers = len(answers), append(answers, answer{status: ret.Status, outcome: key.outcome, text: text})
			place[key] = at
		}
		a := &answers[at]
		a.hosts, a.varies = append(a.hosts, ret.Host), a.varies || text != a.text
	}
	for i := range answers {
		if a := &answers[i]; a.varies {
			a.text = strings.Repeat(" ", indent) + "on " + words.Line(a.hosts[0]) + ": " + strings.TrimLeft(a.text, " ")
		}
	}
	slices.SortStableFunc(answers, func(a, b answer) int {
		return cmp.Or(len(b.hosts)-len(a.hosts), slices.Index(mildestFirst, a.status)-slices.Index(mildestFirst, b.status))
	})
	return answers
}

func outcomeOf(ret *result.Return, test bool) string {
	switch {
	case ret.Host == result.Controller && len(ret.States) == 1:
		return ret.States[0].Outcome()
	case ret.Shape != result.OfValue || !ret.Answered():
		return ret.Outcome(test)
	case ret.Retcode != 0:
		return fmt.Sprintf("failed, retcode %d", ret.Retcode)
	}
	return ""
}

func writeFold(out buffer, sections []section, test bool, o Options) {
	palette := words.Palette(o.Color)
	for i, s := range sections {
		if s.step != "" && (i == 0 || sections[i-1].step != s.step) {
			if i > 0 {
				out.put("\n")
			}
			out.put(palette.Paint(words.Cyan, "== "+words.Line(s.step)+" ==") + "\n")
		}
		if s.why != "" {
			out.put("Why: " + words.Line(s.why) + "\n")
		}
		for _, a := range foldReturns(s.returns, test, 4, o) {
			color := words.Red
			if a.status == result.Succeeded {
				color = words.Cyan
			}
			out.put(palette.Paint(color, a.heading(math.MaxInt)) + "\n")
			if a.text != "" {
				out.put(a.text + "\n")
			}
		}
	}
}

// heading is a line such as "web[01-40] (40 hosts): changed".
func (a answer) heading(listWidth int) string {
	text := words.Cut(words.Ranges(a.hosts), listWidth)
	if len(a.hosts) > 1 {
		text += " (" + english.Count(len(a.hosts), "host") + ")"
	}
	if a.outcome == "" {
		return text + ":"
	}
	return text + ": " + a.outcome
}
