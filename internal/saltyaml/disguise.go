package saltyaml

import (
	"regexp"
	"strings"
)

// disguise hides from the library two things that it refuses and Salt accepts:
// a "?" inside an unquoted word in [...] or {...}, and JSON's escape "\/". Each
// is replaced by a Unicode noncharacter, and put back in the parsed scalars.
type disguise bool

const (
	hiddenQuestion = "\U0010fffe"
	hiddenSlash    = "\U0010ffff"
)

var (
	questionInWord = regexp.MustCompile(`[^\s\[{,?]\?+`)
	hideSlashes    = strings.NewReplacer(`\\`, `\\`, `\/`, hiddenSlash)
	showAsWritten  = strings.NewReplacer(hiddenQuestion, "?", hiddenSlash, `\/`)
	showUnescaped  = strings.NewReplacer(hiddenQuestion, "?", hiddenSlash, "/")
)

func disguised(text string) (disguise, string) {
	if strings.ContainsAny(text, hiddenQuestion+hiddenSlash) {
		return false, text
	}
	return true, questionInWord.ReplaceAllStringFunc(hideSlashes.Replace(text), func(match string) string {
		return strings.ReplaceAll(match, "?", hiddenQuestion)
	})
}

func (d disguise) lift(scalar string, doubleQuoted bool) string {
	switch {
	case !bool(d):
		return scalar
	case doubleQuoted:
		return showUnescaped.Replace(scalar)
	}
	return showAsWritten.Replace(scalar)
}
