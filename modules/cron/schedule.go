package cron

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// field is one of a schedule's five.
type field string

var (
	validField   = regexp.MustCompile(`^([0-9a-z*,/~-]+|\d{1,2}:\d{1,2})$`)
	validSpecial = regexp.MustCompile(`^@[a-z_]+$`)
)

// DecodeArg writes 05 as 5, as Salt does, but keeps a range such as 1:30, which YAML takes for a number.
func (f *field) DecodeArg(v modules.Value, at modules.Origin) error {
	text := value.Str(v)
	if strings.Contains(at.Spelling, ":") {
		text = at.Spelling
	}
	if text = strings.ToLower(strings.TrimSpace(text)); !validField.MatchString(text) {
		return fmt.Errorf("%.40q is not a field of a schedule, such as 5, */10, 1-5, mon or random", text)
	}
	*f = field(text)
	return nil
}

// resolve returns the field's text in a crontab. A random one keeps the old choice.
func (f field) resolve(old string, least, most int) string {
	from, to, isRange := strings.Cut(string(f), ":")
	switch {
	case isRange:
		a, _ := strconv.Atoi(from) // validField allows only digits
		b, _ := strconv.Atoi(to)
		least, most = min(a, b), max(a, b)
		if n, err := strconv.Atoi(old); err == nil && least <= n && n <= most {
			return old
		}
	case f != "random":
		return string(f)
	case old != "*":
		return old
	}
	return strconv.Itoa(least + rand.IntN(most-least+1))
}

type scheduleArgs struct {
	Minute   field `salt:"minute" default:"*" help:"As in crontab(5). In each field, 'random' or a range such as '10:20' picks a value once and keeps it."`
	Hour     field `salt:"hour" default:"*" help:"The hour."`
	DayMonth field `salt:"daymonth" default:"*" help:"The day of the month."`
	Month    field `salt:"month" default:"*" help:"The month."`
	DayWeek  field `salt:"dayweek" default:"*" help:"The day of the week."`
}

// over returns the schedule that takes the place of an old one.
func (a scheduleArgs) over(old string) string {
	fields := strings.Fields(old)
	if len(fields) != 5 {
		fields = strings.Fields("* * * * *")
	}
	return strings.Join([]string{
		a.Minute.resolve(fields[0], 0, 59), a.Hour.resolve(fields[1], 0, 23), a.DayMonth.resolve(fields[2], 1, 28),
		a.Month.resolve(fields[3], 1, 12), a.DayWeek.resolve(fields[4], 0, 6),
	}, " ")
}
