// Package hostrange expands the ranges in hosts' names, for inventories and targets alike.
// It reads Ansible's web[01:20] and db[a:f:2], and ClusterShell's web[01-20,42].
package hostrange

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"strings"
)

const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// maxNameLength keeps a long name from being copied for each number of a large range.
const maxNameLength = 300

// ErrForm says how a range is written.
var ErrForm = errors.New("a range is [first:last] or [first:last:step], in numbers or in letters, such as [01:20] or [a:f], or a list such as [01-20,42]")

var (
	brackets  = regexp.MustCompile(`\[[^\[\]]*\]`)
	colonForm = regexp.MustCompile(`^(?:(\d{0,9}):(\d{1,9})|([a-zA-Z]):([a-zA-Z]))(?::([1-9]\d{0,8}))?$`)
	dashForm  = regexp.MustCompile(`^(?:(\d{1,9})(?:-(\d{1,9}))?|([a-zA-Z])-([a-zA-Z]))()$`)
)

// IsRange reports whether the text between two brackets has the form of a range.
func IsRange(bounds string) bool {
	for item := range strings.SplitSeq(bounds, ",") {
		if !dashForm.MatchString(item) {
			return colonForm.MatchString(bounds)
		}
	}
	return strings.ContainsAny(bounds, ",-")
}

// Expand returns the names of a pattern, or an error if there are more than limit. Brackets
// stay as they are unless isRange holds for their text; it must imply [IsRange].
func Expand(pattern string, isRange func(bounds string) bool, limit int) ([]string, error) {
	// The parts of the pattern are counted before any name is made.
	var parts [][]run
	var between []string
	count, end, length := 1, 0, len(pattern)
	for _, at := range brackets.FindAllStringIndex(pattern, -1) {
		bounds := pattern[at[0]+1 : at[1]-1]
		if !isRange(bounds) {
			continue
		}
		runs, size, err := parse(bounds)
		if err != nil {
			return nil, err
		}
		if size > limit/count {
			return nil, fmt.Errorf("its ranges give more than %d hosts", limit)
		}
		parts, between = append(parts, runs), append(between, pattern[end:at[0]])
		count, end = count*size, at[1]
		length += len(runs[0].spell(runs[0].last)) - (at[1] - at[0])
	}
	if len(parts) > 0 && length > maxNameLength {
		return nil, fmt.Errorf("its ranges give names of more than %d characters", maxNameLength)
	}
	names := make([]string, 0, count)
	var build func(head string, part int)
	build = func(head string, part int) {
		if part == len(parts) {
			names = append(names, head+pattern[end:])
			return
		}
		for _, r := range parts[part] {
			for i := r.first; i <= r.last; i += r.step {
				build(head+between[part]+r.spell(i), part+1)
			}
		}
	}
	build("", 0)
	return names, nil
}

// A run is first, first+step and so on, up to last.
type run struct {
	first, last, step int
	width             int // to which zeros pad a number
	inLetters         bool
}

func (r run) spell(i int) string {
	if r.inLetters {
		return letters[i : i+1]
	}
	digits := strconv.Itoa(i)
	return strings.Repeat("0", max(r.width-len(digits), 0)) + digits
}

func parse(bounds string) (runs []run, size int, err error) {
	for item := range strings.SplitSeq(bounds, ",") {
		ends := colonForm.FindStringSubmatch(item)
		if ends == nil {
			ends = dashForm.FindStringSubmatch(item)
		}
		if ends[2] == "" {
			ends[2] = ends[1]
		}
		// The forms admit only digits here, and a missing number reads as 0.
		first, _ := strconv.Atoi(ends[1])
		last, _ := strconv.Atoi(ends[2])
		step, _ := strconv.Atoi(ends[5])
		r := run{first: first, last: last, step: max(step, 1), inLetters: ends[3] != ""}
		if r.inLetters {
			r.first, r.last = strings.Index(letters, ends[3]), strings.Index(letters, ends[4])
		} else if len(ends[1]) > 1 && ends[1][0] == '0' {
			if r.width = len(ends[1]); len(ends[2]) != r.width {
				return nil, 0, errors.New("both ends of a range with leading zeros must have the same length")
			}
		}
		if r.first > r.last {
			return nil, 0, errors.New("the range ends before it begins")
		}
		runs, size = append(runs, r), size+(r.last-r.first)/r.step+1
	}
	return runs, size, nil
}

// Split yields the items of a list such as "db1, web[1-3,7]", trimmed, and without empty ones.
func Split(list string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, inBrackets := 0, false
		for i := 0; i <= len(list); i++ {
			switch {
			case i == len(list) || (list[i] == ',' && !inBrackets):
				if item := strings.TrimSpace(list[start:i]); item != "" && !yield(item) {
					return
				}
				start = i + 1
			case list[i] == '[' || list[i] == ']':
				inBrackets = list[i] == '['
			}
		}
	}
}
