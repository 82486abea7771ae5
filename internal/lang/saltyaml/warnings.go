package saltyaml

import (
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sshplan/sshplan/internal/value"
)

// What word processors and web pages put in place of quotes and spaces. To YAML they are letters.
const (
	curlyQuotes   = "\u2018\u2019\u201c\u201d\u201e"
	noBreakSpaces = "\u00a0\u202f\u2007\u3000"
)

var (
	curlyQuoted = regexp.MustCompile(`(?s)^[` + curlyQuotes + `].*[` + curlyQuotes + `]$`)
	// As indentation, or after a list's dash or a key's colon.
	misplacedSpace = regexp.MustCompile(`^(-|[\w.-]+:)?[` + noBreakSpaces + `]`)
)

// warnIfMisread never shows text, which may be a password.
func (l *loader) warnIfMisread(n *yaml.Node, key, v value.Value, at value.Origin) {
	switch {
	case n.Style != 0:
	case curlyQuoted.MatchString(n.Value):
		l.Warn(fmt.Sprintf(`%s: curly quotes do not quote, and stay in the text; type ' or "`, at))
	case misplacedSpace.MatchString(n.Value):
		l.Warn(fmt.Sprintf("%s: YAML reads the no-break space here as part of a word; type a plain space", at))
	case !l.KeepsSpelling:
		if warning := Respelling(key, v, at); warning != "" {
			l.Warn(warning)
		}
	}
}

// respeltForm matches what is typed as a version, an ID or a pair of ports.
var respeltForm = regexp.MustCompile(`^(0[0-9]+|[0-9]+\.[0-9]+|[0-9]+(:[0-9]+)+)$`)

// Respelling returns a warning if v, found under key, is a number that does not
// print as it was typed: a version such as 1.10, an ID such as 010, or 22:22.
// It returns "" for all else, and for a file mode, which means the same either way.
func Respelling(key, v value.Value, at value.Origin) string {
	if at.Spelling == "" || !respeltForm.MatchString(at.Spelling) || value.Str(v) == at.Spelling || isFileMode(key, at.Spelling) {
		return ""
	}
	return fmt.Sprintf("%s: YAML reads %s as the number %s; write '%[2]s' to keep it as typed", at, at.Spelling, value.Str(v))
}

var usualMode = regexp.MustCompile(`^0[0-7]?[4-7][04-7][04-7]$`)

func isFileMode(key value.Value, spelling string) bool {
	name, _ := key.(string)
	name = strings.ToLower(name)
	named := strings.Contains(name, "mode") || strings.Contains(name, "mask") || strings.Contains(name, "perm")
	return usualMode.MatchString(spelling) || (named && !strings.ContainsAny(spelling, ".:"))
}
