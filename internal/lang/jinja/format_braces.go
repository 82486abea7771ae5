package jinja

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sshplan/sshplan/internal/value"
)

// braceFormatter is Python's str.format.
type braceFormatter struct {
	r         *renderer
	args      []value.Value
	kwargs    *value.Map
	automatic int // the argument that the next {} takes
}

func (b *braceFormatter) format(format string, depth int) string {
	if depth > 2 {
		failf("Max string recursion exceeded")
	}
	var out strings.Builder
	for {
		start := strings.IndexAny(format, "{}")
		if start < 0 {
			return out.String() + format
		}
		out.WriteString(format[:start])
		if format = format[start:]; len(format) > 1 && format[1] == format[0] {
			out.WriteByte(format[0])
			format = format[2:]
			continue
		}
		end := closingBrace(format)
		b.r.spend(2 * stepsPerCall)
		out.WriteString(b.field(format[1:end], depth))
		checkTextSize(out.Len())
		format = format[end+1:]
	}
}

func closingBrace(field string) int {
	for i, open := 0, 0; i < len(field) && field[0] == '{'; i++ {
		switch field[i] {
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i
			}
		}
	}
	failf("Single '%c' encountered in format string", field[0])
	return 0
}

func (b *braceFormatter) field(field string, depth int) string {
	c := cursor{field}
	v := b.argument(c.until(".[!:"))
	for step := c.oneOf(".["); step != 0; step = c.oneOf(".[") {
		if step == '.' {
			name := c.until(".[!:")
			v = b.r.attribute(v, name, name)
			continue
		}
		v = b.r.item(v, indexOrName(c.until("]")))
		c.oneOf("]")
	}
	if c.oneOf("!") != 0 {
		conversion := c.oneOf("sra")
		if conversion == 0 {
			failf("unknown conversion in the field {%s}", field)
		}
		v = b.r.convert(conversion, v)
	}
	if c.oneOf(":") == 0 && c.rest != "" {
		failf("expected ':' in the field {%s}", field)
	}
	return b.r.formatValue(v, b.format(c.rest, depth+1))
}

func (c *cursor) until(stops string) string {
	end := strings.IndexAny(c.rest, stops)
	if end < 0 {
		end = len(c.rest)
	}
	text := c.rest[:end]
	c.rest = c.rest[end:]
	return text
}

func indexOrName(text string) value.Value {
	if i, err := strconv.Atoi(text); err == nil && trimSign(text) == text {
		return i
	}
	return text
}

func (b *braceFormatter) argument(name string) value.Value {
	key := indexOrName(name)
	if name == "" {
		key = b.automatic
		b.automatic++
	}
	if i, ok := key.(int); ok && i < len(b.args) {
		return b.args[i]
	}
	v, ok := b.kwargs.Get(key)
	if !ok {
		failf("the format needs the argument %s", value.Repr(key))
	}
	return v
}

// formatValue is Python's format(v, spec).
func (r *renderer) formatValue(v value.Value, text string) string {
	if text == "" {
		return r.str(v)
	}
	v = concrete(v)
	n := number(v)
	spec := parseFormatSpec(text, n != nil)
	if n != nil {
		return spec.number(n)
	}
	s, ok := v.(string)
	if !ok || (spec.verb != 0 && spec.verb != 's') {
		failf("the format '%s' does not suit an object of type '%s'", text, value.TypeName(v))
	}
	return spec.text(s)
}

func parseFormatSpec(text string, forNumber bool) formatSpec {
	const alignments = "<>^="
	spec, c := formatSpec{precision: -1}, cursor{text}
	if _, size := utf8.DecodeRuneInString(text); size < len(text) && strings.IndexByte(alignments, text[size]) >= 0 {
		spec.fill, c.rest = text[:size], text[size:]
	}
	spec.align = c.oneOf(alignments)
	if sign := c.oneOf("+- "); sign != '-' {
		spec.sign = sign
	}
	spec.alternate = c.oneOf("#") != 0
	if zeros := c.oneOf("0") != 0; zeros && spec.fill == "" {
		if spec.fill = "0"; spec.align == 0 && forNumber {
			spec.align = '='
		}
	} else if spec.fill == "" {
		spec.fill = " "
	}
	spec.width = c.count()
	if separator := c.oneOf(",_"); separator != 0 {
		spec.grouping = string(rune(separator))
	}
	if c.oneOf(".") != 0 {
		spec.precision = c.count()
	}
	if spec.verb = c.oneOf("sbcdeEfFgGnoxX%"); c.rest != "" {
		failf("Invalid format specifier '%s'", text)
	}
	return spec
}
