package saltjinja

import (
	"math"
	"math/big"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
)

func textFilters() table {
	return table{
		"skip":     jinja.Define("data", func(jinja.Args) value.Value { return "" }),
		"quote":    jinja.Define("txt", shellQuote),
		"to_bool":  jinja.Define("val", toBool),
		"to_bytes": stringFilter(func(s string) string { return s }),
		"to_num": jinja.Define("text", func(a jinja.Args) value.Value {
			if _, ok := a.Get("text").(string); ok {
				return toNumber(a.Text("text"))
			}
			return truncated(a, a.Get("text"))
		}),
		"is_hex": jinja.Define("value", func(a jinja.Args) value.Value {
			text, _ := a.Get("value").(string)
			_, ok := jinja.ParseInt(text, 16)
			return ok
		}),
		"contains_whitespace": stringFilter(func(s string) bool { return strings.ContainsFunc(s, unicode.IsSpace) }),
		"human_to_bytes":      jinja.Define("size, default_unit='B', handle_metric=False", humanToBytes),
		"to_snake_case":       stringFilter(snakeCase),
		"to_camelcase":        jinja.Define("snake_input, uppercamel=False", camelCase),
		"path_join":           jinja.Define("*parts, **kwargs", joinPath),
	}
}

func stringFilter[T any](f func(string) T) jinja.Func {
	return jinja.Define("text", func(a jinja.Args) value.Value { return f(a.Text("text")) })
}

// shellQuote is Python's shlex.quote, to the byte, since the result often becomes a state's name.
func shellQuote(a jinja.Args) value.Value {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"
	if !a.Bool("txt") {
		return "''"
	}
	text := a.Text("txt")
	if strings.Trim(text, safe) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'"
}

func toBool(a jinja.Args) value.Value {
	switch v := a.Get("val"); value.TypeName(v) {
	case "str":
		return slices.Contains([]string{"yes", "1", "true"}, strings.ToLower(a.Text("val")))
	case "int", "bool":
		order, _ := value.CompareNumbers(v, 0)
		return order > 0
	case "list", "dict":
		return value.Truth(v)
	}
	return false
}

// toNumber returns text itself if it is no number.
func toNumber(text string) value.Value {
	if n, ok := jinja.ParseInt(text, 10); ok {
		return n
	}
	if f, ok := jinja.ParseFloat(text); ok {
		return f
	}
	return text
}

// truncated is Python's int(n).
func truncated(a jinja.Args, n value.Value) value.Value {
	f, ok := n.(float64)
	if !ok {
		return a.Operate("+", n, 0)
	}
	if math.IsNaN(f) || math.IsInf(f, 0) {
		a.Fail("cannot convert float %s to integer", value.Repr(f))
	}
	whole, _ := big.NewFloat(f).Int(nil)
	return value.Integer(whole)
}

// humanToBytes gives 0 for what it cannot read, as Salt does.
func humanToBytes(a jinja.Args) value.Value {
	text := strings.TrimSpace(a.Str("size"))
	unit := strings.TrimLeft(text, "0123456789.")
	amount := toNumber(text[:len(text)-len(unit)])
	if unit = strings.TrimSpace(unit); unit == "" {
		unit = a.Text("default_unit")
	}
	unit = strings.ToLower(unit)
	if _, unreadable := amount.(string); unreadable || unit == "" {
		return 0
	}
	power, suffix, base := strings.IndexByte("bkmgtpezy", unit[0]), unit[1:], 1024
	if power < 0 || (suffix != "" && (power == 0 || (suffix != "b" && suffix != "ib"))) {
		return 0
	}
	if suffix == "b" && a.Bool("handle_metric") {
		base = 1000
	}
	return truncated(a, a.Operate("*", amount, a.Operate("**", base, power)))
}

func snakeCase(camel string) string {
	var out strings.Builder
	letters := []rune(camel)
	for i, c := range letters {
		if i > 0 && unicode.IsUpper(c) && (unicode.IsLower(letters[i-1]) || (i+1 < len(letters) && unicode.IsLower(letters[i+1]))) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(c))
	}
	return out.String()
}

func camelCase(a jinja.Args) value.Value {
	words := strings.Split(a.Text("snake_input"), "_")
	for i, word := range words {
		if a.Spend(8); i > 0 || a.Bool("uppercamel") {
			capitalized, _ := a.CallMethod(word, "capitalize", nil, nil)
			words[i] = value.Str(capitalized)
		}
	}
	return strings.Join(words, "")
}

// joinPath always uses slashes, since the path is for a host.
func joinPath(a jinja.Args) value.Value {
	keywords(a, "use_posixpath", true)
	var parts []string
	for _, part := range a.Rest() {
		parts = append(parts, path.Clean(a.TextOf(part, "each part")))
	}
	return path.Join(parts...)
}
