// Package suggest finds the known name that a misspelt one probably meant.
package suggest

import "strings"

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

// Hint returns a clause that offers the nearest name, to end a message with, or "".
func Hint(name string, known []string) string {
	if nearest := Nearest(name, known); nearest != "" {
		return "; did you mean '" + nearest + "'?"
	}
	return ""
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
