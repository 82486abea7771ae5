package rollout

import (
	"fmt"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/duration"
)

// ParseSpan reads a time above zero with its unit, such as "90m", "1h30m" or "2d".
func ParseSpan(text string) (time.Duration, error) {
	span, ok := duration.ParseWithUnits(text)
	if !ok || span == 0 || span == duration.Longest {
		return 0, fmt.Errorf("%q is not a time such as 90s, 30m, 8h or 2d", text)
	}
	return span, nil
}

// Until is the end of a maintenance window, as it was asked for.
type Until struct {
	text string
	span time.Duration
	// clock is a time of day if daily is set, and else a whole date.
	clock time.Time
	daily bool
}

// ParseUntil reads "04:00", "2026-03-01 04:00" or "90m". Times are the controller's local ones.
func ParseUntil(text string) (*Until, error) {
	u := &Until{text: strings.TrimSpace(text)}
	var err error
	if u.span, err = ParseSpan(u.text); err == nil {
		return u, nil
	}
	for _, layout := range []string{"15:04", time.TimeOnly, "2006-01-02 15:04", time.DateTime, time.RFC3339} {
		if u.clock, err = time.ParseInLocation(layout, u.text, time.Local); err == nil {
			u.daily = strings.HasPrefix(layout, "15")
			return u, nil
		}
	}
	return nil, fmt.Errorf("%q is not a time of day or a length of time, such as 04:00 or 90m", text)
}

// End returns when the window ends. A length of time counts from now. A time of day is the first after
// the job began, so that a step which starts a minute too late does not get until the next day.
func (u *Until) End(jobBegan, now time.Time) time.Time {
	if u.span > 0 {
		return now.Add(u.span)
	}
	if !u.daily {
		return u.clock
	}
	for day := jobBegan.Day(); ; day++ {
		end := time.Date(jobBegan.Year(), jobBegan.Month(), day, u.clock.Hour(), u.clock.Minute(), u.clock.Second(), 0, jobBegan.Location())
		if end.After(jobBegan) {
			return end
		}
	}
}

func (u *Until) String() string { return u.text }
