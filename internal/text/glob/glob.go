// Package glob matches text as Python's fnmatch does, which is what Salt uses
// for targets, requisites and tags. Unlike path.Match, "*" crosses "/", a
// backslash is an ordinary character, and no pattern is malformed.
package glob

import (
	"slices"
	"strings"
)

// IsPattern reports whether s has a character that matches more than itself.
func IsPattern(s string) bool { return strings.ContainsAny(s, "*?[") }

// Match reports whether the whole of text matches pattern. Case matters.
func Match(pattern, text string) bool {
	if !IsPattern(pattern) {
		return pattern == text
	}
	p, t := []rune(pattern), []rune(text)
	pi, ti, afterStar, starText := 0, 0, -1, 0
	for ti < len(t) {
		if pi < len(p) && p[pi] == '*' {
			pi++
			afterStar, starText = pi, ti
		} else if width, ok := matchOne(p[pi:], t[ti]); ok {
			pi, ti = pi+width, ti+1
		} else if afterStar >= 0 {
			starText++
			pi, ti = afterStar, starText
		} else {
			return false
		}
	}
	return strings.Trim(string(p[pi:]), "*") == ""
}

// matchOne matches r against the pattern's first element, and returns that element's width.
func matchOne(p []rune, r rune) (width int, ok bool) {
	if len(p) == 0 {
		return 0, false
	}
	if p[0] != '[' {
		return 1, p[0] == '?' || p[0] == r
	}
	first := 1
	negated := len(p) > 1 && p[1] == '!'
	if negated {
		first++
	}
	// A "]" that comes first is a member of the set.
	length := slices.Index(p[min(first+1, len(p)):], ']') + 1
	if length == 0 {
		return 1, r == '['
	}
	return first + length + 1, inSet(p[first:first+length], r) != negated
}

func inSet(set []rune, r rune) bool {
	for i := 0; i < len(set); i++ {
		low, high := set[i], set[i]
		if i+2 < len(set) && set[i+1] == '-' {
			high = set[i+2]
			i += 2
		}
		if low <= r && r <= high {
			return true
		}
	}
	return false
}
