package postgres

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sshplan/sshplan/modules/internal/decide"
)

// longestName is in bytes. The server cuts a longer name, which would then never be found.
const longestName = 63

func checkNames(name string, optional ...string) error {
	if name == "" {
		return errors.New("a name in PostgreSQL cannot be empty")
	}
	for _, name := range append(optional, name) {
		if len(name) > longestName {
			return fmt.Errorf("the name %.80q is longer than PostgreSQL's %d bytes", name, longestName)
		}
		if err := decide.OneLine("the name", name, ""); err != nil {
			return err
		}
	}
	return nil
}

// sendable reports whether psql would see quotes in the same places as identifier and literal put them.
func sendable(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

var literalEscapes = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`, "\r", `\r`)

// literal uses the E form, which means the same whatever standard_conforming_strings is.
func literal(text string) string { return "E'" + literalEscapes.Replace(text) + "'" }

// clause returns a keyword and its quoted value, or nothing for an empty value.
func clause(keyword string, quote func(string) string, text string) string {
	if text == "" {
		return ""
	}
	return " " + keyword + " " + quote(text)
}

// generated makes psql run each value that a query returns as a statement, without reading it for commands of its own.
func generated(query string) string { return query + ` \gexec` + "\n" }
