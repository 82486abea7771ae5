package saltyaml

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

// disguise hides from the library three things that it refuses: a "?" inside an
// unquoted word in [...] or {...}, and JSON's escapes "\/" and "\ud83d\ude00". Each
// is replaced by a Unicode noncharacter, and put back in the parsed scalars.
type disguise bool

const (
	hiddenQuestion  = "\U0010fffe"
	hiddenBackslash = "\U0010ffff"
	jsonEscape      = `(?:/|u([dD][89abAB][[:xdigit:]]{2})\\u([dD][c-fC-F][[:xdigit:]]{2}))`
)

var (
	questionInWord = regexp.MustCompile(`[^\s\[{,?]\?+`)
	escapeToHide   = regexp.MustCompile(`\\\\|\\` + jsonEscape)
	hiddenEscape   = regexp.MustCompile(hiddenBackslash + strings.ReplaceAll(jsonEscape, `\\`, hiddenBackslash))
	showAsWritten  = strings.NewReplacer(hiddenQuestion, "?", hiddenBackslash, `\`)
)

func disguised(text string) (disguise, string) {
	if strings.ContainsAny(text, hiddenQuestion+hiddenBackslash) {
		return false, text
	}
	text = escapeToHide.ReplaceAllStringFunc(text, func(match string) string {
		if match == `\\` {
			return match
		}
		return strings.ReplaceAll(match, `\`, hiddenBackslash)
	})
	return true, questionInWord.ReplaceAllStringFunc(text, func(match string) string {
		return strings.ReplaceAll(match, "?", hiddenQuestion)
	})
}

func (d disguise) lift(scalar string, doubleQuoted bool) string {
	if !d {
		return scalar
	}
	if doubleQuoted {
		scalar = hiddenEscape.ReplaceAllStringFunc(scalar, unescape)
	}
	return showAsWritten.Replace(scalar)
}

func unescape(hidden string) string {
	halves := hiddenEscape.FindStringSubmatch(hidden)
	if halves[1] == "" {
		return "/"
	}
	high, _ := strconv.ParseUint(halves[1], 16, 16)
	low, _ := strconv.ParseUint(halves[2], 16, 16)
	return string(utf16.DecodeRune(rune(high), rune(low)))
}
