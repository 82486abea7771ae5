package ansible

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

const (
	letters          = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	maxPatternLength = 300
)

var (
	bracketedWithPort = regexp.MustCompile(`^\[(.+)\]:(\d+)$`)
	// Colons inside a range do not start a port.
	nameWithPort = regexp.MustCompile(`^((?:[^:\[\]]|\[[^\]]*\])+):(\d+)$`)
)

// Expand returns the host names of a pattern such as db[01:20].example.com:2222,
// and its port or 0.
func Expand(pattern string) (names []string, port int, err error) {
	if len(pattern) > maxPatternLength {
		return nil, 0, fmt.Errorf("a host's name is longer than %d characters", maxPatternLength)
	}
	rest := pattern
	for _, form := range []*regexp.Regexp{bracketedWithPort, nameWithPort} {
		if parts := form.FindStringSubmatch(pattern); parts != nil {
			if port, err = strconv.Atoi(parts[2]); err != nil || port < 1 || port > 65535 {
				return nil, 0, fmt.Errorf("the port in '%s' must be from 1 to 65535", pattern)
			}
			rest = parts[1]
			break
		}
	}
	if address, err := netip.ParseAddr(strings.Trim(rest, "[]")); err == nil && address.Is6() {
		return []string{strings.Trim(rest, "[]")}, port, nil
	}
	if names, err = expandRanges(rest); err != nil {
		return nil, 0, fmt.Errorf("host '%s': %w", pattern, err)
	}
	if len(names) == 1 && strings.Count(names[0], ":") == 1 {
		return nil, 0, fmt.Errorf("host '%s': a port number must follow the ':'", pattern)
	}
	return names, port, nil
}

func expandRanges(pattern string) ([]string, error) {
	head, rest, hasRange := strings.Cut(pattern, "[")
	if !hasRange {
		return []string{pattern}, nil
	}
	bounds, tail, closed := strings.Cut(rest, "]")
	if !closed {
		return nil, errors.New("a '[' is not closed")
	}
	steps, err := rangeSteps(bounds)
	if err != nil {
		return nil, err
	}
	tails, err := expandRanges(tail)
	if err != nil {
		return nil, err
	}
	if len(steps) > MaxHosts/len(tails) {
		return nil, errTooManyHosts
	}
	names := make([]string, 0, len(steps)*len(tails))
	for _, step := range steps {
		for _, tail := range tails {
			names = append(names, head+step+tail)
		}
	}
	return names, nil
}

var (
	errTooManyHosts = fmt.Errorf("its ranges give more than %d hosts", MaxHosts)
	errRangeForm    = errors.New("a range is [first:last] or [first:last:step], in numbers or in letters, such as [01:20] or [a:f]")
	rangeForm       = regexp.MustCompile(`^(?:(\d{0,9}):(\d{1,9})|([a-zA-Z]):([a-zA-Z]))(?::([1-9]\d{0,8}))?$`)
)

func rangeSteps(bounds string) ([]string, error) {
	parts := rangeForm.FindStringSubmatch(bounds)
	if parts == nil {
		return nil, errRangeForm
	}
	// The form admits only digits here, and a missing number reads as 0.
	first, _ := strconv.Atoi(parts[1])
	last, _ := strconv.Atoi(parts[2])
	step, _ := strconv.Atoi(parts[5])
	step = max(step, 1)
	spell := strconv.Itoa
	if width := len(parts[1]); parts[3] != "" {
		first, last = strings.Index(letters, parts[3]), strings.Index(letters, parts[4])
		spell = func(i int) string { return letters[i : i+1] }
	} else if width > 1 && parts[1][0] == '0' {
		if len(parts[2]) != width {
			return nil, errors.New("both ends of a range with leading zeros must have the same length")
		}
		spell = func(i int) string { return fmt.Sprintf("%0*d", width, i) }
	}
	if first > last {
		return nil, errors.New("the range ends before it begins")
	}
	if (last-first)/step >= MaxHosts {
		return nil, errTooManyHosts
	}
	var steps []string
	for i := first; i <= last; i += step {
		steps = append(steps, spell(i))
	}
	return steps, nil
}
