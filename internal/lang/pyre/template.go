package pyre

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// piece is literal text and then, unless group is negative, a group's text.
type piece struct {
	text  string
	group int
}

var (
	octalEscape = regexp.MustCompile(`^(?:0[0-7]{0,2}|[0-3][0-7]{2})`)
	groupNumber = regexp.MustCompile(`^[1-9][0-9]?`)
	groupByName = regexp.MustCompile(`^g<([^>]*)>`)
)

// Expand fills a replacement template from the match.
func (m *Match) Expand(template string) (string, error) {
	pieces, err := m.re.parseTemplate(template)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = m.expand(&out, pieces)
	return out.String(), err
}

func (m *Match) expand(out *strings.Builder, pieces []piece) error {
	for _, p := range pieces {
		out.WriteString(p.text)
		if p.group >= 0 {
			text, _ := m.Group(p.group)
			out.WriteString(text)
		}
		if out.Len() > maxResult {
			return fmt.Errorf("replacing '%s' gives more than %d MiB", m.re.pattern, maxResult>>20)
		}
	}
	return nil
}

func (re *Regexp) parseTemplate(template string) ([]piece, error) {
	var pieces []piece
	for rest := template; ; {
		text, escape, found := strings.Cut(rest, `\`)
		if !found {
			return append(pieces, piece{text, -1}), nil
		}
		p, length, err := re.templateEscape(escape)
		if err != nil {
			return nil, fmt.Errorf("bad replacement for '%s': %w", re.pattern, err)
		}
		pieces = append(pieces, piece{text + p.text, p.group})
		rest = escape[length:]
	}
}

// templateEscape reads what follows a backslash.
func (re *Regexp) templateEscape(s string) (p piece, length int, err error) {
	if s == "" {
		return p, 0, errors.New("bad escape (end of pattern)")
	}
	if digits := octalEscape.FindString(s); digits != "" {
		code, err := strconv.ParseUint(digits, 8, 8)
		return piece{string(rune(code)), -1}, len(digits), err
	}
	if digits := groupNumber.FindString(s); digits != "" {
		p.group, err = groupIndex(digits, re.names, re.groups)
		return p, len(digits), err
	}
	if named := groupByName.FindStringSubmatch(s); named != nil {
		p.group, err = groupIndex(named[1], re.names, re.groups)
		return p, len(named[0]), err
	}
	if i := strings.IndexByte(`abfnrtv\`, s[0]); i >= 0 {
		return piece{"\a\b\f\n\r\t\v\\"[i : i+1], -1}, 1, nil
	}
	if isLetter(rune(s[0])) {
		return p, 0, fmt.Errorf(`bad escape \%c`, s[0])
	}
	return piece{`\`, -1}, 0, nil
}

func groupIndex(reference string, names map[string]int, groups int) (int, error) {
	if i, ok := names[reference]; ok {
		return i, nil
	}
	i, err := strconv.Atoi(reference)
	if err != nil {
		return 0, fmt.Errorf("unknown group name '%s'", reference)
	}
	if i < 0 || i > groups {
		return 0, fmt.Errorf("invalid group reference %d", i)
	}
	return i, nil
}

func isLetter(r rune) bool { return ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z') }
