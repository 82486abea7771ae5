package output

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/text/splitlines"
	"github.com/sshplan/sshplan/internal/value"
)

const rule = "----------"

// nestedHost prints a return as Salt's nested outputter does, or its no_return for a host that gave none.
func (p *printer) nestedHost(ret *result.Return) {
	n := nesting{printer: p, failed: ret.Retcode != 0}
	if !ret.Answered() && ret.Shape == result.OfValue {
		p.line(0, words.Cyan, ret.Host)
		p.write(":")
		for line := range splitlines.Seq(value.Str(ret.Data), false) {
			p.line(4, words.Red, line)
		}
		return
	}
	n.key(ret.Host, 0, "")
	n.value(ret.Value(), 4, "")
}

func (p *printer) nestedDocument(doc value.Value, indent int) {
	nesting{printer: p}.value(doc, indent, "")
}

// nesting is Salt's NestDisplay.
type nesting struct {
	*printer
	failed bool
	depth  int
}

func (n nesting) frameColor(usual words.Color) words.Color {
	if n.failed {
		return words.Red
	}
	return usual
}

func (n nesting) value(v value.Value, indent int, prefix string) {
	if n.depth++; n.depth > value.MaxDepth {
		v = "..."
	}
	switch v := value.Plain(v).(type) {
	case string:
		for line := range splitlines.Seq(v, false) {
			n.line(indent, words.Green, prefix+line)
			prefix = strings.Repeat(" ", len(prefix))
		}
	case *value.List:
		for i := range v.Len() {
			n.item(v.Items[i], indent)
		}
	case *value.Map:
		n.dict(v, indent, prefix)
	case object:
		n.dict(v.entries, indent, prefix)
	case deferred:
		n.value(v(), indent, prefix)
	default:
		n.line(indent, words.LightYellow, prefix+value.Str(v))
	}
}

func (n nesting) item(v value.Value, indent int) {
	switch value.Plain(v).(type) {
	case *value.List:
		n.line(indent, n.frameColor(words.Green), "|_")
		n.value(v, indent+2, "- ")
	case *value.Map:
		n.line(indent, n.frameColor(words.Green), "|_")
		n.value(v, indent+2, "")
	default:
		n.value(v, indent, "- ")
	}
}

func (n nesting) dict(m *value.Map, indent int, prefix string) {
	if indent > 0 {
		n.line(indent, n.frameColor(words.Cyan), rule)
	}
	for _, key := range sortedKeys(m) {
		v, _ := m.Get(key)
		n.key(value.Str(key), indent, prefix)
		n.value(v, indent+4, "")
	}
}

func (n nesting) key(key string, indent int, prefix string) {
	n.line(indent, n.frameColor(words.Cyan), prefix+key)
	n.write(":")
}

// sortedKeys sorts numbers by size, but all by their text if any key is text, as NestDisplay does.
func sortedKeys(m *value.Map) []value.Value {
	keys := m.Keys()
	order := value.CompareKeys
	if slices.ContainsFunc(keys, func(key value.Value) bool { _, isText := key.(string); return isText }) {
		order = func(a, b value.Value) int { return strings.Compare(value.Str(a), value.Str(b)) }
	}
	slices.SortStableFunc(keys, order)
	return keys
}
