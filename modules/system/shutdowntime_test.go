package system

import (
	"testing"
	"time"
)

func TestUntilClock(t *testing.T) {
	for clock, want := range map[string]time.Duration{"23:30": 29*time.Minute + 30*time.Second, "01:00": 2*time.Hour - 30*time.Second} {
		if got, err := untilClock("23:00:30", clock); got != want || err != nil {
			t.Errorf("until %s: got %v and %v, want %v", clock, got, err, want)
		}
	}
}
