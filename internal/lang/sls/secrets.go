package sls

import (
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
)

// runGPG gives the data of a file that names the renderer gpg. It is done for each
// host, since each must hide the secrets; only gpg's answers are shared.
func (r *renderer) runGPG(out rendered, o saltyaml.Options) (value.Value, error) {
	if out.gpg == gpgOnText {
		return r.reveal(r.decrypter.GPGText(r.ctx, out.text, out.file.shown, func(text string) (value.Value, error) {
			// Warnings quote the text, and a template's lines no longer fit it.
			return rendered{textKey: textKey{file: out.file, text: text, json: out.json}}.parse(saltyaml.Options{})
		}))
	}
	data, err := r.parseOnce(out, o)
	if err != nil {
		return nil, err
	}
	return r.reveal(r.decrypter.GPGValues(r.ctx, data, out.file.shown))
}

// reveal returns decrypted data once its secrets are hidden.
func (r *renderer) reveal(plain decrypt.Plain, err error) (value.Value, error) {
	if r.scope.Hide != nil {
		r.scope.Hide(plain.Secrets...)
	}
	return plain.Data, err
}

// hasPGP is false for the stand-in of a snapshot's file, which has no text.
func (f *file) hasPGP() bool {
	if f.text == nil {
		return false
	}
	text, _ := f.text() // it has been rendered
	return decrypt.HasPGP(text)
}

// sopsFile returns nil unless sops has encrypted the file.
func (t *Tree) sopsFile(f *file) *decrypt.SOPSFile {
	encrypted, _ := t.sopsFiles.get(f, func() (*decrypt.SOPSFile, error) {
		text, err := f.text() // one that cannot be read is reported where it is used
		return decrypt.ParseSOPS(text, f.place.path(), f.shown), err
	})
	return encrypted
}

// warnOfSOPS says that a file is about to be used with its ciphertext, which is right only if a host has the key.
func (t *Tree) warnOfSOPS(f *file) {
	const largest = 1 << 20
	if !slices.Contains(pillarExtensions, path.Ext(f.path)) {
		return
	}
	if size, err := f.size(); err == nil && size <= largest && t.sopsFile(f) != nil {
		t.warn(f.shown + " is a SOPS file. Only pillar is decrypted, so it is used as it is")
	}
}

// PillarMayHaveSecrets reports whether some pillar file names gpg or sdb, or has SOPS data. It renders nothing.
func (t *Tree) PillarMayHaveSecrets() bool {
	found := false
	for _, env := range t.pillars.envs {
		err := t.pillars.walk(location{env, ""}, maxFolderDepth, func(entry walked) bool {
			if !found && entry.info.Mode().IsRegular() && slices.Contains(pillarExtensions, path.Ext(entry.path)) {
				found = mayHaveSecrets(entry.real)
			}
			return !found && !strings.HasPrefix(path.Base(entry.path), ".")
		})
		found = found || err != nil
	}
	return found
}

// mayHaveSecrets goes around the Tree's files: the job does not depend on one that it has only looked into.
func mayHaveSecrets(fullPath string) bool {
	opened, err := os.Open(fullPath)
	if err != nil {
		return true
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, saltyaml.MaxSize))
	text := strings.TrimPrefix(string(data), "\ufeff")
	return err != nil || slices.Contains(renderersOf(text), "gpg") || decrypt.HasSOPS(text) || strings.Contains(text, "sdb.get")
}
