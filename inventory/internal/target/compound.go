package target

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	maxDepth = 100
	maxTerms = 200_000
)

// Only G, P, I and J may be followed by a delimiter of the user's choice.
var matcherPrefix = regexp.MustCompile(`^(?:([GPIJ])(.)?|([LNSER]))@`)

var matcherTypes = map[string]string{
	"G": "grain", "P": "grain_pcre", "I": "pillar", "J": "pillar_pcre",
	"L": "list", "N": "nodegroup", "S": "ipcidr", "E": "pcre",
}

func isOperator(word string) bool {
	return word == "and" || word == "or" || word == "not" || word == "(" || word == ")"
}

// A sentence is the unread words of one compound expression.
type sentence struct {
	*parser
	words []string
}

func (p *parser) compound(words []string) (node, error) {
	s := &sentence{p, words}
	root, err := s.or()
	switch {
	case err != nil:
		return nil, err
	case s.next(")"):
		return nil, errors.New("a ')' has no '(' before it")
	case len(s.words) > 0:
		return nil, s.missingOperator()
	}
	return root, nil
}

func (s *sentence) missingOperator() error {
	return fmt.Errorf("'and' or 'or' is missing before '%s' (to match a space, write ?)", s.words[0])
}

func (s *sentence) next(word string) bool { return len(s.words) > 0 && s.words[0] == word }

func (s *sentence) take(word string) bool {
	found := s.next(word)
	if found {
		s.words = s.words[1:]
	}
	return found
}

func (s *sentence) or() (node, error) {
	var choices []node
	for more := true; more; more = s.take("or") {
		choice, err := s.and()
		if err != nil {
			return nil, err
		}
		choices = append(choices, choice)
	}
	return either(choices), nil
}

// and also reads "a not b" as "a and not b", as Salt's compound_match does.
func (s *sentence) and() (node, error) {
	var parts []node
	for more := true; more; more = s.take("and") || s.next("not") {
		part, err := s.operand()
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	return junction{parts: parts, decisive: false}, nil
}

func (s *sentence) operand() (node, error) {
	s.depth++
	defer func() { s.depth-- }()
	switch {
	case s.depth > maxDepth:
		return nil, fmt.Errorf("it nests more than %d deep", maxDepth)
	case len(s.words) == 0:
		return nil, errors.New("it ends where a host pattern should follow")
	case s.take("not"):
		inner, err := s.operand()
		return negation{inner}, err
	case s.take("("):
		return s.parenthesis()
	case isOperator(s.words[0]):
		return nil, fmt.Errorf("a host pattern is missing before '%s'", s.words[0])
	}
	word := s.words[0]
	s.words = s.words[1:]
	return s.word(word)
}

func (s *sentence) parenthesis() (node, error) {
	inner, err := s.or()
	switch {
	case err != nil || s.take(")"):
		return inner, err
	case len(s.words) > 0:
		return nil, s.missingOperator()
	}
	return nil, errors.New("a '(' is not closed; parentheses need spaces around them")
}

func (p *parser) word(word string) (node, error) {
	prefix := matcherPrefix.FindStringSubmatch(word)
	if prefix == nil {
		if strings.HasPrefix(word, "(") || strings.HasSuffix(word, ")") {
			return nil, fmt.Errorf("parentheses need spaces around them, in '%s'", word)
		}
		return p.term("glob", word, "")
	}
	pattern := word[len(prefix[0]):]
	tgtType, supported := matcherTypes[prefix[1]+prefix[3]]
	switch {
	case !supported:
		return nil, errors.New("R@ (a range server) is not supported; use a group of the inventory, as N@name")
	case pattern == "":
		return nil, fmt.Errorf("a pattern must follow '%s' with no space", word)
	case prefix[2] != "":
		return p.term(tgtType, pattern, prefix[2])
	}
	return p.term(tgtType, pattern, ":")
}
