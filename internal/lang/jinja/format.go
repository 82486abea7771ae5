package jinja

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sshplan/sshplan/internal/value"
)

// formatSpec says how one value is laid out, for both % and str.format.
type formatSpec struct {
	fill      string
	align     byte // < > ^ or =; 0 is the default of the type
	sign      byte // + or space for positive numbers, or 0
	alternate bool
	width     int
	grouping  string
	precision int // -1 if none is given
	verb      byte
	minDigits int // of an integer
}

func (f formatSpec) text(s string) string {
	if f.precision >= 0 && f.precision < utf8.RuneCountInString(s) {
		s = string([]rune(s)[:f.precision])
	}
	return f.pad("", s, '<')
}

func (f formatSpec) pad(prefix, body string, align byte) string {
	if f.align != 0 {
		align = f.align
	}
	gap := f.width - len(prefix) - utf8.RuneCountInString(body)
	switch align {
	case '<':
		return prefix + body + repeatText(f.fill, gap)
	case '^':
		return repeatText(f.fill, gap/2) + prefix + body + repeatText(f.fill, gap-gap/2)
	case '=':
		return prefix + repeatText(f.fill, gap) + body
	}
	return repeatText(f.fill, gap) + prefix + body
}

func (f formatSpec) number(n value.Value) string {
	prefix, digits := "", ""
	if isNegative(n) {
		prefix = "-"
	} else if f.sign != 0 {
		prefix = string(rune(f.sign))
	}
	switch {
	case f.verb == 'c' && !isFloat(n):
		return f.pad("", string(rune(asInt(n, "a character's code"))), '>')
	case strings.IndexByte("\x00dnboxX", f.verb) >= 0 && !isFloat(n):
		if digits = f.integerDigits(n); f.alternate && strings.IndexByte("boxX", f.verb) >= 0 {
			prefix += "0" + string(rune(f.verb))
		}
	case strings.IndexByte("\x00neEfFgG%", f.verb) >= 0:
		digits = f.floatDigits(math.Abs(toFloat(n)))
	default:
		failf("Unknown format code '%c' for object of type '%s'", f.verb, value.TypeName(n))
	}
	if 'A' <= f.verb && f.verb <= 'Z' {
		digits = strings.ToUpper(digits)
	}
	return f.pad(prefix, digits, '>')
}

func (f formatSpec) integerDigits(n value.Value) string {
	base, groupSize := 10, 3
	if i := strings.IndexByte("boxX", f.verb); i >= 0 {
		base, groupSize = [...]int{2, 8, 16, 16}[i], 4
	}
	digits := strings.TrimPrefix(toBig(n).Text(base), "-")
	return f.group(repeatText("0", f.minDigits-len(digits))+digits, groupSize)
}

func (f formatSpec) floatDigits(x float64) string {
	if math.IsNaN(x) || math.IsInf(x, 0) || (f.verb == 0 && f.precision < 0) {
		return f.groupWhole(value.Repr(x))
	}
	precision := f.precision
	if precision < 0 {
		precision = 6
	}
	checkTextSize(precision)
	switch f.verb {
	case 'e', 'E':
		return strconv.FormatFloat(x, 'e', precision, 64)
	case 'f', 'F':
		return f.groupWhole(strconv.FormatFloat(x, 'f', precision, 64))
	case '%':
		return f.groupWhole(strconv.FormatFloat(x*100, 'f', precision, 64)) + "%"
	}
	return f.groupWhole(f.significant(x, max(precision, 1)))
}

// significant is the format g, which picks the notation by the exponent.
func (f formatSpec) significant(x float64, digits int) string {
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'e', digits-1, 64), "e")
	power, _ := strconv.Atoi(exponent)
	exponent = "e" + exponent
	if power >= -4 && (power < digits-1 || (power == digits-1 && f.verb != 0)) {
		mantissa, exponent = strconv.FormatFloat(x, 'f', digits-1-power, 64), ""
	}
	if strings.Contains(mantissa, ".") && !f.alternate {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if f.verb == 0 && exponent == "" && !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	return mantissa + exponent
}

func (f formatSpec) groupWhole(digits string) string {
	rest := strings.TrimLeft(digits, decimalDigits)
	return f.group(digits[:len(digits)-len(rest)], 3) + rest
}

func (f formatSpec) group(digits string, size int) string {
	if f.grouping == "" {
		return digits
	}
	var out strings.Builder
	for i := range len(digits) {
		if i > 0 && (len(digits)-i)%size == 0 {
			out.WriteString(f.grouping)
		}
		out.WriteByte(digits[i])
	}
	return out.String()
}

const decimalDigits = "0123456789"

// cursor reads a format from left to right.
type cursor struct{ rest string }

// oneOf consumes the next byte if it is in the set, and else returns 0.
func (c *cursor) oneOf(set string) byte {
	if c.rest == "" || strings.IndexByte(set, c.rest[0]) < 0 {
		return 0
	}
	first := c.rest[0]
	c.rest = c.rest[1:]
	return first
}

func (c *cursor) count() int {
	n := 0
	for digit := c.oneOf(decimalDigits); digit != 0; digit = c.oneOf(decimalDigits) {
		n = n*10 + int(digit-'0')
		checkTextSize(n)
	}
	return n
}

// convert applies the conversion s, r or a.
func (r *renderer) convert(conversion byte, v value.Value) string {
	if conversion == 's' {
		return r.str(v)
	}
	text := r.repr(v)
	if conversion == 'r' {
		return text
	}
	var out strings.Builder
	for _, c := range text {
		switch {
		case c < utf8.RuneSelf:
			out.WriteRune(c)
		case c <= 0xff:
			out.WriteString(`\x` + strconv.FormatInt(int64(c), 16))
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		}
	}
	return out.String()
}
