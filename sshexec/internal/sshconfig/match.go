package sshconfig

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/suggest"
)

// A guard is a Host or a Match line.
type guard struct {
	parent   *guard // the block that included the file
	hosts    []string
	criteria []criterion
	at       string // the file and line of a Host
}

type criterion struct {
	name, argument string
	negated        bool
}

var (
	bareCriteria = []string{"all", "canonical", "final"}
	allCriteria  = slices.Concat(bareCriteria, []string{
		"exec", "host", "originalhost", "user", "localuser", "localnetwork", "tagged", "sessiontype", "command", "version",
	})
)

func parseCriteria(args []string) ([]criterion, error) {
	var criteria []criterion
	for i := 0; i < len(args); i++ {
		var c criterion
		name, argument, joined := strings.Cut(args[i], "=")
		c.name, c.negated = strings.CutPrefix(strings.ToLower(name), "!")
		switch {
		case !slices.Contains(allCriteria, c.name):
			return nil, fmt.Errorf("Match has no criterion %q%s", name, suggest.Hint(c.name, allCriteria))
		case joined || slices.Contains(bareCriteria, c.name):
			c.argument = argument
		case i+1 == len(args):
			return nil, fmt.Errorf("a value must follow Match %s", name)
		default:
			i++
			c.argument = args[i]
		}
		criteria = append(criteria, c)
	}
	return criteria, nil
}

// enters decides a guard once in a pass, from the settings as they are when it is first met.
func (r *resolution) enters(g *guard) (bool, error) {
	if g == nil {
		return true, nil
	}
	if entered, decided := r.entered[g]; decided {
		return entered, nil
	}
	entered, err := r.enters(g.parent)
	if entered && g.hosts != nil {
		entered = MatchList(g.hosts, r.name)
	}
	for _, c := range g.criteria {
		if entered && err == nil {
			entered, err = r.meets(c)
			entered = entered != c.negated
		}
	}
	r.entered[g] = entered
	return entered, err
}

func (r *resolution) meets(c criterion) (bool, error) {
	matches := func(text string) bool { return MatchList(strings.Split(c.argument, ","), text) }
	switch c.name {
	case "canonical", "final":
		return r.final, nil
	case "exec":
		return r.execute(c.argument)
	case "host":
		name, err := r.hostName()
		return MatchList(strings.Split(strings.ToLower(c.argument), ","), name), err
	case "originalhost":
		return MatchList(strings.Split(strings.ToLower(c.argument), ","), strings.ToLower(r.original)), nil
	case "user":
		return matches(r.user()), nil
	case "localuser":
		return matches(r.local.User), nil
	case "localnetwork":
		return onLocalNetwork(c.argument)
	case "tagged":
		return matches(r.get("tag")), nil
	case "sessiontype":
		return matches("exec"), nil
	case "command":
		return matches("/bin/sh"), nil
	case "version":
		return matches("plan"), nil
	}
	return true, nil
}

func (r *resolution) execute(template string) (bool, error) {
	t, err := r.matchTokens()
	if err != nil {
		return false, err
	}
	command, err := t.expandCommand(template)
	if err != nil {
		return false, fmt.Errorf("Match exec: %w", err)
	}
	err = ShellCommand(r.ctx, command).Run()
	var failed *exec.ExitError
	if err == nil || (errors.As(err, &failed) && r.ctx.Err() == nil) {
		return err == nil, nil
	}
	return false, fmt.Errorf("Match exec %q did not finish: %w", template, cmp.Or(r.ctx.Err(), err))
}

func onLocalNetwork(networks string) (bool, error) {
	own, err := net.InterfaceAddrs()
	if err != nil {
		return false, fmt.Errorf("Match localnetwork: %w", err)
	}
	for text := range strings.SplitSeq(networks, ",") {
		network, err := netip.ParsePrefix(text)
		if single, notSingle := netip.ParseAddr(text); notSingle == nil {
			network = netip.PrefixFrom(single, single.BitLen())
		} else if err != nil {
			return false, fmt.Errorf("Match localnetwork: %q is not a network such as 10.0.0.0/8", text)
		}
		for _, address := range own {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && network.Contains(prefix.Addr()) {
				return true, nil
			}
		}
	}
	return false, nil
}

// IsPattern reports whether text is more than a plain name.
func IsPattern(text string) bool { return strings.ContainsAny(text, "*?!") }

// MatchList reports whether text matches one of OpenSSH's patterns, and none of those that begin with "!".
func MatchList(patterns []string, text string) bool {
	matched := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matchPattern(pattern, text) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

// matchPattern knows only * and ?: brackets are plain, as in [host]:2222.
func matchPattern(pattern, text string) bool {
	var retryPattern, retryText string
	for text != "" {
		switch {
		case pattern != "" && pattern[0] == '*':
			pattern = pattern[1:]
			retryPattern, retryText = pattern, text
		case pattern != "" && (pattern[0] == '?' || pattern[0] == text[0]):
			pattern, text = pattern[1:], text[1:]
		case retryText != "":
			retryText = retryText[1:]
			pattern, text = retryPattern, retryText
		default:
			return false
		}
	}
	return strings.Trim(pattern, "*") == ""
}
