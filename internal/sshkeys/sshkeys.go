// Package sshkeys finds the SSH keys that an exported job is sealed for, and opened with.
package sshkeys

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"

	"github.com/sshplan/sshplan/internal/text/textfile"
)

// ageHeader is how every file of age begins.
const ageHeader = "age-encryption.org/"

var (
	publicKey    = regexp.MustCompile(`^(ssh|ecdsa|sk)-\S+ AAAA`)
	identityFile = regexp.MustCompile(`(?im)^\s*IdentityFile[\s=]+"?([^"\r\n]*[^"\s])`)
)

// Recipients reads public keys. Each text is one, or else names a file with one on each line.
func Recipients(texts []string) (all []age.Recipient, err error) {
	for _, text := range texts {
		lines, source := strings.TrimSpace(text), "the key"
		if strings.Contains(text, "PRIVATE KEY") {
			return nil, errors.New("that is a private key; give the public one")
		} else if !publicKey.MatchString(lines) {
			content, err := textfile.Read(text)
			if err != nil {
				return nil, fmt.Errorf("it is neither an SSH public key, nor a file of them: %w", err)
			}
			lines, source = content, text
		}
		before := len(all)
		for i, line := range strings.Split(lines, "\n") {
			if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
				continue
			}
			recipient, err := agessh.ParseRecipient(line)
			if err != nil { // it would quote the line, which may be a private key's
				return nil, fmt.Errorf("%s:%d: this is no public key of the types ssh-ed25519 and ssh-rsa", source, i+1)
			}
			all = append(all, recipient)
		}
		if len(all) == before {
			return nil, fmt.Errorf("%s holds no key", source)
		}
	}
	return all, nil
}

// Keys says where the operator's private keys are.
type Keys struct {
	// Files, if there are any, are the only ones to try.
	Files     []string
	SSHConfig string
	// Ask, if set, asks for a key's passphrase.
	Ask func(prompt string) (string, error)
}

// Open returns what is in a sealed file, or the file itself if it is not sealed.
func Open(file io.ReaderAt, size int64, keys Keys) (io.ReaderAt, int64, error) {
	start := make([]byte, len(ageHeader))
	if _, _ = file.ReadAt(start, 0); string(start) != ageHeader { // the next reader comes upon the same fault
		return file, size, nil
	}
	var identities []age.Identity
	for _, path := range keys.paths() {
		identity, err := keys.identity(path)
		if err == nil {
			identities = append(identities, identity)
		} else if len(keys.Files) > 0 {
			return nil, 0, fmt.Errorf("--identity %s: %w", path, err)
		}
	}
	content, size, err := age.DecryptReaderAt(file, size, identities...)
	if _, isOthers := errors.AsType[*age.NoIdentityMatchError](err); isOthers || len(identities) == 0 {
		return nil, 0, errors.New("it is sealed for a key that was not found; name your private key with --identity")
	} else if err != nil {
		return nil, 0, fmt.Errorf("it is sealed, and cannot be opened: %w", err)
	}
	return content, size, nil
}

// paths returns the files that may be private keys.
func (k Keys) paths() (paths []string) {
	if len(k.Files) > 0 {
		return k.Files
	}
	home, _ := os.UserHomeDir() // without one, nothing is found there
	folder := filepath.Join(home, ".ssh")
	config, _ := textfile.Read(cmp.Or(k.SSHConfig, filepath.Join(folder, "config")))
	for _, named := range identityFile.FindAllStringSubmatch(config, -1) {
		path := named[1]
		if below, isInHome := strings.CutPrefix(path, "~/"); isInHome {
			path = filepath.Join(home, below)
		}
		paths = append(paths, path)
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		paths = append(paths, filepath.Join(folder, entry.Name()))
	}
	// The folder also holds sockets.
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(paths))), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.Mode().IsRegular()
	})
}

// identity reads a private key. Its passphrase is asked for only if the file is sealed for it.
func (k Keys) identity(path string) (age.Identity, error) {
	pem, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	identity, err := agessh.ParseIdentity([]byte(pem))
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	if !isLocked || locked.PublicKey == nil {
		return identity, err
	}
	return agessh.NewEncryptedSSHIdentity(locked.PublicKey, []byte(pem), func() ([]byte, error) {
		if k.Ask == nil {
			return nil, fmt.Errorf("%s has a passphrase, and there is no terminal to ask for it", path)
		}
		passphrase, err := k.Ask("Passphrase of " + path + ": ")
		return []byte(passphrase), err
	})
}
