package saltyaml

import (
	"encoding/base64"
	"math"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sshplan/sshplan/internal/value"
)

// DumpOptions are the choices of PyYAML's dumper.
type DumpOptions struct {
	// Flow writes {a: [1, 2]} instead of one item a line.
	Flow bool
	// FlowLeaves writes only those lists and maps in flow style that hold no
	// others, as default_flow_style=None does.
	FlowLeaves bool
	SortKeys   bool
	// Indent is the step of indentation. Zero means 2.
	Indent int
	// Width is the column after which lines are folded. Zero means 80, and less means never.
	Width int
}

// Dump writes a document as PyYAML's safe dumper does, ending in one newline.
// It uses no anchors. What lies beyond value.MaxDepth or value.MaxText is written as '...'.
func Dump(v value.Value, o DumpOptions) string {
	if o.Indent < 2 || o.Indent > 9 {
		o.Indent = 2
	}
	if o.Width < 0 {
		o.Width = math.MaxInt
	} else if o.Width <= 2*o.Indent {
		o.Width = 80
	}
	e := &emitter{DumpOptions: o, afterSpace: true, inMargin: true}
	e.node(v, place{indent: -1})
	return e.out.String() + "\n"
}

type emitter struct {
	DumpOptions
	out        strings.Builder
	column     int
	afterSpace bool // the next word needs no space before it
	inMargin   bool // the line holds only indentation and marks such as "- "
}

// place is where a node stands.
type place struct {
	indent    int // of its parent; -1 at the top
	depth     int
	inFlow    bool
	inMap     bool
	simpleKey bool
}

func (e *emitter) node(v value.Value, at place) {
	if at.depth > value.MaxDepth || e.out.Len() > value.MaxText {
		v = "..."
	}
	switch v := value.Plain(v).(type) {
	case *value.List:
		if at.inFlow || v.Len() == 0 || e.Flow || (e.FlowLeaves && !slices.ContainsFunc(v.Items, isContainer)) {
			e.flow("[", "]", v.Len(), at, func(i int, inner place) { e.node(v.Items[i], inner) })
		} else {
			e.blockList(v, at)
		}
	case *value.Map:
		e.mapping(v, at)
	case string:
		e.text(v, at)
	case nil, bool, int, float64, *big.Int:
		e.word(Scalar(v))
	default:
		e.text(value.Str(v), at)
	}
}

func isContainer(v value.Value) bool {
	switch value.Plain(v).(type) {
	case *value.List, *value.Map:
		return true
	}
	return false
}

// Scalar returns one value on one line, as Salt's yaml_encode does: text is always in double quotes.
func Scalar(v value.Value) string {
	switch v := value.Plain(v).(type) {
	case nil:
		return "null"
	case bool, int, *big.Int:
		return strings.ToLower(value.Str(v))
	case float64:
		text := value.Str(v)
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return text[:len(text)-3] + "." + text[len(text)-3:]
		}
		if !strings.Contains(text, ".") {
			return strings.Replace(text, "e", ".0e", 1)
		}
		return text
	}
	return DoubleQuoted(value.Str(v))
}

func (e *emitter) inside(at place, flow bool) place {
	inner := place{indent: at.indent + e.Indent, depth: at.depth + 1, inFlow: flow}
	if at.indent < 0 {
		inner.indent = 0
		if flow {
			inner.indent = e.Indent
		}
	}
	return inner
}

func (e *emitter) flow(opening, closing string, n int, at place, item func(i int, inner place)) {
	inner := e.inside(at, true)
	e.word(opening)
	e.afterSpace = true
	for i := range n {
		if i > 0 {
			e.write(",")
		}
		if e.column > e.Width {
			e.startLine(inner.indent)
		}
		item(i, inner)
	}
	e.write(closing)
}

func (e *emitter) blockList(list *value.List, at place) {
	inner := e.inside(at, false)
	if at.inMap && !e.inMargin {
		inner.indent = at.indent
	}
	for _, item := range list.Items {
		e.startLine(inner.indent)
		e.mark("-")
		e.node(item, inner)
	}
}

func (e *emitter) mapping(m *value.Map, at place) {
	keys := m.Keys()
	if e.SortKeys {
		slices.SortStableFunc(keys, value.CompareKeys)
	}
	leaf := true
	for _, v := range m.All() {
		leaf = leaf && !isContainer(v)
	}
	pair := func(i int, inner place) {
		v, _ := m.Get(keys[i])
		e.pair(keys[i], v, inner)
	}
	if at.inFlow || len(keys) == 0 || e.Flow || (e.FlowLeaves && leaf) {
		e.flow("{", "}", len(keys), at, pair)
		return
	}
	inner := e.inside(at, false)
	for i := range keys {
		e.startLine(inner.indent)
		pair(i, inner)
	}
}

func (e *emitter) pair(key, v value.Value, at place) {
	at.inMap = true
	keyAt := at
	if keyAt.simpleKey = isSimpleKey(key); keyAt.simpleKey {
		e.node(key, keyAt)
		e.write(":")
	} else {
		e.mark("?")
		e.node(key, keyAt)
		if !at.inFlow || e.column > e.Width {
			e.startLine(at.indent)
		}
		e.mark(":")
	}
	e.node(v, at)
}

func isSimpleKey(key value.Value) bool {
	const longest = 128
	text := value.Str(key)
	return !isContainer(key) && len(text) <= longest && utf8.ValidString(text) && !strings.ContainsAny(text, lineBreaks)
}

func (e *emitter) text(s string, at place) {
	indent := e.inside(at, true).indent
	if at.simpleKey {
		indent = noFolding
	}
	switch styleOf(s, at.inFlow) {
	case plainStyle:
		e.word("")
		e.folded(s, indent)
	case singleStyle:
		e.singleQuoted(s, indent)
	case doubleStyle:
		e.doubleQuoted(s, indent)
	case binaryStyle:
		e.word(`!!binary "` + base64.StdEncoding.EncodeToString([]byte(s)) + `"`)
	}
}

func (e *emitter) write(s string) {
	e.out.WriteString(s)
	e.column += utf8.RuneCountInString(s)
	e.afterSpace, e.inMargin = false, false
}

func (e *emitter) word(s string) {
	if !e.afterSpace {
		e.write(" ")
	}
	e.write(s)
}

// mark writes an indicator after which a block may go on in the same line.
func (e *emitter) mark(s string) {
	inMargin := e.inMargin
	e.word(s)
	e.inMargin = inMargin
}

func (e *emitter) lineBreak() {
	e.out.WriteByte('\n')
	e.column, e.afterSpace, e.inMargin = 0, true, true
}

func (e *emitter) startLine(indent int) {
	if !e.inMargin || e.column > indent || (e.column == indent && !e.afterSpace) {
		e.lineBreak()
	}
	e.out.WriteString(strings.Repeat(" ", indent-e.column))
	e.column, e.afterSpace = indent, true
}
