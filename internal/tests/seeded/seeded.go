// Package seeded makes the property tests that import it draw the same values on
// every run. RAPID_SEED picks others, and RAPID_SEED=0 random ones.
package seeded

import (
	"flag"
	"os"

	_ "pgregory.net/rapid" // which defines the flags
)

func init() {
	_ = flag.Set("rapid.nofailfile", "true") // the seed repeats a failure
	if os.Getenv("RAPID_SEED") == "" {
		_ = flag.Set("rapid.seed", "1")
	}
}
