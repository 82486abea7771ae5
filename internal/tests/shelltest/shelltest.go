// Package shelltest checks the syntax of the scripts that tests send.
package shelltest

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Parse reads a script as POSIX sh.
func Parse(script string) (*syntax.File, error) {
	// A shell takes any bytes between quotes, but the parser only UTF-8.
	text := strings.ToValidUTF8(script, "_")
	return syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(text), "")
}
