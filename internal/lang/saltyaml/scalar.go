package saltyaml

import (
	"encoding/base64"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sshplan/sshplan/internal/value"
)

// maxDigits is the length of the longest number, as in Python.
const maxDigits = 4300

// The forms of YAML 1.1's types, from yaml.org/type, as PyYAML narrows them.
var (
	intForm   = regexp.MustCompile(`^[-+]?(0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(:[0-5]?[0-9])*)$`)
	octalForm = regexp.MustCompile(`^0[0-7_]+$`)
	floatForm = regexp.MustCompile(`^(([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
)

func (l *loader) scalar(n *yaml.Node) (v value.Value, spelling string, err error) {
	text := l.disguise.lift(n.Value, n.Style&yaml.DoubleQuotedStyle != 0)
	if tag := explicitTag(n); tag != "" {
		v, err = l.tagged(n, tag, text)
		return v, "", err
	}
	if n.Style != 0 {
		return text, "", nil
	}
	if text == "=" || text == "<<" {
		return nil, "", l.errorAt(n.Line, "a bare %s is not a value; put it in quotes", text)
	}
	v = resolve(text)
	if _, isText := v.(string); isText {
		return v, "", nil
	}
	if l.Octal && octalForm.MatchString(text) {
		v = resolve("+" + text) // after a sign, the zero counts
	}
	return v, text, nil
}

// resolve returns the value of an unquoted scalar.
func resolve(text string) value.Value {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	}
	if !strings.ContainsAny(text[:1], "0123456789+-.") || len(text) > maxDigits {
		return text
	}
	if intForm.MatchString(text) {
		if n, ok := parseInt(text); ok {
			return n
		}
	} else if floatForm.MatchString(text) {
		if f, ok := parseFloat(text); ok {
			return f
		}
	}
	return text
}

func (l *loader) tagged(n *yaml.Node, tag, text string) (v value.Value, err error) {
	ok := true
	switch tag {
	case "!!str", "!!python/unicode", "!!timestamp":
		v = text
	case "!!null":
	case "!!bool":
		v, ok = resolve(strings.ToLower(text)).(bool)
	case "!!int":
		v, ok = parseInt(text)
	case "!!float":
		v, ok = parseFloat(text)
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		v, ok = string(data), err == nil
	default:
		return nil, l.unknownTag(n, tag)
	}
	if !ok {
		return nil, l.errorAt(n.Line, "this is not a valid %s", tag)
	}
	return v, nil
}

func parseInt(text string) (value.Value, bool) {
	if len(text) > maxDigits {
		return nil, false
	}
	text = strings.ReplaceAll(text, "_", "")
	digits := strings.TrimLeft(text, "+-")
	base := 0
	if digits == text && !strings.HasPrefix(text, "0x") && !strings.HasPrefix(text, "0b") {
		base = 10 // Salt's construct_scalar drops leading zeros, but not after a sign.
	}
	total, sixty := new(big.Int), big.NewInt(60)
	for part := range strings.SplitSeq(digits, ":") {
		n, ok := new(big.Int).SetString(part, base)
		if !ok {
			return nil, false
		}
		total.Mul(total, sixty).Add(total, n)
		base = 10
	}
	if strings.HasPrefix(text, "-") {
		total.Neg(total)
	}
	return value.Integer(total), true
}

func parseFloat(text string) (float64, bool) {
	text = strings.ToLower(strings.ReplaceAll(text, "_", ""))
	digits, total := strings.TrimLeft(text, "+-"), 0.0
	if digits == ".inf" || digits == ".nan" {
		digits = digits[1:]
	}
	for part := range strings.SplitSeq(digits, ":") {
		f, err := strconv.ParseFloat(part, 64)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return 0, false
		}
		total = total*60 + f
	}
	if strings.HasPrefix(text, "-") {
		total = math.Copysign(total, -1)
	}
	return total, true
}
