package inventory

import (
	"errors"
	"regexp"

	"github.com/sshplan/sshplan/internal/secret/mask"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory/internal/ansible"
)

// hide notes a text that was decrypted or taken from sdb.
func (l *loader) hide(text string) {
	if text != "" && !l.secrets[text] {
		l.secrets[text], l.inv.secrets = true, append(l.inv.secrets, text)
	}
}

// hideScalars hides what a template has made of a secret.
func (l *loader) hideScalars(v value.Value) {
	_, _ = ansible.ReplaceScalars(v, value.Origin{}, func(scalar value.Value, _ value.Origin) (value.Value, error) {
		if _, isBool := scalar.(bool); !isBool && scalar != nil {
			l.hide(value.Str(scalar))
		}
		return scalar, nil
	})
}

var quotedWord = regexp.MustCompile(`"[^"\s]*"|'[^'\s]*'`)

// report gives the warnings, and returns err, without the secrets that they quote.
// It comes last, as a file's secrets are known only after it was parsed.
func (l *loader) report(err error) error {
	if err == nil && len(l.warnings) == 0 {
		return nil
	}
	long := mask.New(l.inv.secrets...)
	masked := func(message string) string {
		// A short secret is hidden only in quotes, which leaves the numbers of lines.
		return quotedWord.ReplaceAllStringFunc(long.Apply(message), func(quoted string) string {
			if l.secrets[quoted[1:len(quoted)-1]] {
				return mask.Hidden
			}
			return quoted
		})
	}
	for _, message := range l.warnings {
		l.Warn(masked(message))
	}
	if err != nil && masked(err.Error()) != err.Error() {
		return errors.New(masked(err.Error()))
	}
	return err
}
