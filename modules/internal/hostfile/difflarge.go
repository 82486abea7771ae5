package hostfile

import (
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// MaxDiff is the size after which the diff of a large file is cut.
const MaxDiff = 256 << 10

// The fewest and the most lines that are compared at once.
const firstWindow, lastWindow = 16, 1024

const cutNote = "[the rest of the diff is left out]\n"

// CutDiff cuts a diff that is longer than [MaxDiff], after a whole line.
func CutDiff(diff string) string {
	if len(diff) <= MaxDiff {
		return diff
	}
	return diff[:strings.LastIndexByte(diff[:MaxDiff], '\n')+1] + cutNote
}

// cursor is the rest of a text, and the number of lines before it.
type cursor struct {
	rest    string
	skipped int
}

func (c *cursor) skip(size int) {
	c.rest, c.skipped = c.rest[size:], c.skipped+strings.Count(c.rest[:size], "\n")
}

func (c *cursor) skipLines(lines []string) {
	for _, line := range lines {
		c.skip(len(line))
	}
}

// window returns the next lines, and whether they are the last.
func (c *cursor) window(size int) (lines []string, last bool) {
	for line := range strings.Lines(c.rest) {
		if len(lines) == size {
			return lines, false
		}
		lines = append(lines, line)
	}
	return lines, true
}

// diffLarge passes over what is the same, and compares a window of lines at each difference.
// So it needs little memory, and one pass. It ends at a hunk that is longer than the last window.
func diffLarge(beforeText, afterText string) string {
	before, after := cursor{rest: beforeText}, cursor{rest: afterText}
	var diff strings.Builder
	for before.rest != after.rest && diff.Len() <= MaxDiff {
		if diff.Len() == 0 {
			diff.WriteString("--- \n+++ \n")
		}
		same := contextStart(before.rest, after.rest)
		before.skip(same)
		after.skip(same)
		lines, isWhole := nextHunk(&before, &after)
		for _, line := range lines {
			if diff.Len() <= MaxDiff {
				diff.WriteString(line[:min(len(line), MaxDiff)])
			}
		}
		if !isWhole {
			return CutDiff(diff.String() + cutNote)
		}
	}
	return CutDiff(diff.String())
}

// nextHunk returns the hunk at which two cursors stand, and moves them past its changes.
func nextHunk(before, after *cursor) (lines []string, isWhole bool) {
	for size := firstWindow; ; size *= 4 {
		old, oldEnds := before.window(size)
		revised, revisedEnds := after.window(size)
		edits := lcs.DiffLines(old, revised)
		hunk := edits[:hunkLength(edits)]
		last := hunk[len(hunk)-1]
		isWhole = min(len(old)-last.End, len(revised)-last.ReplEnd) > 2*diffContext || (oldEnds && revisedEnds)
		if isWhole || size >= lastWindow {
			lines = appendHunk(nil, old, revised, hunk, before.skipped, after.skipped)
			before.skipLines(old[:last.End])
			after.skipLines(revised[:last.ReplEnd])
			return lines, isWhole
		}
	}
}

// contextStart returns the offset of the lines of context before two texts' first difference.
func contextStart(a, b string) int {
	at := 0
	for at < min(len(a), len(b)) && a[at] == b[at] {
		at++
	}
	for range diffContext + 1 {
		if at = strings.LastIndexByte(a[:at], '\n'); at < 0 {
			break
		}
	}
	return at + 1
}
