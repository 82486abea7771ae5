// Package hashed lets a file be hashed once, however many hosts it is sent to.
// A later reading only has to show that it got the same bytes, which is far quicker.
package hashed

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash/maphash"
	"io"
	"os"
	"sync"

	"github.com/sshplan/sshplan/internal/checksum/cksum"
)

// Sums describe contents.
type Sums struct {
	Size int64
	// SHA256 is in hex, and Cksum is the line that cksum prints.
	SHA256, Cksum string

	fingerprint uint64
}

// A File is an opened file that is hashed by a reading of its own.
type File struct {
	*os.File
	// Sums hashes the file, unless that is done or under way.
	Sums func() (Sums, error)
}

// The seed is new in each process, so no change to a file can be made to keep its fingerprint.
var seed = maphash.MakeSeed()

// Of reads contents to their end. SHA-256 is the slow part, so all else is done beside it.
func Of(contents io.Reader) (Sums, error) {
	const first, largest = 8 << 10, 1 << 20
	var (
		sha           = sha256.New()
		crc           cksum.Sum
		reading       = NewReading()
		hashing       sync.WaitGroup
		buffer, spare = make([]byte, first), []byte(nil)
	)
	for {
		n, err := fill(buffer, contents)
		piece := buffer[:n]
		crc.Add(piece)
		reading.Add(piece)
		hashing.Wait()
		if errors.Is(err, io.EOF) {
			sha.Write(piece)
			return Sums{Size: reading.size, SHA256: hex.EncodeToString(sha.Sum(nil)), Cksum: crc.String(), fingerprint: reading.hash.Sum64()}, nil
		} else if err != nil {
			return Sums{}, err
		}
		hashing.Go(func() { sha.Write(piece) })
		if buffer, spare = spare, buffer; len(buffer) < largest {
			buffer = make([]byte, min(2*n, largest))
		}
	}
}

// fill is io.ReadFull, but for leaving errors as they are.
func fill(buffer []byte, from io.Reader) (n int, err error) {
	for n < len(buffer) && err == nil {
		var more int
		more, err = from.Read(buffer[n:])
		n += more
	}
	return n, err
}

// A Reading tells whether what is added to it was hashed before.
type Reading struct {
	size int64
	hash maphash.Hash
}

// NewReading returns a Reading of nothing.
func NewReading() *Reading {
	r := new(Reading)
	r.hash.SetSeed(seed)
	return r
}

// Add takes more data.
func (r *Reading) Add(data []byte) {
	r.size += int64(len(data))
	r.hash.Write(data)
}

// Matches reports whether the sums are those of what was added.
func (r *Reading) Matches(s Sums) bool { return r.size == s.Size && r.hash.Sum64() == s.fingerprint }
