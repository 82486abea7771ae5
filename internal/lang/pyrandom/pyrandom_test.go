package pyrandom

import (
	"math/big"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
)

func TestDrawsWhatPythonDraws(t *testing.T) {
	for _, c := range []struct {
		seed         value.Value
		small, large int
	}{
		{"web1", 52, 284873084611},
		{"", 29, 225895574272},
		{42, 40, 26247967103},
		{-7, 20, 167279807972},
		{new(big.Int).Lsh(big.NewInt(1), 70), 14, 459347154626},
	} {
		source := Seeded(c.seed)
		if small, large := source.Below(60), source.Below(1e12); small != c.small || large != c.large {
			t.Errorf("seed %v: got %d and %d, want %d and %d", c.seed, small, large, c.small, c.large)
		}
	}
}
