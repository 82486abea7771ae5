package journal

import (
	"bytes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"sync"

	"filippo.io/age"
	"golang.org/x/crypto/chacha20poly1305"
)

// sealedVersion is that of the sealed file's format.
const sealedVersion = 1

// kept is the records that only "resume" reads. They are in the resume file until the job has a secret, and from
// then on all in the sealed file. That counts as soon as its first line is whole, so a cut leaves one of the two.
type kept struct {
	// mu is held alone only to change over.
	mu            sync.RWMutex
	plain, sealed log
	// cipher is nil while the records are plain.
	cipher cipher.AEAD
}

// sealedLine is one line of the sealed file.
type sealedLine struct {
	// Only the first line has a Version, and a Key: the job's own, sealed to the state folder's.
	Version int    `json:"v,omitempty"`
	Key     []byte `json:"key,omitempty"`
	// Records is a nonce, and then whole lines, encrypted.
	Records []byte `json:"records"`
}

func sealRecords(with cipher.AEAD, lines []byte) []byte {
	nonce := make([]byte, with.NonceSize())
	_, _ = rand.Read(nonce) // it never fails
	return with.Seal(nonce, nonce, lines, nil)
}

// Keep adds records, each one line of JSON, to the file that only "resume" reads.
func (j *Job) Keep(records ...[]byte) error {
	var lines []byte
	for _, record := range records {
		record = bytes.TrimSuffix(record, []byte("\n"))
		if bytes.ContainsRune(record, '\n') {
			return unwritable(errors.New("a record has more than one line"))
		}
		lines = append(append(lines, record...), '\n')
	}
	k := &j.kept
	k.mu.RLock()
	defer k.mu.RUnlock()
	if k.cipher != nil {
		_, err := appendJSON(&k.sealed, sealedLine{Records: sealRecords(k.cipher, lines)})
		return err
	}
	_, err := k.plain.append(lines)
	return unwritable(err)
}

func (k *kept) sync() error {
	k.mu.RLock()
	defer k.mu.RUnlock()
	if k.cipher != nil {
		return k.sealed.sync()
	}
	return k.plain.sync()
}

func (k *kept) close() error { return errors.Join(k.plain.close(), k.sealed.close()) }

// IsSealed reports whether the records hold a secret.
func (j *Job) IsSealed() bool {
	j.kept.mu.RLock()
	defer j.kept.mu.RUnlock()
	return j.kept.cipher != nil
}

// Seal encrypts the records that were kept, and all later ones. Nothing may be kept after it has failed.
func (j *Job) Seal() error {
	if j.IsSealed() {
		return nil
	}
	k := &j.kept
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.cipher != nil || j.closed.Load() {
		return nil
	}
	own, err := j.store.ownKey()
	if err != nil {
		return fmt.Errorf("cannot seal the job's secrets: %w", err)
	}
	key := make([]byte, chacha20poly1305.KeySize)
	_, _ = rand.Read(key)                 // it never fails
	with, _ := chacha20poly1305.NewX(key) // the size is right
	sealedKey, err := readAll(age.EncryptReader(bytes.NewReader(key), own.Recipient()))
	if err != nil {
		return err
	}
	var earlier []byte
	for record, err := range j.store.linesOf(j.jid, resumeFile) {
		if err != nil {
			return err
		}
		earlier = append(append(earlier, record...), '\n')
	}
	if _, err := appendJSON(&k.sealed, sealedLine{Version: sealedVersion, Key: sealedKey, Records: sealRecords(with, earlier)}); err != nil {
		return err
	}
	k.cipher = with
	return j.dropPlain()
}

func readAll(r io.Reader, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// dropPlain removes the resume file, once the sealed one is safe.
func (j *Job) dropPlain() error {
	if err := j.kept.sealed.sync(); err != nil {
		return unwritable(err)
	}
	defer j.store.disk().SyncDir(j.store.path(j.jid, ""))
	return unwritable(errors.Join(j.kept.plain.close(), j.store.removeIfThere(j.jid, resumeFile)))
}

// unseal finds out whether an earlier process has sealed the records, and opens their key.
func (j *Job) unseal() error {
	for text, err := range j.store.linesOf(j.jid, sealedFile) {
		var first sealedLine
		if err == nil {
			err = json.Unmarshal(text, &first)
		}
		switch {
		case first.Version > sealedVersion:
			return fmt.Errorf("job %s was sealed by a later release of plan; go on with that", j.jid)
		case err != nil:
			return fmt.Errorf("%s:1: the file is damaged: %w", j.kept.sealed.path, err)
		}
		own, err := j.store.readKey()
		if err != nil {
			return fmt.Errorf("job %s holds secrets, and needs the key that they were sealed to: %w", j.jid, err)
		}
		key, err := readAll(age.Decrypt(bytes.NewReader(first.Key), own))
		if err == nil {
			j.kept.cipher, err = chacha20poly1305.NewX(key)
		}
		if err != nil {
			return fmt.Errorf("job %s holds secrets, and %s is not the key that they were sealed to: %w", j.jid, j.store.keyPath(), err)
		}
		if err := j.kept.sealed.open(); err != nil {
			return unwritable(err)
		}
		return j.dropPlain()
	}
	return nil
}

// Kept yields the records of Keep, in order. There are none once the job has succeeded.
func (j *Job) Kept() iter.Seq2[[]byte, error] {
	if !j.IsSealed() {
		return j.store.linesOf(j.jid, resumeFile)
	}
	return func(yield func([]byte, error) bool) {
		number := 0
		for text, err := range j.store.linesOf(j.jid, sealedFile) {
			if number++; err == nil {
				text, err = j.kept.open(text)
			}
			if err != nil {
				yield(nil, fmt.Errorf("%s:%d: the file is damaged: %w", j.kept.sealed.path, number, err))
				return
			}
			for record := range bytes.Lines(text) {
				if !yield(bytes.TrimSuffix(record, []byte("\n")), nil) {
					return
				}
			}
		}
	}
}

// open returns the lines that a line of the sealed file holds.
func (k *kept) open(text []byte) ([]byte, error) {
	var l sealedLine
	if err := json.Unmarshal(text, &l); err != nil {
		return nil, err
	}
	size := k.cipher.NonceSize()
	if len(l.Records) < size {
		return nil, io.ErrUnexpectedEOF
	}
	return k.cipher.Open(nil, l.Records[:size], l.Records[size:], nil)
}

// linesOf yields the whole lines of one of a job's files. One that is missing has none.
func (s Store) linesOf(jid, name string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		lines, err := s.openLines(jid, name)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(nil, err)
			}
			return
		}
		defer lines.close()
		yieldAll(lines.next, yield)
	}
}
