package suggest

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestNearest(t *testing.T) {
	known := []string{"require", "require_in", "watch", "user", "mode", "name", "names", "pkg.installed", "pkg.install"}
	for typed, want := range map[string]string{
		"requires": "require", "reqiure": "require", "REQUIRE": "require", "require-in": "require_in", "wacth": "watch",
		"nam": "name", "pkg.instaled": "pkg.installed", "mode": "mode",
		"": "", "x": "", "timeout": "", "service.running": "",
	} {
		if got := Nearest(typed, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", typed, got, want)
		}
	}
	if got := Hint("usr", known) + Hint("timeout", known); got != "; did you mean 'user'?" {
		t.Errorf("the hints are %q", got)
	}
}

func TestHintsOfferAnotherName(t *testing.T) {
	known := []string{"batch", "batch_wait", "batches"}
	for typed, want := range map[string]string{"batch_size": "batch", "batch-size": "batch", "batch_wiat": "batch_wait", "batch_wait_time": "batch_wait"} {
		if got := OptionHint(typed, known); got != "; did you mean '"+want+"'?" {
			t.Errorf("the hint for %s is %q, want %s", typed, got, want)
		}
	}
	if got := Hint("batch", known) + OptionHint("batch_wait", known); got != "" {
		t.Errorf("a known name has the hint %q", got)
	}
}

func TestOneSlipIsMended(t *testing.T) {
	for seed := range 500 {
		name := rapid.StringMatching(`[a-zé_]{4,12}`).Example(seed)
		r := []rune(name)
		at := seed % (len(r) - 1)
		for _, slip := range [][]rune{
			slices.Concat(r[:at], r[at+1:]),
			slices.Concat(r[:at], []rune{'9'}, r[at:]),
			slices.Concat(r[:at], []rune{'9'}, r[at+1:]),
			slices.Concat(r[:at], []rune{r[at+1], r[at]}, r[at+2:]),
		} {
			if got := Nearest(string(slip), []string{"0123", name}); got != name {
				t.Fatalf("Nearest(%q) = %q, want %q", string(slip), got, name)
			}
		}
	}
}

// Callers take their names from maps, so the order must not matter.
func FuzzNearest(f *testing.F) {
	f.Add("abcd", "abce", "abcf", "xbcd")
	f.Add("ab", "a", "", "\xff")
	f.Fuzz(func(t *testing.T, typed, a, b, c string) {
		got := Nearest(typed, []string{a, b, c})
		if other := Nearest(typed, []string{c, b, a}); got != other || !slices.Contains([]string{"", a, b, c}, got) {
			t.Errorf("%q in one order, and %q in the other", got, other)
		}
	})
}
