package file

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// splitLines is Python's str.splitlines.
func splitLines(text string) []string {
	var lines []string
	for text != "" {
		end := strings.IndexAny(text, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			return append(lines, text)
		}
		_, width := utf8.DecodeRuneInString(text[end:])
		if strings.HasPrefix(text[end:], "\r\n") {
			width = 2
		}
		lines, text = append(lines, text[:end]), text[end+width:]
	}
	return lines
}

// joinLines ends each line with a newline.
func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// terminated ends the last line of a text, if it has one.
func terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// textsOf returns each item of a list, or any other value, as Python prints it.
func textsOf(v modules.Value) []string {
	list, ok := v.(*value.List)
	if !ok {
		return []string{value.Str(v)}
	}
	texts := make([]string, list.Len())
	for i, item := range list.Items {
		texts[i] = value.Str(item)
	}
	return texts
}

type encodingArgs struct {
	Encoding       charset `salt:"encoding" help:"The file's character set: utf-8, utf-8-sig, utf-16, utf-16-le, utf-16-be, latin-1, iso-8859-15 or cp1252."`
	EncodingErrors string  `salt:"encoding_errors" default:"strict" help:"What becomes of a character that the set lacks: strict (an error), replace (?) or ignore."`
}

type charset struct{ encoding.Encoding }

var charsets = map[string]encoding.Encoding{
	"utf8": unicode.UTF8, "utf8sig": unicode.UTF8BOM, "utf16": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"utf16le": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "utf16be": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	"latin1": charmap.ISO8859_1, "iso88591": charmap.ISO8859_1, "iso885915": charmap.ISO8859_15,
	"cp1252": charmap.Windows1252, "windows1252": charmap.Windows1252,
}

func (s *charset) DecodeArg(v modules.Value, _ modules.Origin) error {
	name := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(value.Str(v)))
	if s.Encoding = charsets[name]; s.Encoding == nil {
		return fmt.Errorf("the character set %s is not supported", value.Str(v))
	}
	return nil
}

func (a encodingArgs) encode(text string) (string, error) {
	if a.Encoding.Encoding == nil {
		return text, nil
	}
	substitute, lenient := map[string]rune{"replace": '?', "ignore": -1}[a.EncodingErrors]
	if set, small := a.Encoding.Encoding.(*charmap.Charmap); small && lenient {
		text = strings.Map(func(r rune) rune {
			if _, ok := set.EncodeRune(r); ok {
				return r
			}
			return substitute
		}, text)
	}
	encoded, err := a.Encoding.NewEncoder().String(text)
	if err != nil {
		return "", fmt.Errorf("The contents do not fit the encoding: %w", err)
	}
	return encoded, nil
}
