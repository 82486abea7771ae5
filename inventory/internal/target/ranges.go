package target

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/text/hostrange"
)

var longNumber = regexp.MustCompile(`\d\d`)

// isRange tells a range from a glob's set of characters. Sets such as [1-3] and [1,3] mean the same either way.
func isRange(bounds string) bool {
	return hostrange.IsRange(bounds) && (strings.Contains(bounds, ":") || (longNumber.MatchString(bounds) && !isAlsoSet(bounds)))
}

// isAlsoSet holds for [1-35], which in Salt is 1, 2, 3 or 5. Nobody writes a set whose digits repeat or fall, as in [1-10].
func isAlsoSet(bounds string) bool {
	digits := strings.Replace(bounds, "-", "", 1)
	for i := 1; i < len(digits); i++ {
		if digits[i] <= digits[i-1] {
			return false
		}
	}
	return digits[0] != '0'
}

// expand returns the names or globs that a pattern's ranges give.
func (p *parser) expand(pattern string, isRange func(bounds string) bool) ([]string, error) {
	if !strings.Contains(pattern, "[") {
		return []string{pattern}, nil
	}
	names, err := hostrange.Expand(pattern, isRange, maxTerms)
	if p.terms += len(names) - 1; err == nil && p.terms > maxTerms {
		err = errTooManyTerms
	}
	return names, err
}

func (p *parser) glob(pattern string) (node, error) {
	p.globs = append(p.globs, pattern)
	names, err := p.expand(pattern, func(bounds string) bool {
		if !isRange(bounds) && hostrange.IsRange(bounds) && longNumber.MatchString(bounds) {
			p.doubts = append(p.doubts, fmt.Sprintf("in the target '%s', [%s] matches one character, as in Salt; for a range of numbers, write [%s]",
				pattern, bounds, strings.Replace(bounds, "-", ":", 1)))
		}
		return isRange(bounds)
	})
	if err != nil {
		return nil, err
	}
	return p.anyOf(names, func(name string) (node, error) {
		if glob.IsPattern(name) {
			return idGlob(name), nil
		}
		return idSet{name: true}, nil
	})
}

// hasRange reports whether a word of a nodegroup is a name with a range, and so no regular expression.
func hasRange(word string) bool {
	_, rest, _ := strings.Cut(word, "[")
	bounds, _, _ := strings.Cut(rest, "]")
	return isRange(bounds) && !strings.ContainsAny(word, `({\?})+^$|`)
}
