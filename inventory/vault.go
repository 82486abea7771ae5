package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/localpath"
	"github.com/sshplan/sshplan/internal/text/textfile"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory/internal/ansible"
)

// ErrNoVaultPassword means that the inventory needs something that Ansible Vault has encrypted, and no password was given.
var ErrNoVaultPassword = ansible.ErrNoPassword

func (l *loader) newVault(ctx context.Context) *ansible.Vault {
	vault := &ansible.Vault{Hide: l.hide}
	if file := cmp.Or(l.VaultPasswordFile, os.Getenv("ANSIBLE_VAULT_PASSWORD_FILE")); file != "" {
		vault.Password = sync.OnceValues(func() (string, error) {
			password, err := readVaultPassword(ctx, localpath.ExpandHome(file))
			if err == nil && password == "" {
				err = errors.New("it gives an empty password")
			}
			if err != nil {
				return "", fmt.Errorf("the vault password file %s: %w", file, err)
			}
			return password, nil
		})
	}
	return vault
}

// readVaultPassword trims as Ansible does: all space around a file's text, and only line ends around a program's.
func readVaultPassword(ctx context.Context, path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	if info.Mode().IsRegular() && info.Mode()&0o111 != 0 && isProgram(path) {
		var args []string
		if strings.HasSuffix(strings.TrimSuffix(path, filepath.Ext(path)), "-client") {
			args = []string{"--vault-id", "default"}
		}
		printed, err := runProgram(ctx, nil, absolute(path), args...)
		return strings.Trim(printed, "\r\n"), err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer file.Close()
	// The bytes are the password, so they are not decoded as text: it may be random ones.
	data, err := textfile.ReadAll(file)
	return strings.Trim(string(data), " \t\r\n\v\f"), err
}

// passOver reports whether loading goes on in spite of err, and warns if so.
func (l *loader) passOver(err error) bool {
	optional := (l.VaultOptional && errors.Is(err, ErrNoVaultPassword)) || (l.SDBOptional && errors.Is(err, errUnset))
	if optional {
		l.warn(err.Error() + "; it was not read")
	}
	return optional
}

var firstName = regexp.MustCompile(`\{\{\s*(\w+)`)

// withSecretsFilledIn serves Ansible's custom of writing password: "{{ vault_password }}" in a plain
// file, beside an encrypted one. Templates that name no secret stay as text.
func (t *templates) withSecretsFilledIn(v *hostVars, s setting) value.Value {
	namesSecret := func(match []string) bool {
		return v.vars.Has(match[1]) && t.secrets[value.Str(settingOf(v.vars, match[1]).value)]
	}
	filled, _ := ansible.ReplaceScalars(s.value, s.at, func(scalar value.Value, at value.Origin) (value.Value, error) {
		if text, _ := scalar.(string); isTemplate(text) && slices.ContainsFunc(firstName.FindAllStringSubmatch(text, -1), namesSecret) {
			rendered, err := t.render(v, setting{name: s.name, value: text, at: at}, false)
			if err == nil {
				return rendered.value, nil
			}
			t.warn(err.Error() + "; it stays as text")
		}
		return scalar, nil
	})
	return filled
}
