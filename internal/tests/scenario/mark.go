package scenario

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Outcome says how a command ends. The zero Outcome succeeds.
type Outcome string

// The outcomes.
const (
	FailsAlways      Outcome = "fails"
	FailsOnce        Outcome = "once"
	FailsTwice       Outcome = "twice"
	FailsUntilMended Outcome = "unmended"
	AsksForReboot    Outcome = "upgrades" // it succeeds, and the host then needs a reboot
	Reboots          Outcome = "reboots"
)

// The endings of the names of a state's further commands.
const (
	guardSuffix = ".guard"
	checkSuffix = ".check"
	// none stands for an empty word in a command line.
	none = "-"
)

// Mark is the command "mark", which notes its run in its host's history. On real
// hosts it is a script; in the simulation, hosts find it in what they are sent.
type Mark struct {
	Name string // a state's ID, maybe with a suffix
	// Owner is the host in whose state file a nested step stands. It is empty for a host's own work.
	Owner string
	// Edition counts how often the file that holds the command had been edited.
	Edition int
	Outcome Outcome
	Only    string
	Millis  int
}

func (m Mark) String() string {
	return fmt.Sprintf("mark %s %s %d %s %s %d", m.Name, cmp.Or(m.Owner, none), m.Edition, cmp.Or(m.Outcome, none), cmp.Or(m.Only, none), m.Millis)
}

var markPattern = regexp.MustCompile(`^mark (s[\w.]+) ([\w-]+) (\d+) ([\w-]+) ([\w-]+) (\d+)`)

// FindMark finds the command in a script.
func FindMark(script string) (Mark, bool) {
	at := strings.Index(script, "mark s")
	words := markPattern.FindStringSubmatch(script[max(at, 0):])
	if words == nil {
		return Mark{}, false
	}
	word := func(i int) string { return strings.TrimPrefix(words[i], none) }
	m := Mark{Name: word(1), Owner: word(2), Outcome: Outcome(word(4)), Only: word(5)}
	m.Edition, _ = strconv.Atoi(word(3)) // the pattern lets only digits through
	m.Millis, _ = strconv.Atoi(word(6))
	return m, true
}

// Work returns the work that the command is part of, when it runs on a host.
func (m Mark) Work(host string) Work {
	step, _, _ := strings.Cut(m.Name, "_")
	return Work{Step: step, Host: cmp.Or(m.Owner, host)}
}

// Fails reports whether the command's nth run on a host fails.
func (m Mark) Fails(host string, n int, mended bool) bool {
	if m.Only != "" && m.Only != m.Work(host).Host {
		return false
	}
	switch m.Outcome {
	case FailsOnce:
		return n <= 1
	case FailsTwice:
		return n <= 2
	case FailsUntilMended:
		return !mended
	}
	return m.Outcome == FailsAlways
}

// Output is what the nth run prints. It shows which run a reported result is of.
func (m Mark) Output(host string, n int) string {
	return fmt.Sprintf("%s run %d on %s", m.Name, n, host)
}
