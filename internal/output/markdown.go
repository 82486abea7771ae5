package output

import (
	"cmp"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
)

// GitHub refuses a comment of more than 65,536 characters. These bounds, in bytes, keep a summary below that.
const (
	markdownTableSize = 15_000
	markdownSize      = 60_000
	markdownBlockSize = 12_000
	hostListWidth     = 400
)

// writeMarkdown writes a summary for a pull request: the verdict, a table of outcomes, and each distinct result.
func writeMarkdown(out buffer, r *result.Report, o Options) {
	course, sections := r.Course(), sectionsOf(r)
	var page strings.Builder
	fmt.Fprintf(&page, "### %s: %s\n\n%s\n\n", headline(r), codeSpan(words.Cut("plan "+commandOf(course.Job), hostListWidth)), escapeMarkdown(verdictOf(r)))
	if evidence := course.Evidence(); evidence != "" {
		page.WriteString(codeSpan(words.Cut(evidence, hostListWidth)) + "\n\n")
	}
	if len(course.Errors) > 0 && !course.IsPlan() {
		page.WriteString(codeBlock(words.Clean(strings.Join(course.Errors, "\n"))) + "\n")
	}
	leftOut := writeOutcomes(&page, sections, course)
	if labels := r.StepsNotRun(); len(labels) > 0 {
		page.WriteString("Steps that did not run: " + codeSpan(words.Cut(firstAndLast(labels, 8), 2*hostListWidth)) + "\n\n")
	}
	blocks := detailBlocks(sections, course.Test, o)
	for _, block := range blocks {
		if page.Len()+len(block) > markdownSize {
			leftOut++
		} else {
			page.WriteString(block)
		}
	}
	if leftOut > 0 {
		fmt.Fprintf(&page, "There is no room for %d more. `plan jobs %s --out fold` shows all.\n", leftOut, course.JID)
	}
	out.put(strings.TrimRight(page.String(), "\n") + "\n")
}

func headline(r *result.Report) string {
	switch course, status := r.Course(), DetailedExitStatus(r); {
	case !course.Finished:
		return "Not finished"
	case status == result.ExitPaused:
		return "Paused"
	case status == result.ExitFailed && r.ExitStatus() == 0:
		return "Failures that were allowed"
	case status == result.ExitFailed:
		return "Failed"
	case status == 0:
		return "No changes"
	case course.Test:
		return "Changes pending"
	}
	return "Changed"
}

// writeOutcomes writes a row for the hosts of each outcome in each step, and counts the rows that it has no room for.
func writeOutcomes(page *strings.Builder, sections []section, course result.Course) (leftOut int) {
	g := grid{{"Step", "Outcome", "Count", "Hosts"}}
	size := 0
	for _, s := range sections {
		var outcomes []string
		hosts := map[string][]string{}
		for i := range s.returns {
			outcome := cmp.Or(outcomeOf(&s.returns[i], course.Test), string(result.Succeeded))
			if hosts[outcome] == nil {
				outcomes = append(outcomes, outcome)
			}
			hosts[outcome] = append(hosts[outcome], s.returns[i].Host)
		}
		for _, outcome := range outcomes {
			cells := []string{codeSpan(words.Cut(s.step, endingWidth)), outcome, fmt.Sprint(len(hosts[outcome])), codeSpan(words.Cut(words.Ranges(hosts[outcome]), hostListWidth))}
			if size += len(markdownRow(cells)); size > markdownTableSize {
				leftOut++
			} else {
				g = append(g, cells)
			}
		}
	}
	for i := 0; !course.IsPlan() && i < len(g); i++ {
		g[i] = g[i][1:]
	}
	if len(g) > 1 {
		page.WriteString(g.markdown() + "\n")
	}
	return leftOut
}

// detailBlocks puts failures first, as they must find room.
func detailBlocks(sections []section, test bool, o Options) []string {
	var failures, others []string
	for _, s := range sections {
		warned := map[string]bool{}
		for _, ret := range s.returns {
			warned[ret.Host] = slices.ContainsFunc(ret.States, func(s result.State) bool { return len(s.Warnings) > 0 })
		}
		for _, a := range foldReturns(s.returns, test, 2, o) {
			if a.text == "" || (a.outcome == "unchanged" && !o.Verbose && !warned[a.hosts[0]]) {
				continue
			}
			title := strings.TrimSuffix(a.heading(hostListWidth), ":")
			if s.step != "" {
				title = words.Cut(words.Line(s.step), endingWidth) + " on " + title
			}
			if s.why != "" {
				a.text = "  Why: " + words.Line(s.why) + "\n" + a.text
			}
			// Inside <code>, GitHub makes no mention of @name and no link of #1.
			block := "<summary><code>" + html.EscapeString(title) + "</code></summary>\n\n" + codeBlock(a.text) + "\n</details>\n\n"
			if a.status == result.Succeeded || a.status == result.NotStarted {
				others = append(others, "<details>"+block)
			} else {
				failures = append(failures, "<details open>"+block)
			}
		}
	}
	return append(failures, others...)
}

func (g grid) markdown() string {
	var text strings.Builder
	for i, cells := range g {
		if text.WriteString(markdownRow(cells)); i == 0 {
			text.WriteString(strings.Repeat("|---", len(cells)) + "|\n")
		}
	}
	return text.String()
}

func markdownRow(cells []string) string {
	var text strings.Builder
	for _, cell := range cells {
		text.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	return text.String() + "|\n"
}

// asCode returns the grid with cells that Markdown leaves as they are.
func (g grid) asCode() grid {
	for _, cells := range g {
		for i := range cells {
			cells[i] = codeSpan(cells[i])
		}
	}
	return g
}

var (
	backticks     = regexp.MustCompile("`+")
	markdownMarks = regexp.MustCompile("[\\\\`*_\\[\\]<>&~$]")
)

// escapeMarkdown is for a sentence of ours that may quote the operator.
func escapeMarkdown(text string) string {
	return markdownMarks.ReplaceAllString(words.Cut(words.Line(text), 2*hostListWidth), `\$0`)
}

// fenceFor returns more backticks than the text has in a row, so that it cannot end its own quotation.
func fenceFor(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func codeSpan(text string) string {
	if text = words.Line(text); text == "" {
		return ""
	}
	fence := fenceFor(text, 1)
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

func codeBlock(text string) string {
	if len(text) > markdownBlockSize {
		text = strings.ToValidUTF8(text[:markdownBlockSize], "") + fmt.Sprintf("\n  (%d more bytes)", len(text)-markdownBlockSize)
	}
	fence := fenceFor(text, 3)
	return fence + "diff\n" + text + "\n" + fence + "\n"
}
