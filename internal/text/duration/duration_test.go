package duration

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90": 90 * time.Second, " 2.5 ": 2500 * time.Millisecond, "5m": 5 * time.Minute, "5 min": 5 * time.Minute, "500ms": time.Second / 2,
		"1h 30m": 90 * time.Minute, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour, "2 weeks": 14 * day, "1e30": Longest, "99999w99999w": Longest,
	} {
		if got, ok := Parse(text); got != want || !ok {
			t.Errorf("%q: got %v, %v; want %v", text, got, ok, want)
		}
	}
	for _, text := range []string{"", "-1", "-5m", "5M", "1 month", "1h30", "m", "1,5m", "1:30", "nan", "inf"} {
		if got, ok := Parse(text); ok {
			t.Errorf("%q was read as %v", text, got)
		}
	}
	if got, ok := ParseWithUnits("90"); ok {
		t.Errorf("a bare number was read as %v", got)
	}
}

func TestReadsWhatGoPrints(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := time.Duration(rapid.Int64Range(0, int64(Longest)).Draw(t, "span"))
		if got, ok := Parse(want.String()); got != want || !ok {
			t.Fatalf("%v: got %v, %v", want, got, ok)
		}
	})
}
