// Package saltyaml reads YAML by Salt's rules, and writes it as Salt does.
//
// Those rules are YAML 1.1 (yes and no are booleans, 12:30 is a number), except
// that a leading zero does not mean octal, a date stays a string and a repeated
// key is an error. The YAML library only parses; the values are built here, so
// that they keep their order, origins and spellings.
package saltyaml

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/semaphore"

	"github.com/sshplan/sshplan/internal/value"
)

// Options says where a document comes from.
type Options struct {
	File string
	// Source maps a line of the text to the file and line that a template made it from.
	Source func(line int) (file string, fileLine int)
	// Warn is told of what is valid but seldom meant: curly quotes, no-break spaces,
	// and numbers that do not print as they were typed, such as 1.10 or 010.
	Warn func(message string)
	// KeepsSpelling says that the caller reads such numbers as typed, so they need no warning.
	KeepsSpelling bool
	// Octal reads 0644 as 420, as YAML 1.1 does. It is for documents that were not written for Salt.
	Octal bool
	// Repeated, if set, is told of a key that a mapping has twice, which is then no fault: the last value wins.
	Repeated func(key value.Value, first, again value.Origin)
}

// Load reads one document. An empty one is nil. A fault is an *Error.
func Load(text string, o Options) (value.Value, error) {
	v, _, err := load(text, o)
	return v, err
}

func load(text string, o Options) (value.Value, value.Origin, error) {
	l := &loader{Options: o, text: text}
	if len(text) > MaxSize {
		return nil, value.Origin{}, &Error{File: o.File, Cause: fmt.Sprintf("the document is too large: the limit is %d MiB", MaxSize>>20)}
	}
	if line := lineBeyondMaxValues(text); line > 0 {
		return nil, value.Origin{}, l.errorAt(line, "the document is too large: the limit is %d keys and values", MaxValues)
	}
	share := min(int64(len(text)), textAtOnce)
	_ = parsing.Acquire(context.Background(), share) // only a context could make it fail
	defer parsing.Release(share)
	root, err := l.parse()
	if err != nil || root == nil {
		return nil, value.Origin{}, err
	}
	if err := l.checkLimits(root); err != nil {
		return nil, value.Origin{}, err
	}
	return l.build(root, nil)
}

// textAtOnce bounds the text that all hosts are parsing. The parser's tree is some thirty times as large.
const textAtOnce = 1 << 20

var parsing = semaphore.NewWeighted(textAtOnce)

type loader struct {
	Options
	text     string
	disguise disguise
}

// versionDirective matches "%YAML 1.2" and what may stand above it. PyYAML reads every 1.x by the rules of 1.1, and the library only 1.1.
var versionDirective = regexp.MustCompile(`^(?:[ \t]*(?:#.*|%TAG.*)?\r?\n)*%YAML[ \t]+1\.(\d+)`)

func (l *loader) parse() (*yaml.Node, error) {
	text := l.text
	if at := versionDirective.FindStringSubmatchIndex(text); at != nil {
		text = text[:at[2]] + "1" + text[at[3]:]
	}
	root, next, err := parseDocuments(text)
	if err != nil {
		plain := text
		if l.disguise, text = disguised(plain); text != plain {
			root, next, err = parseDocuments(text)
		}
	}
	if err != nil {
		return nil, l.syntaxError(text, err)
	}
	if next != nil {
		return nil, l.errorAt(next.Line, "expected a single document, but found another document")
	}
	return root, nil
}

// parseDocuments returns the content of the first document, and the second document.
func parseDocuments(text string) (root, next *yaml.Node, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var first, second yaml.Node
	if err = decoder.Decode(&first); err == nil {
		root = first.Content[0]
		if err = decoder.Decode(&second); err == nil {
			next = &second
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return root, next, err
}

func (l *loader) origin(line int) value.Origin {
	if l.Source != nil {
		if file, fileLine := l.Source(line); fileLine > 0 {
			return value.Origin{File: file, Line: fileLine}
		}
	}
	return value.Origin{File: l.File, Line: line}
}

// build makes the value of a node, which stands under key if that is not nil.
func (l *loader) build(n *yaml.Node, key value.Value) (v value.Value, at value.Origin, err error) {
	at = l.origin(n.Line)
	n = target(n)
	tag := explicitTag(n)
	switch {
	case n.Kind == yaml.ScalarNode:
		v, at.Spelling, err = l.scalar(n)
		if l.Warn != nil {
			l.warnIfMisread(n, key, v, at)
		}
	case n.Kind == yaml.SequenceNode && (tag == "" || tag == "!!seq"):
		v, err = l.sequence(n, key)
	case n.Kind == yaml.MappingNode && (tag == "" || tag == "!!map" || tag == "!!omap"):
		v, err = l.mapping(n)
	default:
		err = l.unknownTag(n, tag)
	}
	return v, at, err
}

func target(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func explicitTag(n *yaml.Node) string {
	if n.Style&yaml.TaggedStyle != 0 {
		return n.Tag
	}
	return ""
}

func (l *loader) unknownTag(n *yaml.Node, tag string) error {
	return l.errorAt(n.Line, "could not determine a constructor for the tag '%s'; if this is text, put it in quotes", tag)
}

func (l *loader) sequence(n *yaml.Node, key value.Value) (*value.List, error) {
	list := value.ListWithRoom(len(n.Content))
	for _, item := range n.Content {
		v, at, err := l.build(item, key)
		if err != nil {
			return nil, err
		}
		list.AppendAt(v, at)
	}
	return list, nil
}

func (l *loader) mapping(n *yaml.Node) (*value.Map, error) {
	pairs, err := l.flatten(n)
	if err != nil {
		return nil, err
	}
	m := value.NewMap()
	for i := 0; i < len(pairs); i += 2 {
		key, keyAt, err := l.key(pairs[i])
		if err != nil {
			return nil, err
		}
		switch {
		case !m.Has(key):
		case l.Repeated == nil:
			return nil, l.errorAt(pairs[i].Line, "found conflicting ID '%s' (first used on line %d)", value.Str(key), m.KeyOrigin(key).Line)
		default:
			l.Repeated(key, m.KeyOrigin(key), keyAt)
		}
		v, at, err := l.build(pairs[i+1], key)
		if err != nil {
			return nil, err
		}
		m.SetAt(key, v, keyAt, at)
	}
	return m, nil
}

func (l *loader) key(n *yaml.Node) (value.Value, value.Origin, error) {
	if target(n).Kind != yaml.ScalarNode {
		return nil, value.Origin{}, l.errorAt(n.Line, "found unacceptable key: a list or a map cannot be a key")
	}
	if n.Style == 0 && n.Value == "=" {
		return n.Value, l.origin(n.Line), nil
	}
	return l.build(n, nil)
}

// flatten returns a mapping's keys and values with "<<" worked out. As in Salt's
// flatten_mapping, merged keys come first, and two merged maps may not share a key.
func (l *loader) flatten(n *yaml.Node) ([]*yaml.Node, error) {
	var own, merged []*yaml.Node
	for i := 0; i < len(n.Content); i += 2 {
		if n.Content[i].Tag != "!!merge" {
			own = append(own, n.Content[i], n.Content[i+1])
			continue
		}
		pairs, err := l.mergedPairs(target(n.Content[i+1]))
		if err != nil {
			return nil, err
		}
		merged = append(merged, pairs...)
	}
	if len(merged) == 0 {
		return own, nil
	}
	overridden := map[string]bool{}
	for i := 0; i < len(own); i += 2 {
		overridden[target(own[i]).Value] = true
	}
	var all []*yaml.Node
	for i := 0; i < len(merged); i += 2 {
		if !overridden[target(merged[i]).Value] {
			all = append(all, merged[i], merged[i+1])
		}
	}
	return append(all, own...), nil
}

func (l *loader) mergedPairs(from *yaml.Node) ([]*yaml.Node, error) {
	sources := []*yaml.Node{from}
	if from.Kind == yaml.SequenceNode {
		sources = from.Content
	}
	var all []*yaml.Node
	for i := len(sources) - 1; i >= 0; i-- {
		source := target(sources[i])
		if source.Kind != yaml.MappingNode {
			return nil, l.errorAt(sources[i].Line, "expected a mapping or a list of mappings after '<<'")
		}
		pairs, err := l.flatten(source)
		if err != nil {
			return nil, err
		}
		all = append(all, pairs...)
	}
	return all, nil
}
