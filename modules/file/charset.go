package file

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

type encodingArgs struct {
	Encoding       charset `salt:"encoding" help:"The file's character set, by its IANA name or as Python spells that, such as utf-8-sig, utf-16-le, latin-1, cp1252 or shift_jis."`
	EncodingErrors string  `salt:"encoding_errors" default:"strict" help:"What becomes of a character that the set lacks: strict (an error), replace (?) or ignore."`
}

type charset struct{ encoding.Encoding }

// pythonOnly holds the encodings that IANA lacks, or defines otherwise: its UTF-16 is big-endian.
var pythonOnly = map[string]encoding.Encoding{
	"utf8sig": unicode.UTF8BOM,
	"utf16":   unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
}

// ianaSpellings turn Python's names, without their separators, into IANA's.
var ianaSpellings = []struct {
	python *regexp.Regexp
	iana   string
}{
	{regexp.MustCompile(`^utf(\d.*)`), "utf-$1"},
	{regexp.MustCompile(`^iso8859(\d+)$`), "iso-8859-$1"},
	{regexp.MustCompile(`^(?:cp|windows)(125\d)$`), "windows-$1"},
	{regexp.MustCompile(`^ascii$`), "us-ascii"},
}

func (s *charset) DecodeArg(v modules.Value, _ modules.Origin) error {
	name := strings.ToLower(value.Str(v))
	bare := strings.NewReplacer("-", "", "_", "").Replace(name)
	if s.Encoding = pythonOnly[bare]; s.Encoding != nil {
		return nil
	}
	for _, spelling := range ianaSpellings {
		bare = spelling.python.ReplaceAllString(bare, spelling.iana)
	}
	for _, candidate := range []string{name, strings.ReplaceAll(name, "_", "-"), bare} {
		// The index gives nil both for an unknown name and for a set that it cannot write.
		if s.Encoding, _ = ianaindex.IANA.Encoding(candidate); s.Encoding != nil {
			return nil
		}
	}
	return fmt.Errorf("the character set %s is not supported", value.Str(v))
}

func (a encodingArgs) encode(text string) (string, error) {
	if a.Encoding.Encoding == nil {
		return text, nil
	}
	encoder := a.Encoding.NewEncoder()
	encoded, err := encoder.String(text)
	if substitute, lenient := map[string]rune{"replace": '?', "ignore": -1}[a.EncodingErrors]; err != nil && lenient {
		encoded, err = encoder.String(strings.Map(func(r rune) rune {
			if _, err := encoder.String(string(r)); err != nil {
				return substitute
			}
			return r
		}, text))
	}
	if err != nil {
		return "", fmt.Errorf("The contents do not fit the encoding: %w", err)
	}
	return encoded, nil
}
