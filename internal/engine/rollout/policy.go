// Package rollout decides which host of a rollout starts next, and when no more may.
// A [Policy] is what the operator asks for, a [Scheduler] is the pure logic, and a
// [Fleet] runs schedulers side by side. It knows nothing of what the work is.
package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
)

// DefaultGateTimeout is how long a gate may stay shut before the job pauses.
const DefaultGateTimeout = 10 * time.Minute

// Canary as VersionsOf holds a rollout to the versions of its own first wave.
const Canary = "canary"

var jobID = regexp.MustCompile(`^\d{20}$`)

// CheckVersionsOf refuses text that is neither a job's ID nor [Canary].
func CheckVersionsOf(text string) error {
	if text != Canary && !jobID.MatchString(text) {
		return fmt.Errorf("%q is neither a job's ID, which has 20 digits, nor '%s'", text, Canary)
	}
	return nil
}

// Policy is what the command line, or a step, says of how to roll out. What is nil or empty is left open.
type Policy struct {
	Batch   *Batch
	Wait    *time.Duration
	MaxFail *Amount
	// AtMost, if it is empty and not nil, lifts the command line's limits.
	AtMost      []Limit
	Gate        *string
	GateTimeout *time.Duration
	Until       *Until
	VersionsOf  string
	Queue       bool
	Undo        Undo
}

// Over lays a step's policy over the command line's. It also returns the flags that so come to nothing.
func (p Policy) Over(flags Policy) (merged Policy, overridden []string) {
	merged = Policy{
		Batch: cmp.Or(p.Batch, flags.Batch), Wait: cmp.Or(p.Wait, flags.Wait), MaxFail: cmp.Or(p.MaxFail, flags.MaxFail),
		Gate: cmp.Or(p.Gate, flags.Gate), GateTimeout: cmp.Or(p.GateTimeout, flags.GateTimeout), Until: cmp.Or(p.Until, flags.Until),
		VersionsOf: cmp.Or(p.VersionsOf, flags.VersionsOf), Queue: p.Queue || flags.Queue, AtMost: slices.Clone(p.AtMost),
		Undo: p.Undo.over(flags.Undo),
	}
	replacesLimit := false
	for _, limit := range flags.AtMost {
		own := slices.IndexFunc(p.AtMost, func(l Limit) bool { return l.Grain == limit.Grain })
		if own < 0 && (p.AtMost == nil || len(p.AtMost) > 0) {
			merged.AtMost = append(merged.AtMost, limit)
		} else if own < 0 || p.AtMost[own].String() != limit.String() {
			replacesLimit = true
		}
	}
	note := func(flag string, isOverridden bool) {
		if isOverridden {
			overridden = append(overridden, flag)
		}
	}
	note("batch", differs(p.Batch, flags.Batch))
	note("batch-wait", differs(p.Wait, flags.Wait))
	note("max-fail", differs(p.MaxFail, flags.MaxFail))
	note("at-most", replacesLimit)
	note("gate", differs(p.Gate, flags.Gate))
	note("gate-timeout", differs(p.GateTimeout, flags.GateTimeout))
	note("until", differs(p.Until, flags.Until))
	note("versions-of", flags.VersionsOf != "" && merged.VersionsOf != flags.VersionsOf)
	note("undoable", flags.Undo.Keeps() && !merged.Undo.Keeps())
	note("undo-on-failure", flags.Undo.AfterFailure() && !merged.Undo.AfterFailure())
	note("undo-on-lockout", flags.Undo.Lockout() > 0 && merged.Undo.Lockout() != flags.Undo.Lockout())
	return merged, overridden
}

func differs[T any](own, flag *T) bool {
	return own != nil && flag != nil && !reflect.DeepEqual(own, flag)
}

// ForHandler returns what of the command line's policy reaches an onfail step. A rollback must
// not wait for approval, for the alerts that it is there to end, or for the next window. Nor is it undone if it fails.
func (p Policy) ForHandler() Policy {
	if p.Batch != nil {
		p.Batch = &Batch{sizes: p.Batch.sizes}
	}
	p.Gate, p.Until, p.VersionsOf = nil, nil, ""
	p.Undo.Undoable, p.Undo.OnFailure = p.Undo.OnlyKeeping().Undoable, nil
	return p
}

// Limit bounds how many of the hosts with one value of a grain are at work or down.
type Limit struct {
	Grain  string
	Amount Amount
}

// ParseLimits reads texts of the form "GRAIN=N" or "GRAIN=N%". Its result is never nil.
func ParseLimits(texts []string) ([]Limit, error) {
	limits := []Limit{}
	for _, text := range texts {
		grain, number, found := strings.Cut(text, "=")
		amount, err := ParseAmount(number)
		switch grain = strings.TrimSpace(grain); {
		case !found || grain == "":
			return nil, fmt.Errorf("%q is not a grain and a number, such as rack=1 or cluster=25%%", text)
		case err != nil:
			return nil, err
		case amount.number.Sign() == 0:
			return nil, fmt.Errorf("%s would start no host", text)
		case slices.ContainsFunc(limits, func(l Limit) bool { return l.Grain == grain }):
			return nil, fmt.Errorf("the grain '%s' has two limits", grain)
		}
		limits = append(limits, Limit{Grain: grain, Amount: amount})
	}
	return limits, nil
}

func (l Limit) String() string { return l.Grain + "=" + l.Amount.String() }

// Group is the hosts of the inventory that have one value of a limit's grain.
type Group struct {
	Grain, Value string
	Limit        int
	Members      []string
}

// Groups returns the groups that a rollout's hosts are in. values holds the grain's values for each host of the inventory that has any.
func (l Limit) Groups(targeted []string, values map[string][]string) []Group {
	members := map[string][]string{}
	for _, host := range slices.Sorted(maps.Keys(values)) {
		for _, v := range values[host] {
			members[v] = append(members[v], host)
		}
	}
	var groups []Group
	for _, host := range targeted {
		for _, v := range values[host] {
			if hosts := slices.Compact(members[v]); hosts != nil {
				groups = append(groups, Group{Grain: l.Grain, Value: v, Limit: max(1, l.Amount.Of(len(hosts))), Members: hosts})
				delete(members, v)
			}
		}
	}
	return groups
}
