package mysql

import (
	"strings"
	"unicode/utf8"
)

// sendable reports whether the client would see quotes in the same places as identifier and literal put them.
func sendable(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

func identifier(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// keepBackslashes starts each session that is sent a literal, whatever the server's sql_mode is.
const keepBackslashes = "SET SESSION sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '');\n"

var literalEscapes = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`, "\r", `\r`)

func literal(text string) string { return "'" + literalEscapes.Replace(text) + "'" }

// clause returns a keyword and its value, or nothing for an empty value.
func clause(keyword, text string) string {
	if text == "" {
		return ""
	}
	return " " + keyword + " " + literal(text)
}

var settingEscapes = strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", `\n`, "\r", `\r`)

// setting returns a line of an option file, or nothing for an empty value.
func setting(name, text string) string {
	if text == "" {
		return ""
	}
	return name + `="` + settingEscapes.Replace(text) + "\"\n"
}

var batchEscapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\0`, "\x00")

// parseBatch reads what the client prints with --batch: a line for each row, with tabs between the values.
func parseBatch(text string) [][]string {
	var records [][]string
	for line := range strings.Lines(text) {
		record := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i, field := range record {
			record[i] = batchEscapes.Replace(field)
		}
		records = append(records, record)
	}
	return records
}
