package scenario

import (
	"fmt"
	"slices"
	"time"
)

// Rule names what a violation breaks.
type Rule string

// The five promises, and then what else a job must keep to.
const (
	AtMostOnce      Rule = "at most once"
	SuccessHappened Rule = "a reported success did happen"
	NothingLost     Rule = "no result is lost"
	WithinBatch     Rule = "no more hosts than the batch"
	AllReported     Rule = "every host is in the report"

	FailureHappened Rule = "a reported failure did happen"
	UnknownHasCause Rule = "an unknown outcome has a cause"
	RenderingStays  Rule = "what was rendered stays"
	ChangesStay     Rule = "changes outlive a failure"
	HandlersFire    Rule = "a change fires its handlers, once"
	RequisitesHold  Rule = "requisites hold"
	NothingNew      Rule = "nothing new starts after a stop"
	JobEnds         Rule = "resuming brings the job to its end"
	EndsAlike       Rule = "a run with faults ends like one without"
)

// Violation is a broken rule.
type Violation struct {
	Rule Rule
	Text string
}

func (v Violation) String() string { return string(v.Rule) + ": " + v.Text }

// Findings is what an audit made of a history.
type Findings struct {
	Violations []Violation
	// Unknown counts the outcomes that were unknown for good.
	Unknown int
	audit   *audit
}

type audit struct {
	*Scenario
	*History
	events []event
	// balancerMissed holds the times at which a nested step found its target away or busy.
	balancerMissed []time.Time
	// tries is in the order of steps, hosts and time.
	tries      []*try
	violations []Violation
}

// Audit holds what the job reported against what its hosts did.
func (s *Scenario) Audit(h *History) Findings {
	a := &audit{Scenario: s, History: h}
	a.readEvents()
	entries := a.entriesByWork()
	for step := range allSteps(s.Steps...) {
		for _, host := range step.Hosts {
			work := Work{step.ID, host}
			a.tries = append(a.tries, a.splitIntoTries(step, work, entries[work])...)
			delete(entries, work)
		}
	}
	for work := range entries {
		a.violate(AllReported, "%v ran, though it is not targeted", work)
	}
	found := Findings{audit: a}
	for _, t := range a.tries {
		a.checkTry(t)
		if t.announced(isUnknownForGood) != nil {
			found.Unknown++
		}
	}
	for step := range allSteps(s.Steps...) {
		a.checkStep(step)
	}
	a.checkEnding(found.Unknown > 0)
	found.Violations = a.violations
	return found
}

func (a *audit) violate(rule Rule, format string, args ...any) {
	a.violations = append(a.violations, Violation{rule, fmt.Sprintf(format, args...)})
}

// triesOf returns the tries of a step on a host, or with "" on all.
func (a *audit) triesOf(step *Step, host string) []*try {
	return slices.DeleteFunc(slices.Clone(a.tries), func(t *try) bool { return t.Step != step.ID || (host != "" && t.Host != host) })
}

// suffered reports whether a try met a loss before a time, on its host or, with nested steps, on the Balancer.
// It counts from the start of the try's first process, which may not have noticed a crash before it sent a command.
func (a *audit) suffered(t *try, before time.Time) bool {
	var from time.Time
	for _, run := range a.Runs {
		if !run.Started.After(t.began) {
			from = run.Started
		}
	}
	hit := func(host string) bool {
		return slices.ContainsFunc(a.Losses, func(l Loss) bool { return l.Host == host && !l.To.Before(from) && !l.From.After(before) })
	}
	// A reboot is a loss too, if one step makes it while an interrupted step's command still runs.
	rebooted := slices.ContainsFunc(a.Entries, func(e Entry) bool {
		return e.Name == "" && e.Host == t.Host && !e.last().Before(t.began) && !e.Start.After(before) && !slices.Contains(t.entries, e)
	})
	states := a.step(t.Step).States
	hasNested := len(allStates(states)) > len(states)
	return hit(t.Host) || rebooted || (hasNested && hit(Balancer))
}
