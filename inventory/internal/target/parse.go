// Package target parses Salt's target expressions and decides whom they match.
// A decision has three values, so that a host is asked for its grains only when
// they could change the answer.
package target

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/text/hostrange"
	"github.com/sshplan/sshplan/internal/text/suggest"
)

// Groups are the names that N@ can refer to.
type Groups struct {
	// Listed are the groups that hosts belong to by name.
	Listed map[string]bool
	// Defined are Salt's nodegroups: the words of an expression, or a list of hosts.
	Defined map[string][]string
}

// An Expression is a parsed target. It is safe for concurrent use.
type Expression struct {
	root node
	// Listed holds the host names that the expression's lists spell out.
	Listed []string
	// Globs holds the words that are matched against IDs, and Doubts a warning for each that may be misread.
	Globs, Doubts []string
}

var types = []string{
	"compound", "glob", "list", "pcre", "grain", "grain_pcre",
	"pillar", "pillar_pcre", "pillar_exact", "ipcidr", "nodegroup",
}

var errTooManyTerms = fmt.Errorf("it has more than %d terms once its nodegroups and ranges are expanded", maxTerms)

type parser struct {
	groups        Groups
	expanding     []string // the nodegroups being read, to find cycles
	depth         int
	terms         int
	listed        []string
	globs, doubts []string
}

// Parse reads a target that was written as one string.
func Parse(text, tgtType string, groups Groups) (*Expression, error) {
	p := &parser{groups: groups}
	root, err := p.term(tgtType, text, ":")
	return p.finish(root, err)
}

// ParseList reads a target that was written as a list: the words of a compound
// expression, or else patterns of which any may match.
func ParseList(items []string, tgtType string, groups Groups) (*Expression, error) {
	p := &parser{groups: groups}
	if tgtType == "compound" && slices.ContainsFunc(items, isOperator) {
		return p.finish(p.compound(items))
	}
	return p.finish(p.anyOf(items, func(item string) (node, error) { return p.term(tgtType, item, ":") }))
}

func (p *parser) finish(root node, err error) (*Expression, error) {
	if err != nil {
		return nil, err
	}
	return &Expression{root: root, Listed: p.listed, Globs: p.globs, Doubts: p.doubts}, nil
}

func (p *parser) anyOf(items []string, parse func(string) (node, error)) (node, error) {
	choices := make([]node, len(items))
	for i, item := range items {
		var err error
		if choices[i], err = parse(item); err != nil {
			return nil, err
		}
	}
	return either(choices), nil
}

func (p *parser) term(tgtType, pattern, delimiter string) (node, error) {
	if p.terms++; p.terms > maxTerms {
		return nil, errTooManyTerms
	}
	if strings.TrimSpace(pattern) == "" {
		return nil, errors.New("it is empty; '*' matches every host")
	}
	switch tgtType {
	case "compound":
		return p.compound(strings.Fields(pattern))
	case "glob":
		return p.glob(pattern)
	case "list":
		return p.list(pattern)
	case "pcre":
		expression, err := pyre.Compile(pattern, 0)
		if err != nil {
			return nil, fmt.Errorf("'%s' is not a regular expression: %w", pattern, err)
		}
		return idRegexp{expression}, nil
	case "grain", "grain_pcre", "pillar", "pillar_pcre", "pillar_exact":
		return newDataTerm(tgtType, pattern, delimiter)
	case "ipcidr":
		return parseSubnet(pattern)
	case "nodegroup":
		return p.nodegroup(pattern)
	}
	return nil, fmt.Errorf("tgt_type '%s' is not one of %s%s", tgtType, strings.Join(types, ", "), suggest.Hint(tgtType, types))
}

func (p *parser) list(pattern string) (node, error) {
	set := idSet{}
	for item := range hostrange.Split(pattern) {
		names, err := p.expand(item, hostrange.IsRange)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			set[name] = true
		}
		p.listed = append(p.listed, names...)
	}
	return set, nil
}

func parseSubnet(pattern string) (node, error) {
	if address, err := netip.ParseAddr(pattern); err == nil {
		return subnet(netip.PrefixFrom(address, address.BitLen())), nil
	}
	prefix, err := netip.ParsePrefix(withPrefixLength(pattern))
	if err != nil {
		return nil, fmt.Errorf("'%s' is neither an IP address nor a network such as 10.0.0.0/24", pattern)
	}
	if prefix != prefix.Masked() {
		return nil, fmt.Errorf("the network '%s' has host bits set; did you mean '%s'?", pattern, prefix.Masked())
	}
	return subnet(prefix), nil
}

// withPrefixLength rewrites 10.0.0.0/255.0.0.0, which Python's ip_network takes, as 10.0.0.0/8.
func withPrefixLength(pattern string) string {
	network, mask, _ := strings.Cut(pattern, "/")
	if address, err := netip.ParseAddr(mask); err == nil && address.Is4() {
		ones := netip.AddrFrom4([4]byte{255, 255, 255, 255})
		for length := range 33 {
			if netip.PrefixFrom(ones, length).Masked().Addr() == address {
				return fmt.Sprintf("%s/%d", network, length)
			}
		}
	}
	return pattern
}

// nodegroup reads a group as one term. Salt's nodegroup_comp pastes the words in
// without parentheses, so that "not N@g" negates only the first of them.
func (p *parser) nodegroup(name string) (node, error) {
	words, defined := p.groups.Defined[name]
	switch {
	case slices.Contains(p.expanding, name):
		return nil, fmt.Errorf("nodegroup '%s' contains itself: %s -> %s", name, strings.Join(p.expanding, " -> "), name)
	case len(p.expanding) >= maxDepth:
		return nil, fmt.Errorf("nodegroups nest more than %d deep", maxDepth)
	case !defined && name == "all":
		return idGlob("*"), nil
	case !defined && p.groups.Listed[name]:
		return member(name), nil
	case !defined:
		known := slices.AppendSeq(slices.Collect(maps.Keys(p.groups.Listed)), maps.Keys(p.groups.Defined))
		return nil, &diag.Diagnostic{Code: diag.NoSuchGroup, Name: name, Message: fmt.Sprintf("the inventory has no group '%s'%s", name, suggest.Hint(name, known))}
	}
	p.expanding = append(p.expanding, name)
	defer func() { p.expanding = p.expanding[:len(p.expanding)-1] }()
	definition, err := p.definition(words)
	if err != nil {
		return nil, err
	}
	return either([]node{member(name), definition}), nil
}

// definition follows Salt's _nodegroup_regex: without operators, plain words are
// host names, or regular expressions if they look like one.
func (p *parser) definition(words []string) (node, error) {
	if slices.ContainsFunc(words, isOperator) {
		return p.compound(words)
	}
	return p.anyOf(words, func(word string) (node, error) {
		switch {
		case strings.Contains(word, "*") || matcherPrefix.MatchString(word) || hasRange(word):
			return p.word(word)
		case strings.ContainsAny(word, `([{\?}])`):
			return p.term("pcre", word, "")
		}
		return p.term("list", word, "")
	})
}
