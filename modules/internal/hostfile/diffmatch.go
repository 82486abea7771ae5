package hostfile

import (
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// Python's difflib does not look for the shortest diff. It takes the longest run of lines that both
// texts have, and then does the same on each side of it. Salt's diffs are made so, and so are these.

// That can take cubic time. Once it has taken this many steps, the parts that are left get a shortest diff.
const matchSteps, matchStepsPerLine = 1 << 22, 64

// In a text of this many lines, difflib starts no run at a line that is over one in a hundred of them.
const popularFrom = 200

type matcher struct {
	before, after []string
	// places holds, for each line of before, where after has that line.
	places [][]int
	// runs holds, for each line of after, the latest run that ended there.
	runs  []run
	row   int // counts the lines of before that were visited, so that runs needs no clearing
	steps int
}

type run struct{ row, length int }

// lineEdits returns the edits that make after of before, in order.
func lineEdits(before, after []string) []lcs.Diff {
	m := newMatcher(before, after)
	var edits []lcs.Diff
	for parts := []lcs.Diff{{End: len(before), ReplEnd: len(after)}}; len(parts) > 0; {
		part := parts[len(parts)-1]
		parts = parts[:len(parts)-1]
		i, j, length, found := m.longestRun(part)
		switch {
		case !found:
			edits = append(edits, m.shortest(part)...)
		case length > 0:
			parts = append(parts,
				lcs.Diff{Start: i + length, End: part.End, ReplStart: j + length, ReplEnd: part.ReplEnd},
				lcs.Diff{Start: part.Start, End: i, ReplStart: part.ReplStart, ReplEnd: j})
		case part.Start < part.End || part.ReplStart < part.ReplEnd:
			edits = append(edits, part)
		}
	}
	return edits
}

func newMatcher(before, after []string) *matcher {
	byLine := map[string][]int{}
	for j, line := range after {
		byLine[line] = append(byLine[line], j)
	}
	m := &matcher{
		before: before, after: after, places: make([][]int, len(before)), runs: make([]run, len(after)),
		steps: matchSteps + matchStepsPerLine*(len(before)+len(after)),
	}
	for i, line := range before {
		if places := byLine[line]; len(after) < popularFrom || len(places) <= len(after)/100+1 {
			m.places[i] = places
		}
	}
	return m
}

// longestRun returns the first of the longest runs in a part, unless the steps are used up.
func (m *matcher) longestRun(part lcs.Diff) (i, j, length int, found bool) {
	i, j = part.Start, part.ReplStart
	m.row++ // no run goes on from another part
	for at := part.Start; at < part.End; at++ {
		from, _ := slices.BinarySearch(m.places[at], part.ReplStart)
		to, _ := slices.BinarySearch(m.places[at], part.ReplEnd)
		if m.steps -= 1 + to - from; m.steps < 0 {
			return 0, 0, 0, false
		}
		m.row++
		// Backwards, so that each run of the last row is read before it is overwritten.
		for _, place := range slices.Backward(m.places[at][from:to]) {
			n := 1
			if place > 0 && m.runs[place-1].row == m.row-1 {
				n += m.runs[place-1].length
			}
			m.runs[place] = run{m.row, n}
			if n > length || (n == length && at-n+1 == i) {
				i, j, length = at-n+1, place-n+1, n
			}
		}
	}
	// The run grows over the popular lines beside it.
	for i > part.Start && j > part.ReplStart && m.before[i-1] == m.after[j-1] {
		i, j, length = i-1, j-1, length+1
	}
	for i+length < part.End && j+length < part.ReplEnd && m.before[i+length] == m.after[j+length] {
		length++
	}
	return i, j, length, true
}

func (m *matcher) shortest(part lcs.Diff) []lcs.Diff {
	edits := lcs.DiffLines(m.before[part.Start:part.End], m.after[part.ReplStart:part.ReplEnd])
	for n, e := range edits {
		edits[n] = lcs.Diff{Start: part.Start + e.Start, End: part.Start + e.End, ReplStart: part.ReplStart + e.ReplStart, ReplEnd: part.ReplStart + e.ReplEnd}
	}
	return edits
}
