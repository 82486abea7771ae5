package saltjinja

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
)

func dateFilters() table {
	return table{"strftime": jinja.Define("date=None, format='%Y-%m-%d'", strftime)}
}

var dateLayouts = []string{time.DateOnly, time.DateTime, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006/01/02", "2006/01/02 15:04:05"}

// moment reads None or "now", seconds since 1970, or a date, in the local time zone.
func moment(a jinja.Args) time.Time {
	const year10000 = 253402300800
	date := a.Str("date")
	if a.Get("date") == nil || date == "now" {
		return time.Now()
	}
	if seconds, ok := jinja.ParseFloat(date); ok && math.Abs(seconds) < year10000 {
		return time.UnixMicro(int64(math.Round(seconds * 1e6)))
	}
	for _, layout := range dateLayouts {
		if t, err := time.ParseInLocation(layout, date, time.Local); err == nil {
			return t
		}
	}
	a.Fail("Unable to parse %.100s; give None, seconds since 1970, or a date such as 2024-12-31 23:59:00", date)
	return time.Time{}
}

func strftime(a jinja.Args) value.Value {
	var out strings.Builder
	t, format := moment(a), a.Text("format")
	for {
		text, rest, found := strings.Cut(format, "%")
		out.WriteString(text)
		if a.Spend(16); !found {
			return out.String()
		}
		rest, unpadded := strings.CutPrefix(rest, "-")
		field, ok := dateField(t, rest[:min(1, len(rest))])
		if !ok {
			a.Fail("the directive %%%.1s is not supported", rest)
		}
		for unpadded && len(field) > 1 && (field[0] == '0' || field[0] == ' ') {
			field = field[1:]
		}
		out.WriteString(field)
		format = rest[1:]
	}
}

// directiveLayouts holds the directives that Go can lay out itself. Python's
// times here have no zone, so %z and %Z are empty.
var directiveLayouts = map[string]string{
	"Y": "2006", "y": "06", "m": "01", "d": "02", "e": "_2", "j": "002", "H": "15", "I": "03", "M": "04", "S": "05", "p": "PM", "P": "pm",
	"a": "Mon", "A": "Monday", "b": "Jan", "h": "Jan", "B": "January", "c": time.ANSIC, "x": "01/02/06", "D": "01/02/06",
	"F": time.DateOnly, "X": time.TimeOnly, "T": time.TimeOnly, "R": "15:04", "r": "03:04:05 PM",
	"z": "", "Z": "", "%": "%", "n": "\n", "t": "\t",
}

func dateField(t time.Time, directive string) (string, bool) {
	if layout, ok := directiveLayouts[directive]; ok {
		return t.Format(layout), true
	}
	isoYear, isoWeek := t.ISOWeek()
	fromSunday := int64(t.Weekday())
	fromMonday, day := (fromSunday+6)%7, int64(t.YearDay())
	field, ok := map[string]struct {
		format string
		number int64
	}{
		"s": {"%d", t.Unix()}, "f": {"%06d", int64(t.Nanosecond() / 1000)}, "C": {"%02d", int64(t.Year() / 100)},
		"w": {"%d", fromSunday}, "u": {"%d", fromMonday + 1}, "G": {"%d", int64(isoYear)}, "V": {"%02d", int64(isoWeek)},
		"U": {"%02d", (day + 6 - fromSunday) / 7}, "W": {"%02d", (day + 6 - fromMonday) / 7},
		"k": {"%2d", int64(t.Hour())}, "l": {"%2d", int64((t.Hour()+11)%12 + 1)},
	}[directive]
	return fmt.Sprintf(field.format, field.number), ok
}
