package cli

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/engine/steps"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/text/english"
)

// policyInWords says how a step rolls out, beyond its sizes.
func policyInWords(step steps.Outline) (lines []string) {
	p, w := step.Policy, step.Window
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, limit := range p.AtMost {
		say("At most %v of each %s may be at work or down.", limit.Amount, limit.Grain)
	}
	for _, hold := range w.Holds {
		if hold.Bake == 0 {
			say("It pauses for approval before wave %d.", hold.Wave+1)
		} else {
			say("It waits %s before wave %d.", words.Seconds(hold.Bake), hold.Wave+1)
		}
	}
	if w.Wait > 0 {
		say("A freed slot stays empty for %s.", words.Duration(w.Wait))
	}
	locks := p.Batch != nil || len(p.AtMost) > 0
	switch {
	case w.MaxFail == 0:
		say("The first failure stops it.")
	case w.MaxFail != rollout.NoLimit:
		say("It stops once more than %s have failed.", english.Count(w.MaxFail, "host"))
	case len(w.Sizes) > 1:
		say("Only a failure before the last wave stops it.")
	case locks:
		say("No failure stops it.")
	}
	if p.Gate != nil && *p.Gate != "" {
		say("Each host waits for the gate, and after %s the job pauses: %s", words.Seconds(*cmp.Or(p.GateTimeout, new(rollout.DefaultGateTimeout))), *p.Gate)
	}
	if p.Until != nil {
		say("No host starts that would end after %v.", p.Until)
	}
	if p.VersionsOf == rollout.Canary {
		say("Upgrades keep to the versions of the first wave.")
	} else if p.VersionsOf != "" {
		say("Upgrades keep to the versions of job %s.", p.VersionsOf)
	}
	if p.Undo.AfterFailure() {
		say("A host on which it fails is put back.")
	} else if p.Undo.Keeps() {
		say("It can be undone.")
	}
	if wait := p.Undo.Lockout(); wait > 0 {
		say("A host puts itself back unless a fresh login works within %s.", words.Seconds(wait))
	}
	if locks && p.Queue {
		say("It locks its hosts, and waits for others' locks.")
	} else if locks {
		say("It locks its hosts.")
	}
	return lines
}

// orderInWords names the hosts that would start together, if all took as long.
func (s *session) orderInWords(rounds [][]string) []string {
	if len(rounds) == 0 {
		return nil
	}
	limit := namedHosts
	if s.Verbose {
		limit = math.MaxInt
	}
	var parts []string
	for _, round := range rounds[:min(len(rounds), limit)] {
		parts = append(parts, words.Some(round, limit))
	}
	if len(rounds) > limit {
		parts = append(parts, english.Count(len(rounds)-limit, "more round"))
	}
	return []string{"Order: " + strings.Join(parts, "; then ") + "."}
}
