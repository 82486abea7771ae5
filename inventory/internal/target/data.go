package target

import (
	"fmt"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
)

// maxDelimiters bounds the ways to split a pattern into key and value, as all are tried.
const maxDelimiters = 16

// A dataTerm matches key:value in grains or pillar, by the rules of Salt's subdict_match.
type dataTerm struct {
	pattern, delimiter   string
	pillar, regex, exact bool
	compiled             sync.Map // value pattern -> *pyre.Regexp, nil if malformed
}

func newDataTerm(tgtType, pattern, delimiter string) (node, error) {
	t := &dataTerm{
		pattern: pattern, delimiter: delimiter,
		pillar: strings.HasPrefix(tgtType, "pillar"),
		regex:  strings.HasSuffix(tgtType, "_pcre"),
		exact:  strings.HasSuffix(tgtType, "_exact"),
	}
	parts := strings.Split(pattern, delimiter)
	switch {
	case len(parts) == 1:
		return nil, fmt.Errorf("'%s' needs the form key%svalue", pattern, delimiter)
	case max(len(parts)-1, strings.Count(pattern, ":")) > maxDelimiters:
		return nil, fmt.Errorf("'%s' has more than %d delimiters", pattern, maxDelimiters)
	case !t.regex:
		return t, nil
	}
	var err error
	for i := len(parts) - 1; i > 0; i-- {
		if _, err = pyre.Compile(strings.ToLower(strings.Join(parts[i:], delimiter)), 0); err == nil {
			return t, nil
		}
	}
	return nil, fmt.Errorf("the value in '%s' is not a regular expression: %w", pattern, err)
}

func (t *dataTerm) ask(s *Subject) answer {
	search := dataSearch{t, s}
	if t.pillar {
		// The pillar tree may override any key of the inventory's.
		if s.LivePillar != nil {
			return needsPillar
		}
		return answerOf(search.below(s.Pillar, t.pattern, t.delimiter))
	}
	key, _, _ := strings.Cut(t.pattern, t.delimiter)
	grains, known := s.grainsFor(key)
	if matched := search.below(grains, t.pattern, t.delimiter); matched || known {
		return answerOf(matched)
	}
	return needsGrains
}

type dataSearch struct {
	*dataTerm
	subject *Subject
}

// below tries each split of the pattern into a path and a value, the longest path first.
func (d dataSearch) below(data *value.Map, pattern, delimiter string) bool {
	if data.Len() == 0 {
		return false
	}
	for end := strings.LastIndex(pattern, delimiter); end >= 0; end = strings.LastIndex(pattern[:end], delimiter) {
		path, rest := pattern[:end], pattern[end+len(delimiter):]
		if path == "*" {
			// Salt recurses for ever on this with any other delimiter.
			if d.inMap(data, "*:"+rest) {
				return true
			}
		} else if found, ok := value.Traverse(data, path, delimiter); ok && d.inValue(found, rest) {
			return true
		}
	}
	return false
}

func (d dataSearch) inValue(found value.Value, pattern string) bool {
	if m, ok := found.(*value.Map); ok {
		return m.Len() > 0 && d.inMap(m, pattern)
	}
	for _, item := range value.Listed(found) {
		if m, ok := item.(*value.Map); (ok && d.inMap(m, pattern)) || d.scalar(item, pattern) {
			return true
		}
	}
	return false
}

// inMap matches a key's presence, a path below the map, or after "*:" any of its values.
func (d dataSearch) inMap(m *value.Map, pattern string) bool {
	pattern, wildcard := strings.CutPrefix(pattern, "*:")
	if pattern == "*" || m.Has(pattern) || d.below(m, pattern, ":") {
		return true
	}
	if !wildcard {
		return false
	}
	for _, v := range m.All() {
		if inner, ok := v.(*value.Map); ok {
			if d.inMap(inner, pattern) {
				return true
			}
			continue
		}
		for _, item := range value.Listed(v) {
			if d.scalar(item, pattern) {
				return true
			}
		}
	}
	return false
}

// scalar lowers the case of both sides, even of a regular expression, as Salt does.
func (d dataSearch) scalar(v value.Value, pattern string) bool {
	text, pattern := strings.ToLower(value.Str(v)), strings.ToLower(pattern)
	switch {
	case d.exact:
		return text == pattern
	case !d.regex:
		return glob.Match(pattern, text)
	}
	cached, ok := d.compiled.Load(pattern)
	if !ok {
		// A split that cuts through the expression leaves a malformed one, which matches nothing.
		cached, _ = pyre.Compile(pattern, 0)
		d.compiled.Store(pattern, cached)
	}
	expression := cached.(*pyre.Regexp)
	return expression != nil && d.subject.matches(expression, text)
}
