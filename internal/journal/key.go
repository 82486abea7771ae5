package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"
)

const (
	keyFile = "key"
	// keyLength is that of an age identity as text.
	keyLength   = 74
	maxKeyBytes = 64 << 10
)

func (s Store) keyPath() string { return cmp.Or(s.KeyFile, filepath.Join(s.Dir, keyFile)) }

// errNoKey says that the key's file is missing, or that its writing was cut short.
var errNoKey = errors.New("there is no key")

// readKey returns the identity that jobs with secrets are sealed to.
func (s Store) readKey() (*age.X25519Identity, error) {
	file, err := s.disk().OpenFile(s.keyPath(), os.O_RDONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w in %s", errNoKey, s.keyPath())
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.NewSectionReader(file, 0, maxKeyBytes))
	if err != nil {
		return nil, err
	}
	const start = "AGE-SECRET-KEY-1"
	text := string(content)
	if len(text) < keyLength && (strings.HasPrefix(text, start) || strings.HasPrefix(start, text)) {
		return nil, fmt.Errorf("%w in %s", errNoKey, s.keyPath())
	}
	// The error could quote the key.
	if found, _ := age.ParseIdentities(strings.NewReader(text)); len(found) > 0 {
		if identity, is := found[0].(*age.X25519Identity); is {
			_ = file.Sync() // whoever made it may have died before that; a key on a read-only disk needs none
			return identity, nil
		}
	}
	return nil, fmt.Errorf("%s is not a key as age-keygen makes them", s.keyPath())
}

// ownKey is readKey, and makes the key if there is none. It is on the disk when this returns.
func (s Store) ownKey() (*age.X25519Identity, error) {
	folder := filepath.Dir(s.keyPath())
	defer s.disk().SyncDir(folder)
	if identity, err := s.readKey(); !errors.Is(err, errNoKey) {
		return identity, err
	}
	if err := s.makeFolder(folder); err != nil {
		return nil, err
	}
	// Two jobs may begin at once, and the second must not replace the first one's key.
	lock, err := s.disk().Lock(s.keyPath() + ".lock")
	if err != nil {
		return nil, fmt.Errorf("making %s: %w", s.keyPath(), err)
	}
	defer lock.Close()
	if identity, err := s.readKey(); !errors.Is(err, errNoKey) {
		return identity, err
	}
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	return identity, s.writePath(s.keyPath(), strings.NewReader(identity.String()+"\n"), true)
}
