package decrypt

import (
	"cmp"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// HasPGP reports whether a text holds a PGP message.
func HasPGP(text string) bool { return strings.Contains(text, pgpBegin) }

// RefuseSOPS returns an error if data holds a value that sops has encrypted. Source names data without origins.
func RefuseSOPS(data value.Value, source string) error {
	if at, found := find(data, source, HasSOPS); found {
		return NotDecrypted(at)
	}
	return nil
}

// NotDecrypted is the error for SOPS ciphertext in a place where nothing decrypts it.
func NotDecrypted(place string) error {
	return damagedError(place + ": this is SOPS ciphertext, which is decrypted only in a whole SOPS file that pillar's top file or an include names")
}

// WarnOfPGP tells warn if data holds a PGP message.
func WarnOfPGP(data value.Value, source string, warn func(string)) {
	if at, found := find(data, source, HasPGP); found {
		warn(at + ": this PGP message is not decrypted, and is used as it is; that takes a file whose first line is #!yaml|gpg or #!jinja|yaml|gpg")
	}
}

// find returns the place of the first text that matches.
func find(data value.Value, source string, matches func(string) bool) (place string, found bool) {
	eachLeaf(data, func(l leaf) {
		if text, isText := l.value.(string); isText && !found && matches(text) {
			l.at.File = cmp.Or(l.at.File, source)
			place, found = l.at.String(), true
		}
	})
	return place, found
}
