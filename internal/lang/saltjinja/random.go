package saltjinja

import (
	"crypto/rand"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	mathrand "math/rand/v2"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/pyrandom"
	"github.com/sshplan/sshplan/internal/value"
)

func randomFilters() table {
	return table{
		"random_str":     jinja.Define("size=32", randomString),
		"random_hash":    jinja.Define("size=9999999999, hash_type='md5'", randomHash),
		"random_sample":  jinja.Define("value, size, seed=None", func(a jinja.Args) value.Value { return sample(a, a.Int("size")) }),
		"random_shuffle": jinja.Define("value, seed=None", func(a jinja.Args) value.Value { return sample(a, len(a.Items("value"))) }),
		"gen_mac": jinja.Define("prefix='AC:DE:48'", func(a jinja.Args) value.Value {
			return a.Str("prefix") + ":" + strings.ReplaceAll(fmt.Sprintf("% X", randomBytes(3)), " ", ":")
		}),
	}
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

func randomString(a jinja.Args) value.Value {
	const longest = 1 << 20
	size := a.Int("size")
	if size < 0 || size > longest {
		a.Fail("size must be from 0 to %d", longest)
	}
	a.Spend(size)
	return base64.StdEncoding.EncodeToString(randomBytes(size))[:size]
}

func randomHash(a jinja.Args) value.Value {
	newHash, highest := hashes[a.Text("hash_type")], a.Int("size")
	if newHash == nil || highest < 0 {
		a.Fail("it takes a number that is not negative, and md5, sha1, sha224, sha256, sha384 or sha512")
	}
	a.Spend(50)
	n := checked(rand.Int(rand.Reader, new(big.Int).SetUint64(uint64(highest)+1)))(a)
	return hex.EncodeToString(digest(newHash(), n.String()))
}

// sample draws as Python's random.sample does, so that with a seed a host
// keeps the choice that it had under Salt.
func sample(a jinja.Args, size int) value.Value {
	items, below := a.Items("value"), mathrand.IntN
	if size < 0 || size > len(items) {
		a.Fail("Sample larger than population or is negative")
	}
	if a.Get("seed") != nil {
		a.Spend(1000)
		below = pyrandom.Seeded(hex.EncodeToString(digest(sha512.New(), a.Text("seed")))).Below
	}
	// Python draws from a shrinking pool up to this many items, and else draws again after a repeat.
	poolLimit := 21.0
	if size > 5 {
		poolLimit += math.Pow(4, math.Ceil(math.Log(float64(3*size))/math.Log(4)))
	}
	pool, drawn, seen := slices.Clone(items), value.NewList(), map[int]bool{}
	for drawn.Len() < size {
		i := below(len(pool))
		if !seen[i] {
			a.Append(drawn, pool[i])
		}
		if last := len(pool) - 1; float64(len(items)) <= poolLimit {
			pool[i], pool = pool[last], pool[:last]
		} else {
			seen[i] = true
		}
	}
	return drawn
}
