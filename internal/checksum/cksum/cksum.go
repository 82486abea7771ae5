// Package cksum computes what POSIX's cksum prints: a CRC and a length.
package cksum

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/bits"
)

// A Sum is the checksum of what was added so far. The zero value is that of nothing.
type Sum struct {
	// register is bit-reversed: cksum shifts left, and hash/crc32, which has the
	// same polynomial and uses the processor's instructions, shifts right.
	register uint32
	length   uint64
	mirrored []byte
}

// Add takes more data.
func (s *Sum) Add(data []byte) {
	s.length += uint64(len(data))
	s.mirrored = append(s.mirrored[:0], data...)
	rest := s.mirrored
	for ; len(rest) >= 8; rest = rest[8:] {
		binary.BigEndian.PutUint64(rest, bits.Reverse64(binary.LittleEndian.Uint64(rest)))
	}
	for i, b := range rest {
		rest[i] = bits.Reverse8(b)
	}
	s.register = ^crc32.Update(^s.register, crc32.IEEETable, s.mirrored)
}

// String returns cksum's line for the data, without its newline.
func (s *Sum) String() string {
	final := Sum{register: s.register}
	for n := s.length; n > 0; n >>= 8 {
		final.Add([]byte{byte(n)})
	}
	return fmt.Sprintf("%d %d", ^bits.Reverse32(final.register), s.length)
}
