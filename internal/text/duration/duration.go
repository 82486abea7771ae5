// Package duration reads a length of time. Flags, project files, inventories and
// arguments all go through it, so that one spelling means the same in each.
package duration

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day = 24 * time.Hour
	// Longest stands for any longer time, so that adding it to the clock cannot overflow.
	Longest = 100 * 365 * day
)

// There is no "M" and no "month": they would be misread.
var units = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond, "ms": time.Millisecond,
	"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": day, "day": day, "days": day,
	"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
}

var part = regexp.MustCompile(`^\+?(\d+\.?\d*|\.\d+) *(\pL+) *`)

// Parse reads a number of seconds, as Salt writes them, or what [ParseWithUnits] reads.
func Parse(text string) (time.Duration, bool) {
	seconds, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return ParseWithUnits(text)
	}
	if seconds < 0 || math.IsNaN(seconds) || math.IsInf(seconds, 0) {
		return 0, false
	}
	return times(seconds, time.Second), true
}

// ParseWithUnits reads "90s", "1h30m", "2d" or "5 min". It is for places where a bare number means something else.
func ParseWithUnits(text string) (time.Duration, bool) {
	var total time.Duration
	for rest := strings.TrimSpace(text); ; {
		match := part.FindStringSubmatch(rest)
		if match == nil || units[match[2]] == 0 {
			return 0, false
		}
		count, _ := strconv.ParseFloat(match[1], 64) // too many digits give infinity
		total = min(total+times(count, units[match[2]]), Longest)
		if rest = rest[len(match[0]):]; rest == "" {
			return total, true
		}
	}
}

func times(count float64, unit time.Duration) time.Duration {
	return time.Duration(math.Round(min(count*float64(unit), float64(Longest))))
}
