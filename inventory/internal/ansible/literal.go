package ansible

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

const maxLiteralDepth = 50

var (
	bareWord      = regexp.MustCompile(`^[-+\w.]+`)
	pythonInteger = regexp.MustCompile(`^[-+]?(0+|[1-9](_?\d)*|0[xX][\da-fA-F]+|0[oO][0-7]+|0[bB][01]+)$`)
	pythonFloat   = regexp.MustCompile(`^[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)$`)
	keywords      = map[string]value.Value{"True": true, "False": false, "None": nil}
)

// literal reads an INI value as Ansible does: a Python literal if it is one, else
// text. It also returns the spelling of a literal that is not a string.
func literal(text string) (v value.Value, spelling string) {
	s := literalScanner{rest: text}
	v, ok := s.value(0)
	end := len(text) - len(s.rest)
	if ok && s.take(",") {
		tuple := value.NewList(v)
		ok = s.items(tuple, "", 0)
		v, end = tuple, len(text)
	}
	if !ok || (!s.take("#") && s.rest != "") {
		return text, ""
	}
	if _, isText := v.(string); isText {
		return v, ""
	}
	return v, strings.TrimSpace(text[:end])
}

type literalScanner struct{ rest string }

func (s *literalScanner) take(token string) bool {
	var found bool
	s.rest, found = strings.CutPrefix(strings.TrimLeft(s.rest, " \t"), token)
	return found && (token != "" || s.rest == "")
}

func (s *literalScanner) value(depth int) (value.Value, bool) {
	list := value.NewList()
	switch {
	case depth > maxLiteralDepth:
		return nil, false
	case s.take("["):
		return list, s.items(list, "]", depth)
	case s.take("("):
		start := s.rest
		ok := s.items(list, ")", depth)
		if ok && list.Len() == 1 && !strings.HasSuffix(strings.TrimRight(start[:len(start)-len(s.rest)], " )"), ",") {
			return list.Items[0], true
		}
		return list, ok
	case s.take("{"):
		return s.mapping(depth)
	case s.take(`"`):
		return s.quoted('"')
	case s.take("'"):
		return s.quoted('\'')
	}
	word := bareWord.FindString(s.rest)
	s.rest = s.rest[len(word):]
	switch {
	case pythonInteger.MatchString(word):
		n, err := strconv.ParseInt(word, 0, 0)
		return int(n), err == nil
	case pythonFloat.MatchString(word):
		f, err := strconv.ParseFloat(word, 64)
		return f, err == nil
	}
	v, ok := keywords[word]
	return v, ok
}

// items reads values up to the closing token, which is the end of the text if empty.
func (s *literalScanner) items(list *value.List, closing string, depth int) bool {
	for !s.take(closing) {
		item, ok := s.value(depth + 1)
		if !ok {
			return false
		}
		list.Append(item)
		if !s.take(",") {
			return s.take(closing)
		}
	}
	return true
}

func (s *literalScanner) mapping(depth int) (value.Value, bool) {
	m := value.NewMap()
	for !s.take("}") {
		// At the depth limit no collection is read, and none may be a key.
		key, ok := s.value(maxLiteralDepth)
		if !ok || !s.take(":") {
			return nil, false
		}
		v, ok := s.value(depth + 1)
		if !ok {
			return nil, false
		}
		m.Set(key, v)
		if !s.take(",") {
			return m, s.take("}")
		}
	}
	return m, true
}

func (s *literalScanner) quoted(quote byte) (value.Value, bool) {
	var text strings.Builder
	for s.rest != "" {
		if s.rest[0] == quote {
			s.rest = s.rest[1:]
			return text.String(), true
		}
		if strings.HasPrefix(s.rest, `\'`) || strings.HasPrefix(s.rest, `\"`) {
			text.WriteByte(s.rest[1])
			s.rest = s.rest[2:]
		} else if r, _, tail, err := strconv.UnquoteChar(s.rest, quote); err == nil {
			text.WriteRune(r)
			s.rest = tail
		} else { // Python keeps the backslash of an unknown escape.
			text.WriteByte(s.rest[0])
			s.rest = s.rest[1:]
		}
	}
	return nil, false
}
