package sshexec

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/sshplan/sshplan/internal/checksum/cksum"
	"github.com/sshplan/sshplan/internal/checksum/hashed"
)

// A sourceError is a failure to read an upload's contents, which no new link would mend.
type sourceError struct{ error }

func (e *sourceError) Unwrap() error { return e.error }

// A source yields exactly as many bytes as an Upload describes, or ends in a sourceError.
type source struct {
	contents    io.Reader
	left        int64
	sourceCheck sourceCheck
}

// A sourceCheck sees all that is sent.
type sourceCheck interface {
	Add(data []byte)
	// verdict returns the sums of what was sent, or an error if that is not what was meant.
	verdict() (hashed.Sums, error)
}

// hashCheck hashes contents of which only the SHA-256 is known.
type hashCheck struct {
	want  string
	sha   hash.Hash
	cksum cksum.Sum
}

func (a *hashCheck) Add(data []byte) {
	a.sha.Write(data)
	a.cksum.Add(data)
}

func (a *hashCheck) verdict() (hashed.Sums, error) {
	if got := hex.EncodeToString(a.sha.Sum(nil)); got != a.want {
		return hashed.Sums{}, fmt.Errorf("the source of the upload should have SHA-256 %s, but has %s; did it change?", a.want, got)
	}
	return hashed.Sums{SHA256: a.want, Cksum: a.cksum.String()}, nil
}

// fingerprintCheck compares a file with what it held when it was hashed.
type fingerprintCheck struct {
	*hashed.Reading
	file hashed.File
	want string
}

func (a fingerprintCheck) verdict() (hashed.Sums, error) {
	sums, err := a.file.Sums()
	if err == nil && (!a.Matches(sums) || (a.want != "" && a.want != sums.SHA256)) {
		err = errors.New("the source of the upload is not what was hashed; did it change?")
	}
	return sums, err
}

// hashesItself reports whether the contents are a [hashed.File].
func (u Upload) hashesItself() bool {
	contents, err := u.Open()
	if err != nil {
		return true // the upload says what is wrong
	}
	defer contents.Close()
	_, ok := contents.(hashed.File)
	return ok
}

func (s *source) Read(buffer []byte) (int, error) {
	if s.left == 0 {
		return 0, io.EOF
	}
	n, err := s.contents.Read(buffer[:min(int64(len(buffer)), s.left)])
	s.sourceCheck.Add(buffer[:n])
	switch s.left -= int64(n); {
	case err == nil || s.left == 0:
		return n, nil
	case errors.Is(err, io.EOF):
		err = fmt.Errorf("the source of the upload ends %d bytes early; did it change?", s.left)
	}
	return n, &sourceError{err}
}

// sendTo hands the contents to write, checks them, and returns their sums.
func (u Upload) sendTo(write func(io.Reader) error) (hashed.Sums, error) {
	contents, err := u.Open()
	if err != nil {
		return hashed.Sums{}, &sourceError{err}
	}
	defer contents.Close()
	s := &source{contents: contents, left: u.Size, sourceCheck: &hashCheck{want: u.SHA256, sha: sha256.New()}}
	if file, ok := contents.(hashed.File); ok {
		s.sourceCheck = fingerprintCheck{hashed.NewReading(), file, u.SHA256}
		go func() { _, _ = file.Sums() }() // hashed beside the sending; the verdict has the outcome
	}
	if err := write(s); err != nil {
		return hashed.Sums{}, err
	}
	sums, err := s.sourceCheck.verdict()
	if err != nil {
		return sums, &sourceError{err}
	}
	return sums, nil
}
