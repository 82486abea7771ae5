package saltjinja

import (
	"crypto/sha512"
	"encoding/binary"
	"math/bits"
	"slices"
)

const twisterSize = 624

// twister is MT19937, the generator behind Python's random.Random.
type twister struct {
	state [twisterSize]uint32
	place int
}

// newTwister seeds as Python does from a string, whose length must be a multiple of four.
func newTwister(seed string) *twister {
	key := slices.Concat([]byte(seed), digest(sha512.New(), seed))
	slices.Reverse(key)
	t := &twister{}
	s := &t.state
	folded := func(i int) uint32 { return s[i-1] ^ s[i-1]>>30 }
	s[0] = 19650218
	for i := 1; i < twisterSize; i++ {
		s[i] = 1812433253*folded(i) + uint32(i)
	}
	for step := range 2*twisterSize - 1 {
		i, word := 1+step%(twisterSize-1), step%(len(key)/4)
		if step < twisterSize {
			s[i] = (s[i] ^ folded(i)*1664525) + binary.LittleEndian.Uint32(key[4*word:]) + uint32(word)
		} else {
			s[i] = (s[i] ^ folded(i)*1566083941) - uint32(i)
		}
		if i == twisterSize-1 {
			s[0] = s[i]
		}
	}
	s[0] = 1 << 31
	return t
}

func (t *twister) next() uint32 {
	s, i := &t.state, t.place
	t.place = (i + 1) % twisterSize
	mixed := s[i]&(1<<31) | s[t.place]&^(1<<31)
	s[i] = s[(i+397)%twisterSize] ^ mixed>>1 ^ (mixed&1)*0x9908b0df
	y := s[i] ^ s[i]>>11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

func (t *twister) below(n int) int {
	for {
		if drawn := int(t.next() >> (32 - bits.Len(uint(n)))); drawn < n {
			return drawn
		}
	}
}
