// Package pyrandom draws the numbers that Python's random module draws from a
// seed, so that a host keeps the cron minute that it had under Salt.
package pyrandom

import (
	"crypto/sha512"
	"encoding/binary"
	"math/big"
	"math/bits"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
)

// Source is the Mersenne Twister MT19937.
type Source struct {
	state [stateWords]uint32
	next  int
}

const stateWords = 624

// Seeded is random.Random(seed), for a whole number or text.
func Seeded(seed value.Value) *Source {
	number := new(big.Int)
	switch seed := seed.(type) {
	case int:
		number.SetInt64(int64(seed))
	case *big.Int:
		number = seed
	default:
		text := []byte(value.Str(seed))
		sum := sha512.Sum512(text)
		number.SetBytes(append(text, sum[:]...))
	}
	var key []uint32
	for word := range slices.Chunk(number.FillBytes(make([]byte, 4*max(1, (number.BitLen()+31)/32))), 4) {
		key = append(key, binary.BigEndian.Uint32(word))
	}
	slices.Reverse(key)
	return fromKey(key)
}

func fromKey(key []uint32) *Source {
	t := &Source{}
	s := &t.state
	spread := func(i int, factor uint32) uint32 { return (s[i-1] ^ s[i-1]>>30) * factor }
	s[0] = 19650218
	for i := 1; i < stateWords; i++ {
		s[i] = spread(i, 1812433253) + uint32(i)
	}
	i := 1
	stir := func(factor, addend uint32) {
		s[i] = (s[i] ^ spread(i, factor)) + addend
		if i++; i == stateWords {
			s[0], i = s[stateWords-1], 1
		}
	}
	for k := range max(stateWords, len(key)) {
		stir(1664525, key[k%len(key)]+uint32(k%len(key)))
	}
	for range stateWords - 1 {
		stir(1566083941, -uint32(i))
	}
	s[0] = 1 << 31
	return t
}

func (t *Source) word() uint32 {
	s, i := &t.state, t.next
	t.next = (i + 1) % stateWords
	y := s[i]&(1<<31) | s[t.next]&^(1<<31)
	y = s[(i+397)%stateWords] ^ y>>1 ^ (y&1)*0x9908b0df
	s[i] = y
	y ^= y >> 11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// Below is Python's randrange(n): it draws as many bits as n has until they are less.
func (t *Source) Below(n int) int {
	width := bits.Len(uint(n))
	for {
		var drawn uint64
		for done := 0; done < width; done += 32 {
			drawn |= uint64(t.word()>>max(0, 32-(width-done))) << done
		}
		if drawn < uint64(n) {
			return int(drawn)
		}
	}
}
