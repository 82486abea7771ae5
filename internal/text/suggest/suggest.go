// Package suggest finds the known name that a misspelt one probably meant.
package suggest

import (
	"slices"
	"strings"
)

// Nearest returns the known name closest to name, or "" if none is close.
func Nearest(name string, known []string) string {
	typed := []rune(strings.ToLower(name))
	best, bound := "", min(len(typed)/3+1, 4)+1
	for _, candidate := range known {
		other := []rune(strings.ToLower(candidate))
		if max(len(typed), len(other))-min(len(typed), len(other)) > bound {
			continue
		}
		d := distance(typed, other)
		if d < len(typed) && (d < bound || (d == bound && best != "" && candidate < best)) {
			best, bound = candidate, d
		}
	}
	return best
}

// Hint returns a clause that offers the nearest name, to end a message with, or "". It never offers the name itself.
func Hint(name string, known []string) string { return offer(name, Nearest(name, known)) }

// OptionHint is Hint for an argument or a flag, where people add a word: unless "batch_size"
// is a mere slip of a known name, it means "batch", and not "batch_wait".
func OptionHint(name string, known []string) string {
	const slip = 2
	nearest := Nearest(name, known)
	if nearest != "" && distance([]rune(strings.ToLower(name)), []rune(nearest)) <= slip {
		return offer(name, nearest)
	}
	for end := len(name) - 1; end > 0; end-- {
		if (name[end] == '_' || name[end] == '-') && slices.Contains(known, name[:end]) {
			return offer(name, name[:end])
		}
	}
	return offer(name, nearest)
}

func offer(name, other string) string {
	if other == "" || other == name {
		return ""
	}
	return "; did you mean '" + other + "'?"
}

// distance counts insertions, deletions, substitutions and swaps of neighbours.
func distance(a, b []rune) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		row[0] = i
		for j := 1; j <= len(b); j++ {
			substitute := previous[j-1]
			if a[i-1] != b[j-1] {
				substitute++
			}
			row[j] = min(substitute, previous[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
		older, previous, row = previous, row, older
	}
	return previous[len(b)]
}
