package record

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules"
)

// Version 1 of the record differs from today's in what this file makes up for,
// and in having fewer entries: see Call.AdoptOpen and History.Unmarked.

// version1Answer plays back an answer that was keyed by the digest of its
// probe's script. The script may have been edited since.
func (s *Scope) version1Answer(p modules.Probe) (entry, bool) {
	if p.Kind != nil || p.Name == "" || p.Name == PlatformProbe {
		return entry{}, false // their keys are the same today, or version 1 never asked
	}
	if frozen, isConstant := version1Probes[p.Name]; isConstant {
		return s.play(s.prefix + lookKind + frozen)
	}
	if e, found := s.play(s.prefix + lookKind + digest(p.Script)); found || s.restaged {
		return e, found
	}
	// A script with arguments has no one digest. But a call asks in a fixed order,
	// so if its answer is there, it is the earliest that has not been played back.
	var earliest entry
	var earliestKey string
	for _, key := range s.tape.keysUnder(s.prefix + lookKind) {
		unplayed := s.tape.loaded.byKey[key][s.played[key]:]
		if len(unplayed) == 0 || unplayed[0].version != 1 || key == s.prefix+lookKind+version1Probes[grainsProbe] {
			continue
		}
		if earliestKey == "" || unplayed[0].at < earliest.at {
			earliest, earliestKey = unplayed[0], key
		}
	}
	return s.play(earliestKey)
}

// version1Mark works out a flag, which version 1 did not record. Its flags only
// said whether the package indexes had to be refreshed, and the tape shows whether they were.
func (s *Scope) version1Mark(flag string) (on, known bool) {
	const refreshed, refreshAction = "pkg: refreshed", actionKind + "refresh#"
	unplayed := slices.DeleteFunc(slices.Clone(s.tape.keysUnder(s.prefix+actionKind)), func(key string) bool { return s.actions[key] || !s.tape.isFromVersion1(key) })
	if len(unplayed) == 0 {
		return false, false
	}
	refreshes := slices.ContainsFunc(unplayed, func(key string) bool { return strings.HasPrefix(key, s.prefix+refreshAction) })
	return flag == refreshed && !refreshes, true
}

// IsVersion1 reports whether version 1 was the last to write to the tape.
func (t *Tape) IsVersion1() bool { return t.loaded.version == 1 }

func (t *Tape) isFromVersion1(key string) bool {
	saved := t.loaded.byKey[key]
	return len(saved) > 0 && saved[0].version == 1
}
