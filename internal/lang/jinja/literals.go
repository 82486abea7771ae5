package jinja

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sshplan/sshplan/internal/value"
)

const digitsPattern = `[0-9](?:_?[0-9])*`

var (
	floatLiteral = regexp.MustCompile(`^` + digitsPattern +
		`(?:(?:\.` + digitsPattern + `)?[eE][+-]?` + digitsPattern + `|\.` + digitsPattern + `)`)
	integerLiteral = regexp.MustCompile(`^(?i:0b(?:_?[01])+|0o(?:_?[0-7])+|0x(?:_?[0-9a-f])+|[1-9](?:_?[0-9])*|0(?:_?0)*)`)
)

// scanNumber reads the number at the start of s.
func scanNumber(s string, allowFloat bool) (number value.Value, length int) {
	if text := floatLiteral.FindString(s); text != "" && allowFloat {
		number, _ = ParseFloat(text)
		return number, len(text)
	}
	text := integerLiteral.FindString(s)
	number, ok := ParseInt(text, 0)
	if !ok {
		failf("the integer has more than %d bits", maxIntegerBits)
	}
	return number, len(text)
}

// scanString reads the quoted string at the start of s.
func scanString(s string) (text string, length int) {
	var out strings.Builder
	for i := 1; i < len(s); {
		switch {
		case s[i] == s[0]:
			return out.String(), i + 1
		case s[i] == '\\' && i+1 < len(s):
			i += 1 + unescape(&out, s[i+1:])
		default:
			out.WriteByte(s[i])
			i++
		}
	}
	failf("a string that starts with %c is never closed", s[0])
	return "", 0
}

// unescape reads what follows a backslash. An unknown escape, as in '\d', stays as it is.
func unescape(out *strings.Builder, s string) (length int) {
	if i := strings.IndexByte(`abfnrtv\'"`, s[0]); i >= 0 {
		out.WriteByte("\a\b\f\n\r\t\v\\'\""[i])
		return 1
	}
	if i := strings.IndexByte("xuU", s[0]); i >= 0 {
		length = 1 + 2<<i
		code, err := strconv.ParseUint(s[1:min(length, len(s))], 16, 32)
		if err != nil || length > len(s) || code > utf8.MaxRune {
			failf(`truncated or invalid \%c escape; write \\ for a backslash`, s[0])
		}
		out.WriteRune(rune(code))
		return length
	}
	code := rune(0)
	for ; length < min(3, len(s)) && '0' <= s[length] && s[length] <= '7'; length++ {
		code = code*8 + rune(s[length]-'0')
	}
	switch {
	case length > 0:
		out.WriteRune(code)
	case s[0] == '\n':
		return 1
	default:
		out.WriteByte('\\')
	}
	return length
}

// ParseInt is Python's int(text, base).
func ParseInt(text string, base int) (value.Value, bool) {
	text = strings.ToLower(strings.TrimFunc(text, isSpace))
	digits := trimSign(text)
	sign := text[:len(text)-len(digits)]
	for i, prefix := range [...]string{"0b", "0o", "0x"} {
		if own := [...]int{2, 8, 16}[i]; strings.HasPrefix(digits, prefix) && (base == 0 || base == own) {
			digits, base = strings.TrimPrefix(digits[2:], "_"), own
			break
		}
	}
	if base == 0 {
		base = 10
	}
	digits, ok := dropUnderscores(digits)
	if !ok || base < 2 || base > 36 || trimSign(digits) != digits || len(digits) > maxIntegerBits/6 {
		return nil, false
	}
	if n, err := strconv.ParseInt(sign+digits, base, 0); err == nil {
		return int(n), true
	}
	if n, ok := new(big.Int).SetString(sign+digits, base); ok {
		return n, true
	}
	return nil, false
}

// ParseFloat is Python's float(text).
func ParseFloat(text string) (float64, bool) {
	text, ok := dropUnderscores(strings.TrimFunc(text, isSpace))
	f, err := strconv.ParseFloat(text, 64)
	return f, ok && !strings.ContainsAny(text, "xX") && (err == nil || errors.Is(err, strconv.ErrRange))
}

func dropUnderscores(digits string) (string, bool) {
	misplaced := strings.HasPrefix(digits, "_") || strings.HasSuffix(digits, "_") || strings.Contains(digits, "__")
	return strings.ReplaceAll(digits, "_", ""), !misplaced
}
