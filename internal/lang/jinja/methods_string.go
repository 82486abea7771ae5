package jinja

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sshplan/sshplan/internal/text/splitlines"
	"github.com/sshplan/sshplan/internal/value"
)

func stringMethods() map[string]Func {
	return map[string]Func{
		"lower":      textMethod(strings.ToLower),
		"upper":      textMethod(upper),
		"casefold":   textMethod(func(s string) string { return strings.ToLower(upper(s)) }),
		"capitalize": textMethod(capitalize),
		"title":      textMethod(func(s string) string { return titleAfter(s, func(c rune) bool { return !isCased(c) }) }),
		"swapcase":   textMethod(func(s string) string { return strings.Map(swapCase, s) }),

		"strip":        stripMethod(strings.TrimFunc),
		"lstrip":       stripMethod(strings.TrimLeftFunc),
		"rstrip":       stripMethod(strings.TrimRightFunc),
		"removeprefix": Define("s, prefix", func(a Args) value.Value { return strings.TrimPrefix(a.Text("s"), a.Text("prefix")) }),
		"removesuffix": Define("s, suffix", func(a Args) value.Value { return strings.TrimSuffix(a.Text("s"), a.Text("suffix")) }),
		"replace": Define("s, old, new, count=-1", func(a Args) value.Value {
			return replace(a.Text("s"), a.Text("old"), a.Text("new"), a.Int("count"))
		}),

		"split":      Define("s, sep=None, maxsplit=-1", func(a Args) value.Value { return splitMethod(a, false) }),
		"rsplit":     Define("s, sep=None, maxsplit=-1", func(a Args) value.Value { return splitMethod(a, true) }),
		"splitlines": Define("s, keepends=False", func(a Args) value.Value { return a.r.stringList(splitLines(a.Text("s"), a.Bool("keepends"))) }),
		"partition":  Define("s, sep", func(a Args) value.Value { return partition(a.Text("s"), separator(a), false) }),
		"rpartition": Define("s, sep", func(a Args) value.Value { return partition(a.Text("s"), separator(a), true) }),
		"join": Define("s, items", func(a Args) value.Value {
			return a.r.join(a.Items("items"), a.Text("s"), func(v value.Value) string { return asString(v, "each item") })
		}),

		"startswith": affixMethod(strings.HasPrefix),
		"endswith":   affixMethod(strings.HasSuffix),
		"find":       findMethod(strings.Index, false),
		"rfind":      findMethod(strings.LastIndex, false),
		"index":      findMethod(strings.Index, true),
		"rindex":     findMethod(strings.LastIndex, true),
		"count": Define("s, sub, start=None, end=None", func(a Args) value.Value {
			text, _ := window(a)
			return strings.Count(text, a.Text("sub"))
		}),

		"ljust":      justifyMethod('<'),
		"rjust":      justifyMethod('>'),
		"center":     justifyMethod('^'),
		"zfill":      Define("s, width", zeroFill),
		"expandtabs": Define("s, tabsize=8", expandTabs),

		"format": Define("_format, *args, **kwargs", func(a Args) value.Value {
			return (&braceFormatter{r: a.r, args: a.Rest(), kwargs: a.Kwargs}).format(a.Text("_format"), 0)
		}),
		"format_map": Define("s, mapping", func(a Args) value.Value {
			return (&braceFormatter{r: a.r, kwargs: a.Map("mapping")}).format(a.Text("s"), 0)
		}),
		"encode": Define("s, encoding='utf-8', errors='strict'", recode),
		"decode": Define("s, encoding='utf-8', errors='strict'", recode),

		"isalpha":      classMethod(unicode.IsLetter),
		"isdigit":      classMethod(unicode.IsDigit),
		"isdecimal":    classMethod(unicode.IsDigit),
		"isnumeric":    classMethod(unicode.IsNumber),
		"isalnum":      classMethod(func(c rune) bool { return unicode.IsLetter(c) || unicode.IsNumber(c) }),
		"isspace":      classMethod(isSpace),
		"isascii":      textMethod(isASCII),
		"isprintable":  textMethod(func(s string) bool { return all(s, unicode.IsPrint) }),
		"islower":      textMethod(isLower),
		"isupper":      textMethod(isUpper),
		"istitle":      textMethod(isTitle),
		"isidentifier": textMethod(isIdentifier),
	}
}

func textMethod[T any](f func(string) T) Func {
	return Define("s", func(a Args) value.Value { return f(a.Text("s")) })
}

func classMethod(in func(rune) bool) Func {
	return textMethod(func(s string) bool { return s != "" && all(s, in) })
}

func all(s string, in func(rune) bool) bool { return strings.TrimLeftFunc(s, in) == "" }

func isASCII(s string) bool { return all(s, func(c rune) bool { return c < utf8.RuneSelf }) }

func isCased(c rune) bool { return unicode.IsLower(c) || unicode.IsUpper(c) || unicode.IsTitle(c) }

func isLower(s string) bool { return strings.ContainsFunc(s, isCased) && s == strings.ToLower(s) }

func isUpper(s string) bool { return strings.ContainsFunc(s, isCased) && s == upper(s) }

func isTitle(s string) bool {
	return strings.ContainsFunc(s, isCased) && s == titleAfter(s, func(c rune) bool { return !isCased(c) })
}

func isIdentifier(s string) bool {
	first, _ := utf8.DecodeRuneInString(s)
	return s != "" && !unicode.IsDigit(first) && all(s, isNamePart)
}

func upper(s string) string { return strings.ReplaceAll(strings.ToUpper(s), "ß", "SS") }

func capitalize(s string) string { return titleAfter(s, func(rune) bool { return false }) }

// titleAfter makes capitals of the first character and of each that follows a break, and of no other.
func titleAfter(s string, isBreak func(rune) bool) string {
	starts := true
	return strings.Map(func(c rune) rune {
		mapped := unicode.ToLower(c)
		if starts {
			mapped = unicode.ToTitle(c)
		}
		starts = isBreak(c)
		return mapped
	}, s)
}

func swapCase(c rune) rune {
	if unicode.IsUpper(c) {
		return unicode.ToLower(c)
	}
	return unicode.ToUpper(c)
}

func stripMethod(trim func(string, func(rune) bool) string) Func {
	return Define("s, chars=None", func(a Args) value.Value { return trim(a.Text("s"), strippable(a)) })
}

func strippable(a Args) func(rune) bool {
	if a.Get("chars") == nil {
		return isSpace
	}
	chars := a.Text("chars")
	return func(c rune) bool {
		a.Spend(len(chars) / bytesPerStep)
		return strings.ContainsRune(chars, c)
	}
}

func replace(s, old, replacement string, count int) string {
	if growth := len(replacement) - len(old); growth > 0 {
		found := strings.Count(s, old)
		if count >= 0 {
			found = min(found, count)
		}
		checkTextSize(len(s) + product(found, growth))
	}
	return strings.Replace(s, old, replacement, count)
}

func separator(a Args) string {
	sep := a.Text("sep")
	if sep == "" {
		a.Fail("empty separator")
	}
	return sep
}

func (r *renderer) stringList(parts []string) *value.List {
	r.spend(3 * len(parts))
	return value.Strings(parts)
}

func splitMethod(a Args, fromRight bool) value.Value {
	s, limit := a.Text("s"), a.Int("maxsplit")
	cut, trim := cutSpace, trimLeftSpace
	if fromRight {
		cut, trim = cutLastSpace, func(s string) string { return strings.TrimRightFunc(s, isSpace) }
	}
	bySpace := a.Get("sep") == nil
	if !bySpace {
		cut, trim = cutAt(separator(a), fromRight), func(s string) string { return s }
	}
	var parts []string
	for s = trim(s); len(parts) != limit; {
		part, rest, found := cut(s)
		if !found {
			break
		}
		parts, s = append(parts, part), trim(rest)
		checkItemCount(len(parts))
	}
	if s != "" || !bySpace {
		parts = append(parts, s)
	}
	if fromRight {
		slices.Reverse(parts)
	}
	return a.r.stringList(parts)
}

// cutter takes one part off an end of a string.
type cutter = func(s string) (part, rest string, found bool)

func cutAt(sep string, fromRight bool) cutter {
	return func(s string) (string, string, bool) {
		if !fromRight {
			return strings.Cut(s, sep)
		}
		if i := strings.LastIndex(s, sep); i >= 0 {
			return s[i+len(sep):], s[:i], true
		}
		return s, "", false
	}
}

func isNotSpace(c rune) bool { return !isSpace(c) }

func cutSpace(s string) (part, rest string, found bool) {
	rest = strings.TrimLeftFunc(s, isNotSpace)
	return s[:len(s)-len(rest)], rest, rest != ""
}

func cutLastSpace(s string) (part, rest string, found bool) {
	rest = strings.TrimRightFunc(s, isNotSpace)
	return s[len(rest):], rest, rest != ""
}

func partition(s, sep string, fromRight bool) value.Value {
	part, rest, found := cutAt(sep, fromRight)(s)
	if !found {
		sep = ""
	}
	if fromRight {
		return value.NewTuple(rest, sep, part)
	}
	return value.NewTuple(part, sep, rest)
}

// splitLines collects lines, within the limit on a list's size.
func splitLines(s string, keepEnds bool) []string {
	var lines []string
	for line := range splitlines.Seq(s, keepEnds) {
		lines = append(lines, line)
		checkItemCount(len(lines))
	}
	return lines
}

func (r *renderer) join(items []value.Value, sep string, text func(value.Value) string) string {
	var out strings.Builder
	for i, item := range items {
		if i > 0 {
			out.WriteString(sep)
		}
		out.WriteString(text(item))
		checkTextSize(out.Len())
	}
	r.spend(len(items))
	return out.String()
}

// window returns s[start:end] and the number of characters before it.
func window(a Args) (text string, offset int) {
	s, start, end := a.Text("s"), a.Get("start"), a.Get("end")
	if start == nil && end == nil {
		return s, 0
	}
	characters := []rune(s)
	return string(sliceOf(characters, start, end, nil)), bound(start, len(characters), 0, 0)
}

func affixMethod(has func(s, affix string) bool) Func {
	return Define("s, affix, start=None, end=None", func(a Args) value.Value {
		text, _ := window(a)
		if _, several := a.Get("affix").(*value.List); !several {
			return has(text, a.Text("affix"))
		}
		return slices.ContainsFunc(a.Items("affix"), func(v value.Value) bool { return has(text, asString(v, "each affix")) })
	})
}

func findMethod(search func(s, sub string) int, mustFind bool) Func {
	return Define("s, sub, start=None, end=None", func(a Args) value.Value {
		text, offset := window(a)
		if i := search(text, a.Text("sub")); i >= 0 {
			return offset + utf8.RuneCountInString(text[:i])
		}
		if mustFind {
			a.Fail("substring not found")
		}
		return -1
	})
}

func justifyMethod(align byte) Func {
	return Define("s, width, fillchar=' '", func(a Args) value.Value {
		fill := a.Text("fillchar")
		if utf8.RuneCountInString(fill) != 1 {
			a.Fail("the fill character must be exactly one character long")
		}
		return justify(a.Text("s"), a.Int("width"), fill, align)
	})
}

func justify(s string, width int, fill string, align byte) string {
	// Unlike a format, str.center puts the odd space on the left if the width is odd.
	if gap := width - utf8.RuneCountInString(s); align == '^' && gap > 0 && gap&width&1 == 1 {
		s = fill + s
	}
	return formatSpec{fill: fill, width: max(width, 0)}.pad("", s, align)
}

func zeroFill(a Args) value.Value {
	s := a.Text("s")
	digits := trimSign(s)
	return formatSpec{fill: "0", width: max(a.Int("width"), 0)}.pad(s[:len(s)-len(digits)], digits, '=')
}

func expandTabs(a Args) value.Value {
	var out strings.Builder
	column, size := 0, a.Int("tabsize")
	for _, c := range a.Text("s") {
		switch {
		case c == '\n' || c == '\r':
			out.WriteRune(c)
			column = 0
		case c != '\t':
			out.WriteRune(c)
			column++
		case size > 0:
			out.WriteString(repeatText(" ", size-column%size))
			checkTextSize(out.Len())
			column = 0
		}
	}
	return out.String()
}

// recode changes nothing, since strings and bytes are one type here, in UTF-8.
func recode(a Args) value.Value {
	s, encoding := a.Text("s"), strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(a.Text("encoding")))
	if encoding != "utf8" && (!isASCII(s) || !slices.Contains([]string{"ascii", "latin1", "iso88591"}, encoding)) {
		a.Fail("cannot convert this text to or from '%s'; only UTF-8 is supported", a.Text("encoding"))
	}
	return s
}
