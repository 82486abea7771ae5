package value

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Str is Python's str(v).
func Str(v Value) string {
	switch v := v.(type) {
	case string:
		return v
	case int:
		return strconv.Itoa(v)
	case fmt.Stringer:
		return v.String()
	}
	return Repr(v)
}

// Repr is Python's repr(v). It stops soon after MaxText bytes.
func Repr(v Value) string {
	var p printer
	p.print(v)
	return string(p.buf)
}

// String is Python's str(l).
func (l *List) String() string { return Repr(l) }

// String is Python's str(m).
func (m *Map) String() string { return Repr(m) }

// Wrapper is a template engine's type that prints as data between two texts,
// such as dict_keys(['a']).
type Wrapper interface {
	Wrapped() (before string, inner Value, after string)
}

type printer struct {
	buf  []byte
	open []Value // the containers that are being printed
}

func (p *printer) write(s string) { p.buf = append(p.buf, s...) }

func (p *printer) print(v Value) {
	switch v := v.(type) {
	case nil:
		p.write("None")
	case bool:
		if v {
			p.write("True")
		} else {
			p.write("False")
		}
	case int:
		p.buf = strconv.AppendInt(p.buf, int64(v), 10)
	case *big.Int:
		p.buf = v.Append(p.buf, 10)
	case float64:
		p.write(formatFloat(v))
	case string:
		p.quote(v)
	case *List:
		p.list(v)
	case *Map:
		p.container(v, "{", "}", v.Len(), func(i int) {
			p.print(v.entries[i].key)
			p.write(": ")
			p.print(v.entries[i].value)
		})
	case Wrapper:
		before, inner, after := v.Wrapped()
		p.container(nil, before, after, 1, func(int) { p.print(inner) })
	case interface{ Repr() string }:
		p.write(v.Repr())
	case StandIn:
		p.print(v.Plain())
	case fmt.Stringer:
		p.write(v.String())
	default:
		p.write("<" + TypeName(v) + ">")
	}
}

func (p *printer) list(l *List) {
	before, after := "[", "]"
	if l != nil && l.Tuple {
		before, after = "(", ")"
		if l.Len() == 1 {
			after = ",)"
		}
	}
	p.container(l, before, after, l.Len(), func(i int) { p.print(l.Items[i]) })
}

func (p *printer) container(identity Value, before, after string, n int, item func(int)) {
	p.write(before)
	if len(p.open) > MaxDepth || (identity != nil && slices.Contains(p.open, identity)) {
		p.write("..." + after)
		return
	}
	p.open = append(p.open, identity)
	for i := 0; i < n && len(p.buf) <= MaxText; i++ {
		if i > 0 {
			p.write(", ")
		}
		item(i)
	}
	p.open = p.open[:len(p.open)-1]
	p.write(after)
}

func (p *printer) quote(s string) {
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	p.buf = append(p.buf, byte(quote))
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == quote || r == '\\':
			p.buf = append(p.buf, '\\', byte(r))
		case r == '\n':
			p.write(`\n`)
		case r == '\r':
			p.write(`\r`)
		case r == '\t':
			p.write(`\t`)
		case r == utf8.RuneError && size == 1:
			p.buf = fmt.Appendf(p.buf, `\x%02x`, s[0])
		case unicode.IsPrint(r):
			p.write(s[:size])
		case r <= 0xff:
			p.buf = fmt.Appendf(p.buf, `\x%02x`, r)
		case r <= 0xffff:
			p.buf = fmt.Appendf(p.buf, `\u%04x`, r)
		default:
			p.buf = fmt.Appendf(p.buf, `\U%08x`, r)
		}
		s = s[size:]
	}
	p.buf = append(p.buf, byte(quote))
}

func formatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	text := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
