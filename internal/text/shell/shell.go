// Package shell quotes text so that a POSIX sh reads it as data, and prepares embedded scripts for sending.
package shell

import "strings"

// Quote returns s as one sh word. A shell cannot hold a NUL byte, so callers
// that take such data send it on standard input instead.
func Quote(s string) string {
	if s != "" && strings.IndexFunc(s, needsQuotes) < 0 {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Join quotes each word and joins them with spaces.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// "=" is not plain: it would make a first word an assignment.
func needsQuotes(r rune) bool {
	plain := ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z') || ('0' <= r && r <= '9') || strings.ContainsRune("_-./:,+@", r)
	return !plain
}

// NotStartedError says that a command did not start, for lack of its folder, user or shell.
type NotStartedError struct{ Reason string }

func (e NotStartedError) Error() string { return e.Reason }
