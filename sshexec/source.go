package sshexec

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/sshplan/sshplan/sshexec/internal/cksum"
)

// A sourceError is a failure to read an upload's contents, which no new link would mend.
type sourceError struct{ error }

func (e *sourceError) Unwrap() error { return e.error }

// A source yields exactly the contents that an Upload describes, or ends in a sourceError.
type source struct {
	contents io.ReadCloser
	left     int64
	want     string
	sha      hash.Hash
	// stored is what cksum must print for the host's copy.
	stored cksum.Sum
}

func (u Upload) open() (*source, error) {
	contents, err := u.Open()
	if err != nil {
		return nil, &sourceError{err}
	}
	return &source{contents: contents, left: u.Size, want: u.SHA256, sha: sha256.New()}, nil
}

func (s *source) Read(buffer []byte) (int, error) {
	if s.left == 0 {
		return 0, io.EOF
	}
	n, err := s.contents.Read(buffer[:min(int64(len(buffer)), s.left)])
	s.sha.Write(buffer[:n])
	s.stored.Add(buffer[:n])
	switch s.left -= int64(n); {
	case err == nil || s.left == 0:
		return n, nil
	case errors.Is(err, io.EOF):
		err = fmt.Errorf("the source of the upload ends %d bytes early; did it change?", s.left)
	}
	return n, &sourceError{err}
}

// pour hands the contents to write, checks their hash, and returns their cksum.
func (u Upload) pour(write func(io.Reader) error) (string, error) {
	s, err := u.open()
	if err != nil {
		return "", err
	}
	defer s.contents.Close()
	if err := write(s); err != nil {
		return "", err
	}
	if got := hex.EncodeToString(s.sha.Sum(nil)); got != s.want {
		return "", &sourceError{fmt.Errorf("the source of the upload should have SHA-256 %s, but has %s; did it change?", s.want, got)}
	}
	return s.stored.String(), nil
}
