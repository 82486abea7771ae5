package packager

import (
	"cmp"
	"strings"
)

// CompareDebian orders two versions as dpkg does.
func CompareDebian(a, b string) int {
	x, y := splitVersion(a), splitVersion(b)
	return cmp.Or(compareNumbers(x.epoch, y.epoch), compareDebianPart(x.upstream, y.upstream), compareDebianPart(x.release, y.release))
}

// CompareRPM orders two versions as rpm does. Releases count only if both have one.
func CompareRPM(a, b string) int { return compareWithOptionalRelease(a, b, compareRPMPart) }

func compareWithOptionalRelease(a, b string, comparePart func(a, b string) int) int {
	x, y := splitVersion(a), splitVersion(b)
	if x.release == "" || y.release == "" {
		x.release, y.release = "", ""
	}
	return cmp.Or(compareNumbers(x.epoch, y.epoch), comparePart(x.upstream, y.upstream), comparePart(x.release, y.release))
}

// WithoutEpoch drops a version's leading "N:".
func WithoutEpoch(version string) string {
	if epoch, rest := span(version, isDigit); epoch != "" && strings.HasPrefix(rest, ":") {
		return rest[1:]
	}
	return version
}

type version struct{ epoch, upstream, release string }

func splitVersion(text string) version {
	rest := WithoutEpoch(text)
	v := version{epoch: strings.TrimSuffix(text[:len(text)-len(rest)], ":"), upstream: rest}
	if dash := strings.LastIndexByte(rest, '-'); dash >= 0 {
		v.upstream, v.release = rest[:dash], rest[dash+1:]
	}
	return v
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') }

// span splits s after its leading bytes of one class.
func span(s string, class func(byte) bool) (head, rest string) {
	i := 0
	for i < len(s) && class(s[i]) {
		i++
	}
	return s[:i], s[i:]
}

// compareNumbers orders runs of digits of any length.
func compareNumbers(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func compareDebianPart(a, b string) int {
	notDigit := func(c byte) bool { return !isDigit(c) }
	for a != "" || b != "" {
		var x, y string
		x, a = span(a, notDigit)
		y, b = span(b, notDigit)
		for i := range max(len(x), len(y)) {
			if order := cmp.Compare(debianWeight(x, i), debianWeight(y, i)); order != 0 {
				return order
			}
		}
		x, a = span(a, isDigit)
		y, b = span(b, isDigit)
		if order := compareNumbers(x, y); order != 0 {
			return order
		}
	}
	return 0
}

// debianWeight puts "~" before the end of the text, that before letters, and those before the rest.
func debianWeight(text string, i int) int {
	switch {
	case i >= len(text):
		return 0
	case text[i] == '~':
		return -1
	case isLetter(text[i]):
		return int(text[i])
	}
	return int(text[i]) + 256
}

// The kinds of an RPM version's segments, from old to new.
const (
	rpmTilde = iota
	rpmEnd
	rpmCaret
	rpmLetters
	rpmDigits
)

func compareRPMPart(a, b string) int {
	for {
		kindA, x, restA := nextRPMSegment(a)
		kindB, y, restB := nextRPMSegment(b)
		order := strings.Compare(x, y)
		if kindA == rpmDigits {
			order = compareNumbers(x, y)
		}
		if order = cmp.Or(cmp.Compare(kindA, kindB), order); order != 0 || kindA == rpmEnd {
			return order
		}
		a, b = restA, restB
	}
}

func nextRPMSegment(s string) (kind int, segment, rest string) {
	_, s = span(s, func(c byte) bool { return !isDigit(c) && !isLetter(c) && c != '~' && c != '^' })
	switch {
	case s == "":
		return rpmEnd, "", ""
	case s[0] == '~':
		return rpmTilde, "", s[1:]
	case s[0] == '^':
		return rpmCaret, "", s[1:]
	case isDigit(s[0]):
		segment, rest = span(s, isDigit)
		return rpmDigits, segment, rest
	}
	segment, rest = span(s, isLetter)
	return rpmLetters, segment, rest
}
