package jinja

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sshplan/sshplan/internal/value"
)

const prettyWidth = 80

// prettyPrinter is Python's pprint.pformat: it sorts keys, and gives each item
// a line of its own where a container does not fit on one.
type prettyPrinter struct {
	r   *renderer
	out strings.Builder
}

func prettyPrint(a Args) value.Value {
	p := prettyPrinter{r: a.r}
	a.SpendOn(a.Raw("value"))
	p.print(p.sortedKeys(a.Raw("value"), 0), 0, 0, true)
	return p.out.String()
}

func (p *prettyPrinter) sortedKeys(v value.Value, depth int) value.Value {
	if depth > value.MaxDepth {
		failf("the data holds itself or nests more than %d levels deep", value.MaxDepth)
	}
	p.r.spend(stepsPerCall)
	switch v := v.(type) {
	case *value.List:
		list := &value.List{Tuple: v.Tuple}
		for _, item := range v.Items {
			list.Append(p.sortedKeys(item, depth+1))
		}
		return list
	case *value.Map:
		m := value.NewMap()
		for _, key := range slices.SortedFunc(slices.Values(v.Keys()), value.CompareKeys) {
			item, _ := v.Get(key)
			m.Set(key, p.sortedKeys(item, depth+1))
		}
		return m
	}
	return v
}

// print writes v from a column on, and leaves room for the brackets that will follow it.
func (p *prettyPrinter) print(v value.Value, column, reserved int, outermost bool) {
	flat := p.r.repr(v)
	if utf8.RuneCountInString(flat) <= prettyWidth-column-reserved || !value.Truth(v) {
		p.out.WriteString(flat)
		return
	}
	switch v := v.(type) {
	case *value.List:
		closing := flat[len(flat)-1:]
		if v.Tuple && v.Len() == 1 {
			closing = ",)"
		}
		p.lines(flat[:1], closing, v.Len(), column, reserved, func(i, reserved int) { p.print(v.Items[i], column+1, reserved, false) })
	case *value.Map:
		p.lines("{", "}", v.Len(), column, reserved, func(i, reserved int) {
			key, item := v.At(i)
			label := p.r.repr(key) + ": "
			p.out.WriteString(label)
			p.print(item, column+1+utf8.RuneCountInString(label), reserved, false)
		})
	case string:
		p.longString(v, column, reserved, outermost)
	default:
		p.out.WriteString(flat)
	}
}

func (p *prettyPrinter) lines(opening, closing string, count, column, reserved int, item func(i, reserved int)) {
	p.out.WriteString(opening)
	for i := range count - 1 {
		item(i, 1)
		p.out.WriteString(",\n" + repeatText(" ", column+1))
		checkTextSize(p.out.Len())
	}
	item(count-1, reserved+len(closing))
	p.out.WriteString(closing)
}

// longString writes a string as several literals, broken at line ends and after spaces.
func (p *prettyPrinter) longString(s string, column, reserved int, outermost bool) {
	if outermost {
		column, reserved = column+1, reserved+1
	}
	var pieces []value.Value
	lines := splitLines(s, true)
	for i, rest := range lines {
		piece := ""
		for rest != "" {
			_, after, _ := cutSpace(rest)
			after = trimLeftSpace(after)
			word, room := rest[:len(rest)-len(after)], prettyWidth-column
			if rest = after; rest == "" && i == len(lines)-1 {
				room -= reserved
			}
			if piece != "" && utf8.RuneCountInString(p.r.repr(piece+word)) > room {
				pieces, piece = append(pieces, piece), ""
			}
			piece += word
		}
		pieces = append(pieces, piece)
	}
	text := p.r.join(pieces, "\n"+repeatText(" ", column), p.r.repr)
	if outermost && len(pieces) > 1 {
		text = "(" + text + ")"
	}
	p.out.WriteString(text)
}
