package hostfile

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"
	"golang.org/x/text/encoding/charmap"
)

const diffContext = 3

// Diff compares two texts as Python's difflib.unified_diff does, without file names.
// That of a text beyond [MaxText] is cut after [MaxDiff].
func Diff(before, after string) string {
	if max(len(before), len(after)) > MaxText {
		return diffLarge(before, after)
	}
	return strings.Join(DiffLines(slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))), "")
}

// DiffLines returns the lines of a [Diff]. As in difflib, only the headers get a line end of their own.
func DiffLines(before, after []string) []string {
	edits := lineEdits(before, after)
	if len(edits) == 0 {
		return nil
	}
	out := []string{"--- \n", "+++ \n"}
	for len(edits) > 0 {
		n := hunkLength(edits)
		out = appendHunk(out, before, after, edits[:n], 0, 0)
		edits = edits[n:]
	}
	return out
}

// hunkLength returns how many of the first edits lie close enough for one hunk.
func hunkLength(edits []lcs.Diff) int {
	n := 1
	for n < len(edits) && edits[n].Start-edits[n-1].End <= 2*diffContext {
		n++
	}
	return n
}

// appendHunk takes lines that follow so many others in their files.
func appendHunk(out, before, after []string, edits []lcs.Diff, skippedBefore, skippedAfter int) []string {
	first, last := edits[0], edits[len(edits)-1]
	lead, trail := min(diffContext, first.Start), min(diffContext, len(before)-last.End)
	out = append(out, fmt.Sprintf("@@ -%s +%s @@\n",
		span(skippedBefore+first.Start-lead, skippedBefore+last.End+trail), span(skippedAfter+first.ReplStart-lead, skippedAfter+last.ReplEnd+trail)))
	add := func(sign string, lines []string) {
		for _, line := range lines {
			if !utf8.ValidString(line) {
				line, _ = charmap.ISO8859_1.NewDecoder().String(line) // every byte has a meaning
			}
			out = append(out, sign+line)
		}
	}
	at := first.Start - lead
	for _, edit := range edits {
		add(" ", before[at:edit.Start])
		add("-", before[edit.Start:edit.End])
		add("+", after[edit.ReplStart:edit.ReplEnd])
		at = edit.End
	}
	add(" ", before[at:at+trail])
	return out
}

func span(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return fmt.Sprint(start + 1)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

// SampleSize is how much of a file [IsText] looks at.
const SampleSize = 512

// IsText guesses as Salt's files.is_text does.
func IsText(text string) bool {
	sample := text[:min(len(text), SampleSize)]
	if strings.ContainsRune(sample, 0) {
		return false
	}
	// The end of the sample may split a character.
	for cut := 0; cut < utf8.UTFMax && cut <= len(sample); cut++ {
		if utf8.ValidString(sample[:len(sample)-cut]) && (cut == 0 || len(sample) == SampleSize) {
			return true
		}
	}
	odd := 0
	for _, b := range []byte(sample) {
		if (b < ' ' || b > '~') && !strings.ContainsRune("\n\r\t\f\b", rune(b)) {
			odd++
		}
	}
	return odd*10 <= len(sample)*3
}
