package file

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// timeDirectives gives what a directive of strptime matches, and its layout for [time.Parse].
var timeDirectives = map[byte]struct{ pattern, layout string }{
	'Y': {`\d{4}`, "2006"}, 'y': {`\d\d`, "06"}, 'm': {`1[0-2]|0?[1-9]`, "1"}, 'd': {`3[01]|[12]\d|0?[1-9]`, "2"}, 'j': {`\d{3}`, "002"},
	'b': {`[a-z]{3}`, "Jan"}, 'B': {`[a-z]+`, "January"}, 'a': {`[a-z]{3}`, "Mon"}, 'A': {`[a-z]+`, "Monday"},
	'H': {`2[0-3]|[01]?\d`, "15"}, 'M': {`[0-5]?\d`, "4"}, 'S': {`[0-5]?\d`, "5"}, 'z': {`[+-]\d{4}`, "-0700"},
}

// timeFormat is a format of Python's strptime. Go's layouts cannot hold other text, so a pattern first picks the fields out.
type timeFormat struct {
	pattern *regexp.Regexp
	layouts []string
}

func (f *timeFormat) DecodeArg(v modules.Value, _ modules.Origin) (err error) {
	pattern, rest := "(?i)^", value.Str(v)
	for rest != "" {
		literal, after, found := strings.Cut(rest, "%")
		pattern += regexp.QuoteMeta(literal)
		if !found {
			break
		}
		if after == "" {
			return errors.New("the format ends with %")
		}
		switch directive, known := timeDirectives[after[0]]; {
		case after[0] == '%':
			pattern += "%"
		case known:
			pattern, f.layouts = pattern+"("+directive.pattern+")", append(f.layouts, directive.layout)
		default:
			return fmt.Errorf("%%%c is not supported; only %%Y %%y %%m %%d %%j %%b %%B %%a %%A %%H %%M %%S %%z are", after[0])
		}
		rest = after[1:]
	}
	f.pattern, err = regexp.Compile(pattern + "$")
	return err
}

func (f timeFormat) parse(text string) (time.Time, bool) {
	fields := f.pattern.FindStringSubmatch(text)
	if fields == nil {
		return time.Time{}, false
	}
	parsed, err := time.Parse(strings.Join(f.layouts, "|"), strings.Join(fields[1:], "|"))
	return parsed, err == nil
}
