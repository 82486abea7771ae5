package file

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/modules"
)

// The bytes are those of Python's "aü€".encode(name, "replace").
func TestCharsetsByPythonsNames(t *testing.T) {
	for names, want := range map[string]string{
		"utf-8 UTF8 utf_8":                          "aü€",
		"utf-8-sig utf_8_sig":                       "\xef\xbb\xbfaü€",
		"utf-16 UTF16":                              "\xff\xfea\x00\xfc\x00\xac\x20",
		"utf-16-le utf_16_le UTF-16LE":              "a\x00\xfc\x00\xac\x20",
		"utf-16-be utf16be":                         "\x00a\x00\xfc\x20\xac",
		"latin-1 latin_1 latin1 iso8859_1 iso88591": "a\xfc?",
		"iso-8859-15 iso8859-15 iso885915":          "a\xfc\xa4",
		"cp1252 windows-1252 windows1252":           "a\xfc\x80",
		"cp1251":                                    "a?\x88",
		"ascii us-ascii shift_jis koi8_r":           "a??",
	} {
		for name := range strings.FieldsSeq(names) {
			a := encodingArgs{EncodingErrors: "replace"}
			if err := a.Encoding.DecodeArg(name, modules.Origin{}); err != nil {
				t.Fatal(err)
			}
			if got, err := a.encode("aü€"); got != want || err != nil {
				t.Errorf("%s: got %q and %v, want %q", name, got, err, want)
			}
		}
	}
}

func TestCharactersThatACharsetLacks(t *testing.T) {
	var a encodingArgs
	for _, name := range []string{"klingon", "utf-7", ""} {
		if a.Encoding.DecodeArg(name, modules.Origin{}) == nil {
			t.Errorf("%q was accepted", name)
		}
	}
	if err := a.Encoding.DecodeArg("latin-1", modules.Origin{}); err != nil {
		t.Fatal(err)
	}
	if got, err := a.encode("a€b"); err == nil {
		t.Errorf("strict gave %q", got)
	}
	a.EncodingErrors = "ignore"
	if got, err := a.encode("a€b"); got != "ab" || err != nil {
		t.Errorf("ignore gave %q and %v", got, err)
	}
}
