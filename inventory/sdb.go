package inventory

import (
	"errors"
	"os"
	"strings"

	"github.com/sshplan/sshplan/internal/secret/mask"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory/internal/ansible"
)

const sdbScheme = "sdb://"

var errUnset = errors.New("is not set")

// isSDBProfile reports whether a key is like "osenv: {driver: env}", which Salt wants in the roster entry that uses it.
func isSDBProfile(s setting) (bool, error) {
	body, _ := s.value.(*value.Map)
	driver, isProfile := body.Get("driver")
	if !isProfile || rosterFields[s.name] != nil {
		return false, nil
	}
	if driver != "env" {
		return true, s.errorf("has the sdb driver %s, and plan has only 'env'", value.Repr(driver))
	}
	return true, nil
}

// lookUpSecrets replaces each sdb://PROFILE/NAME in a roster's setting with that environment variable.
// It refuses ciphertext, which is still there only if there is no password.
func (l *loader) lookUpSecrets(s setting) (setting, error) {
	looked, err := ansible.ReplaceScalars(s.value, s.at, func(v value.Value, at value.Origin) (value.Value, error) {
		var err error
		switch text, _ := v.(string); {
		case ansible.IsEncrypted(text):
			err = errorAt(at, "%s %w", s.name, ErrNoVaultPassword)
		case strings.HasPrefix(text, sdbScheme):
			v, err = l.sdbGet(text, at)
		}
		if err != nil && l.passOver(err) {
			s.unread = true
			return mask.Hidden, nil
		}
		return v, err
	})
	s.value = looked
	return s, err
}

func (l *loader) sdbGet(address string, at value.Origin) (string, error) {
	profile, name, _ := strings.Cut(strings.TrimPrefix(address, sdbScheme), "/")
	if profile == "" || name == "" || strings.ContainsAny(name, "/?") {
		return "", errorAt(at, "an sdb address must be sdb://PROFILE/VARIABLE, as plan has only the env driver")
	}
	text, set := os.LookupEnv(name)
	if !set {
		return "", errorAt(at, "%s: the environment variable %s %w", address, name, errUnset)
	}
	l.hide(text)
	return text, nil
}
