// Package scenario is what the simulation and the chaos test share: plans that
// are generated from a seed, an operator who resumes them, and the audit of the
// promises in docs/reliability.md against the hosts' own histories.
//
// Every command of a scenario is a [Mark], which notes each of its runs on its
// host. IDs are unique in a scenario, and say where a thing stands: the step s3
// has the state s3_2, whose nested step applies the state s3_2_1.
package scenario

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Balancer is the host that nested steps act on. No other step targets it.
const Balancer = "lb"

// Scenario is one job. It is plain data, so that it can be stored as JSON, and shrunk.
type Scenario struct {
	// Command is "run", or else "apply" or "exec" of the only step.
	Command string
	Steps   []*Step
	// RerunStep is the operator's answer when a resume refuses after a handler. Otherwise it is --keep-succeeded.
	RerunStep bool `json:",omitempty"`
	// RerunUnknown says that the operator has hosts of unknown outcome run again.
	RerunUnknown bool `json:",omitempty"`
}

// StepKind says what a step does.
type StepKind string

// The kinds of step.
const (
	Apply      StepKind = "apply"  // salt.state of its States
	Call       StepKind = "call"   // salt.function of the command in its only state
	CallReboot StepKind = "reboot" // salt.function of system.reboot, which its only state describes
	AwaitBoots StepKind = "wait"   // salt.wait_for_event
	RunPlans   StepKind = "plans"  // salt.runner of one of Plans, or salt.parallel_runners of several
)

// Step is a step of a plan.
type Step struct {
	ID   string
	Kind StepKind
	Conditions
	Hosts  []string  `json:",omitempty"`
	States []*State  `json:",omitempty"`
	Plans  [][]*Step `json:",omitempty"`
	Jinja  bool      `json:",omitempty"`
	// Highstate finds the state file through the top file. At most one step has it.
	Highstate bool `json:",omitempty"`
	Rollout
}

// Rollout holds a step's say in how it goes from host to host.
type Rollout struct {
	Batch     []int `json:",omitempty"` // two sizes are canaries, then the rest
	BatchWait bool  `json:",omitempty"`
	Subset    int   `json:",omitempty"`
	MaxFail   *int  `json:",omitempty"`
	AllowFail int   `json:",omitempty"`
	Queue     bool  `json:",omitempty"`
}

// Conditions are what both steps and states may have.
type Conditions struct {
	Requisites []Requisite `json:",omitempty"`
	Guard      Guard       `json:",omitzero"`
	Attempts   int         `json:",omitempty"` // of retry
	Failhard   bool        `json:",omitempty"`
}

// Requisite names earlier states or steps; a prereq names the next one.
type Requisite struct {
	Kind    string
	Targets []string
	// Inverted writes it on the targets, with "_in".
	Inverted bool `json:",omitempty"`
}

// Guard is an onlyif, unless or creates whose answer never changes.
type Guard struct {
	Kind  string
	Skips bool `json:",omitempty"`
}

// StateKind says what a state does.
type StateKind string

// The kinds of state.
const (
	Command       StateKind = "command"        // cmd.run
	Wait          StateKind = "wait"           // cmd.wait
	File          StateKind = "file"           // writes a file that is not there yet
	Service       StateKind = "service"        // restarts when watched, and starts first if it is Stopped
	Reboot        StateKind = "reboot"         // system.rebooted
	RebootCommand StateKind = "reboot command" // cmd.run with expect_reboot
	NestedCall    StateKind = "nested call"    // salt.function of the command in its only state, on the Balancer
	NestedApply   StateKind = "nested apply"   // salt.state of its States, on the Balancer
)

// State is a state of a state file.
type State struct {
	ID   string
	Kind StateKind
	Conditions
	Outcome Outcome `json:",omitempty"`
	// Only names the one host for which Outcome holds. On the others the command succeeds.
	Only       string   `json:",omitempty"`
	Millis     int      `json:",omitempty"`
	Checked    bool     `json:",omitempty"` // check_cmd has the Outcome, and the command succeeds
	Stopped    bool     `json:",omitempty"`
	IfRequired bool     `json:",omitempty"`
	NoWait     bool     `json:",omitempty"`
	States     []*State `json:",omitempty"`
	Python     Python   `json:",omitempty"`
	// Package makes a File a package with "aggregate", where the Dialect has those.
	Package bool `json:",omitempty"`
}

// Names returns the names of that many hosts, and then the Balancer.
func Names(hosts int) []string {
	var names []string
	for i := range hosts {
		names = append(names, fmt.Sprint("web", i+1))
	}
	return append(names, Balancer)
}

// allSteps yields steps, and those of the plans that they run.
func allSteps(steps ...*Step) iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for _, step := range steps {
			if !yield(step) {
				return
			}
			for inner := range allSteps(slices.Concat(step.Plans...)...) {
				if !yield(inner) {
					return
				}
			}
		}
	}
}

// allStates returns states, and those of their nested steps.
func allStates(states []*State) []*State {
	all := slices.Clone(states)
	for _, state := range states {
		all = append(all, state.States...)
	}
	return all
}

// step finds a step by its ID. The rollout of "apply" and "exec" has the name "".
func (s *Scenario) step(id string) *Step {
	for step := range allSteps(s.Steps...) {
		if step.ID == id || id == "" {
			return step
		}
	}
	return nil
}

// lineage returns a step and those that it runs under.
func (s *Scenario) lineage(step *Step) []*Step {
	var steps []*Step
	for outer := range allSteps(s.Steps...) {
		if outer.holds(step) {
			steps = append(steps, outer)
		}
	}
	return steps
}

func (s *Step) holds(step *Step) bool { return slices.Contains(slices.Collect(allSteps(s)), step) }

func (s *Step) state(id string) *State {
	for _, state := range allStates(s.States) {
		if state.ID == id {
			return state
		}
	}
	return nil
}

// rebooter returns the step's one state that reboots, or nil.
func (s *Step) rebooter() *State {
	for _, state := range s.States {
		if state.Kind == Reboot || state.Kind == RebootCommand {
			return state
		}
	}
	return nil
}

// targets returns the targets of the requisites whose kind starts with one of kinds.
func (c *Conditions) targets(kinds ...string) []string {
	var ids []string
	for _, r := range c.Requisites {
		if slices.ContainsFunc(kinds, func(kind string) bool { return strings.HasPrefix(r.Kind, kind) }) {
			ids = append(ids, r.Targets...)
		}
	}
	return ids
}

// isConditional reports whether it may rightly be passed over.
func (c *Conditions) isConditional() bool {
	return c.Guard.Skips || len(c.targets("onchanges", "onfail", "prereq")) > 0
}

func (c *Conditions) attempts() int { return max(c.Attempts, 1) }
