package jinja

import (
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// percentFormatter is Python's format % operand.
type percentFormatter struct {
	cursor
	r       *renderer
	operand value.Value
	unused  []value.Value
}

func (r *renderer) percentFormat(format string, operand value.Value) string {
	p := percentFormatter{cursor: cursor{format}, r: r, operand: operand, unused: []value.Value{operand}}
	list, isList := operand.(*value.List)
	isTuple := isList && list.Tuple
	if isTuple {
		p.unused = list.Items
	}
	var out strings.Builder
	for {
		text, rest, found := strings.Cut(p.rest, "%")
		out.WriteString(text)
		if p.rest = rest; !found {
			break
		}
		r.spend(2 * stepsPerCall)
		out.WriteString(p.directive())
		checkTextSize(out.Len())
	}
	if len(p.unused) > 0 && (isTuple || !isContainer(operand)) {
		failf("not all arguments converted during string formatting")
	}
	return out.String()
}

func (p *percentFormatter) next() value.Value {
	if len(p.unused) == 0 {
		failf("not enough arguments for format string")
	}
	v := p.unused[0]
	p.unused = p.unused[1:]
	return v
}

func (p *percentFormatter) directive() string {
	if p.oneOf("%") != 0 {
		return "%"
	}
	if p.oneOf("(") != 0 {
		key, rest, _ := strings.Cut(p.rest, ")")
		v, ok := asMap(p.operand, "the operand of a format with names").Get(key)
		if !ok {
			failf("the format needs the key %s", value.Repr(key))
		}
		p.rest, p.unused = rest, []value.Value{v}
	}
	spec, zeros := p.spec()
	v := p.next()
	switch spec.verb {
	case 's', 'r', 'a':
		return spec.text(p.r.convert(spec.verb, v))
	case 'c':
		if character, ok := v.(string); ok {
			return spec.text(character)
		}
	case 'd', 'i', 'u':
		spec.verb, v = 'd', toBig(asNumber(v, "the value for %d"))
	}
	if spec.minDigits = spec.precision; zeros && spec.align != '<' {
		spec.fill, spec.align = "0", '='
	}
	return spec.number(asNumber(v, "the value for a numeric format"))
}

func (p *percentFormatter) spec() (spec formatSpec, zeros bool) {
	rest := strings.TrimLeft(p.rest, "-+ #0")
	flags := p.rest[:len(p.rest)-len(rest)]
	p.rest = rest
	spec = formatSpec{fill: " ", align: '>', precision: -1, alternate: strings.Contains(flags, "#"), width: p.size()}
	if strings.Contains(flags, "-") || spec.width < 0 {
		spec.align, spec.width = '<', max(spec.width, -spec.width)
	}
	if strings.Contains(flags, "+") {
		spec.sign = '+'
	} else if strings.Contains(flags, " ") {
		spec.sign = ' '
	}
	if p.oneOf(".") != 0 {
		spec.precision = max(p.size(), 0)
	}
	p.oneOf("hlL")
	if spec.verb = p.oneOf("sracdiuoxXeEfFgG"); spec.verb == 0 {
		failf("incomplete or unsupported format '%%%.1s'; write %%%% for a percent sign", p.rest)
	}
	return spec, strings.Contains(flags, "0")
}

func (p *percentFormatter) size() int {
	if p.oneOf("*") != 0 {
		return asInt(p.next(), "the value for *")
	}
	return p.count()
}
