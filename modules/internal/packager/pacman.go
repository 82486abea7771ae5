package packager

import (
	"cmp"
	"strings"
)

// ComparePacman orders two versions as pacman does. Releases count only if both have one.
func ComparePacman(a, b string) int { return compareWithOptionalRelease(a, b, comparePacmanPart) }

func comparePacmanPart(a, b string) int {
	isSeparator := func(c byte) bool { return !isDigit(c) && !isLetter(c) }
	for a != "" && b != "" {
		var x, y string
		x, a = span(a, isSeparator)
		y, b = span(b, isSeparator)
		if a == "" || b == "" {
			break
		}
		// The longer run of separators is newer, and so are digits against letters.
		if order := cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(pacmanWeight(a), pacmanWeight(b))); order != 0 {
			return order
		}
		class, compare := isLetter, strings.Compare
		if isDigit(a[0]) {
			class, compare = isDigit, compareNumbers
		}
		x, a = span(a, class)
		y, b = span(b, class)
		if order := compare(x, y); order != 0 {
			return order
		}
	}
	return cmp.Compare(pacmanWeight(a), pacmanWeight(b))
}

// pacmanWeight puts a letter, as in "1.0rc", before the end of a version, and all else after it.
func pacmanWeight(rest string) int {
	switch {
	case rest == "":
		return 0
	case isLetter(rest[0]):
		return -1
	}
	return 1
}
