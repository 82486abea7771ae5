package ansible

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/hostrange"
)

const maxPatternLength = 300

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
	if !strings.ContainsAny(pattern, "[:") {
		return []string{pattern}, 0, nil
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
	names, err := hostrange.Expand(pattern, hostrange.IsRange, MaxHosts)
	switch {
	case err != nil || !strings.Contains(names[0], "["):
		return names, err
	case strings.Count(pattern, "[") > strings.Count(pattern, "]"):
		return nil, errors.New("a '[' is not closed")
	}
	return nil, hostrange.ErrForm
}
