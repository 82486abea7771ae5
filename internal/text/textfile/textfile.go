// Package textfile turns files, as editors on any system save them, into text.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size in bytes of the largest file that is read as text.
const MaxSize = 16 << 20

var errTooLarge = fmt.Errorf("the file is too large: the limit is %d MiB", MaxSize>>20)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read reads and decodes a file. Its errors name the file.
func Read(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := ReadAll(file)
	text := ""
	if err == nil {
		text, err = Decode(data)
	}
	if named := new(*os.PathError); err != nil && !errors.As(err, named) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return text, err
}

// ReadAll reads at most MaxSize bytes, and fails if there are more.
func ReadAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err == nil && len(data) > MaxSize {
		return nil, errTooLarge
	}
	return data, err
}

// Decode reads UTF-8, or UTF-16 with a byte order mark. It drops the mark and
// makes "\n" of every line end.
func Decode(data []byte) (string, error) {
	if len(data) > MaxSize {
		return "", errTooLarge
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil {
		return "", err
	}
	text := string(data)
	if strings.Contains(text, "\r") {
		text = lineEnds.Replace(text)
	}
	if at := firstNonText(text); at >= 0 {
		return "", fmt.Errorf("line %d is not UTF-8 text (byte 0x%02x); save the file as UTF-8", 1+strings.Count(text[:at], "\n"), text[at])
	}
	return text, nil
}

func firstNonText(text string) int {
	for at, r := range text {
		if r == 0 || (r == utf8.RuneError && !strings.HasPrefix(text[at:], "\ufffd")) {
			return at
		}
	}
	return -1
}
