package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
)

// lockFile is a word that only the script of package lock has.
const lockFile = ".plan-lock"

// lockStore is a model of that script's files.
type lockStore struct {
	// locks holds each job's line, and takeovers the word of each generation of its copies.
	locks     map[string]string
	takeovers map[string][]string
}

func (s *lockStore) serveLock(script string) string {
	if s.locks == nil {
		s.locks, s.takeovers = map[string]string{}, map[string][]string{}
	}
	assignments, _, _ := strings.Cut(script, "\n")
	words, _ := shell.Splitter{}.Split(assignments) // a fault shows as a wrong answer
	given := map[string]string{}
	for _, word := range words {
		name, text, _ := strings.Cut(word, "=")
		given[name] = text
	}
	op, job, own := given["op"], given["job"], strings.Fields(given["copy"])
	for i, first := range s.takeovers[job] {
		if i >= len(own) || own[i] != first {
			return "stale " + first + "\n"
		}
	}
	if op != "peek" && len(own) > 0 {
		s.takeovers[job] = own
	}
	for other := range strings.FieldsSeq(given["over"]) {
		delete(s.locks, other)
	}
	made := op == "take" && s.locks[job] == ""
	if op == "take" || (op == "renew" && s.locks[job] != "") {
		s.locks[job] = given["line"]
	} else if op == "release" {
		delete(s.locks, job)
	}
	var out strings.Builder
	taken := false
	for _, holder := range slices.Sorted(maps.Keys(s.locks)) {
		fmt.Fprintln(&out, "lock", s.locks[holder])
		ends, noEnd := strconv.Atoi(strings.Fields(s.locks[holder])[0])
		now, noTime := strconv.Atoi(given["now"])
		if err := cmp.Or(noEnd, noTime); err != nil {
			return err.Error()
		}
		if op == "break" || (op == "take" && ends <= now) {
			delete(s.locks, holder)
		} else if holder != job {
			taken = true
		}
	}
	if made && taken {
		delete(s.locks, job)
		out.WriteString("withdrawn\n")
	} else if made {
		out.WriteString("made\n")
	}
	return out.String() + "end\n"
}
