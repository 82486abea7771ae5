package ansible

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/text/textfile"
	"github.com/sshplan/sshplan/internal/value"
)

// ErrNoPassword ends a sentence that begins with what is encrypted.
var ErrNoPassword = errors.New("is encrypted with Ansible Vault, and there is no --vault-password-file")

// encryptedFile allows comments above the header, or the ciphertext would be taken for a list of hosts.
var encryptedFile = regexp.MustCompile(`^(\s*[#;].*\n)*\s*` + regexp.QuoteMeta(vaultHeader))

// A Vault decrypts an inventory's files and values, each ciphertext once.
type Vault struct {
	// Password is nil if there is none. It is called only when there is something to decrypt.
	Password func() (string, error)
	// Hide is told each text that came out of ciphertext.
	Hide func(text string)

	plain map[string]string
	files map[string]bool // that are encrypted as a whole
}

// IsEncrypted reports whether v is, or holds, ciphertext of Ansible Vault.
func IsEncrypted(v value.Value) bool {
	switch v := v.(type) {
	case string:
		return strings.HasPrefix(strings.TrimSpace(v), vaultHeader)
	case *value.List:
		for _, item := range v.Items {
			if IsEncrypted(item) {
				return true
			}
		}
	case *value.Map:
		for _, item := range v.All() {
			if IsEncrypted(item) {
				return true
			}
		}
	}
	return false
}

func (v *Vault) decrypt(ciphertext string) (string, error) {
	if plain, done := v.plain[ciphertext]; done {
		return plain, nil
	}
	sealed, err := parseEnvelope(ciphertext)
	if err != nil {
		return "", err
	}
	password, err := v.Password()
	if err != nil {
		return "", err
	}
	plain, err := sealed.decrypt(password)
	if err != nil {
		return "", err
	}
	if v.plain == nil {
		v.plain = map[string]string{}
	}
	v.plain[ciphertext] = string(plain)
	return v.plain[ciphertext], nil
}

// ReadFile returns a file's text, decrypted if need be. Without a password for that, the error is ErrNoPassword.
func (v *Vault) ReadFile(path string) (string, error) {
	text, err := textfile.Read(path)
	header := encryptedFile.FindStringIndex(text)
	if err != nil || header == nil {
		return text, err
	}
	if v.Password == nil {
		return "", fmt.Errorf("%s %w", path, ErrNoPassword)
	}
	if text, err = v.decrypt(text[header[1]-len(vaultHeader):]); err == nil {
		text, err = textfile.Decode([]byte(text))
	}
	if err != nil {
		return "", fmt.Errorf("%s: cannot decrypt this Ansible Vault file: %w", path, err)
	}
	if v.files == nil {
		v.files = map[string]bool{}
	}
	v.files[path] = true
	return text, nil
}

// SyntaxError returns the error of parsing a file. If the file was encrypted it keeps only the line, as the rest may quote a secret.
func (v *Vault) SyntaxError(path string, err error) error {
	if !v.files[path] {
		return err
	}
	at := value.Origin{File: path, Line: diag.Locate(err, value.Origin{}).At.Line}
	return errorAt(at, "the decrypted text has a syntax error; open it with 'ansible-vault edit'")
}

// Open returns what was read from a file with its encrypted values decrypted. Without a password they stay as they are.
func (v *Vault) Open(path string, document value.Value) (value.Value, error) {
	if v.Password == nil || (!v.files[path] && !IsEncrypted(document)) {
		return document, nil
	}
	return ReplaceScalars(document, value.Origin{File: path}, func(scalar value.Value, at value.Origin) (value.Value, error) {
		switch text, _ := scalar.(string); {
		case IsEncrypted(text):
			plain, err := v.decrypt(text)
			if err != nil {
				return nil, errorAt(at, "cannot decrypt this Ansible Vault value: %w", err)
			}
			v.Hide(plain)
			return plain, nil
		case v.files[path] && scalar != nil && scalar != true && scalar != false:
			v.Hide(value.Str(scalar))
			v.Hide(at.Spelling)
		}
		return scalar, nil
	})
}

// OpenMap is Open for a mapping.
func (v *Vault) OpenMap(path string, m *value.Map) (*value.Map, error) {
	opened, err := v.Open(path, m)
	m, _ = opened.(*value.Map)
	return m, err
}

// ReplaceScalars returns a copy of v with each scalar as replace gives it. Keys stay.
// The object in which Ansible's JSON wraps ciphertext counts as that text.
func ReplaceScalars(v value.Value, at value.Origin, replace func(value.Value, value.Origin) (value.Value, error)) (value.Value, error) {
	inner := func(item value.Value, itemAt value.Origin) (value.Value, error) {
		if itemAt.File == "" {
			itemAt.File, itemAt.Line = at.File, at.Line
		}
		return ReplaceScalars(item, itemAt, replace)
	}
	switch v := v.(type) {
	case *value.List:
		list := value.NewList()
		for i, item := range v.Items {
			item, err := inner(item, v.Origin(i))
			if err != nil {
				return nil, err
			}
			list.AppendAt(item, v.Origin(i))
		}
		return list, nil
	case *value.Map:
		if ciphertext, wraps := v.Get("__ansible_vault"); wraps {
			return inner(ciphertext, at)
		}
		m := value.NewMap()
		for key, item := range v.All() {
			item, err := inner(item, v.Origin(key))
			if err != nil {
				return nil, err
			}
			m.SetAt(key, item, v.KeyOrigin(key), v.Origin(key))
		}
		return m, nil
	}
	return replace(v, at)
}
