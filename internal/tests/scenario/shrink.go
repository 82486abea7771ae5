package scenario

import (
	"encoding/json"
	"iter"
	"reflect"
	"slices"
)

// Smaller yields scenarios that each lack one thing of this one, the larger things first.
func (s *Scenario) Smaller() iter.Seq[*Scenario] {
	return func(yield func(*Scenario) bool) {
		for i := range s.cuts() {
			smaller := s.clone()
			smaller.cuts()[i]()
			smaller.dropDanglingRequisites()
			if !yield(smaller) {
				return
			}
		}
	}
}

func (s *Scenario) clone() *Scenario {
	var clone Scenario
	text, err := json.Marshal(s)
	if err == nil {
		err = json.Unmarshal(text, &clone)
	}
	if err != nil {
		panic(err) // it is plain data
	}
	return &clone
}

// cuts are edits, of which each makes a scenario smaller.
type cuts []func()

func (s *Scenario) cuts() cuts {
	var large, small cuts
	dropOne(&large, &s.Steps, 1)
	small.zero(&s.RerunStep, &s.RerunUnknown)
	for step := range allSteps(s.Steps...) {
		dropOne(&large, &step.Plans, 1)
		for i := range step.Plans {
			dropOne(&large, &step.Plans[i], 1)
		}
		dropOne(&large, &step.Hosts, 1)
		dropOne(&large, &step.States, 1)
		small.ofConditions(&step.Conditions)
		small.zero(&step.Highstate, &step.Batch, &step.BatchWait, &step.Subset, &step.MaxFail, &step.AllowFail, &step.Queue)
		if len(allStates(step.States)) == len(step.States) { // nested steps need Jinja
			small.zero(&step.Jinja)
		}
		for _, state := range allStates(step.States) {
			dropOne(&large, &state.States, 1)
			small.ofConditions(&state.Conditions)
			small.zero(&state.Only, &state.Millis, &state.Checked, &state.Stopped, &state.IfRequired, &state.NoWait)
			if state.Kind != RebootCommand {
				small.zero(&state.Outcome)
			}
		}
	}
	return append(large, small...)
}

func dropOne[T any](c *cuts, items *[]T, keep int) {
	for i := 0; len(*items) > keep && i < len(*items); i++ {
		*c = append(*c, func() { *items = slices.Delete(*items, i, i+1) })
	}
}

// zero takes pointers to fields.
func (c *cuts) zero(fields ...any) {
	for _, pointer := range fields {
		if field := reflect.ValueOf(pointer).Elem(); !field.IsZero() {
			*c = append(*c, field.SetZero)
		}
	}
}

func (c *cuts) ofConditions(conditions *Conditions) {
	dropOne(c, &conditions.Requisites, 0)
	c.zero(&conditions.Guard, &conditions.Attempts, &conditions.Failhard)
	for i := range conditions.Requisites {
		dropOne(c, &conditions.Requisites[i].Targets, 1)
		c.zero(&conditions.Requisites[i].Inverted)
	}
}

func (s *Scenario) dropDanglingRequisites() {
	byID := map[string]*Conditions{}
	for step := range allSteps(s.Steps...) {
		byID[step.ID] = &step.Conditions
		for _, state := range step.States {
			byID[state.ID] = &state.Conditions
		}
	}
	for _, c := range byID {
		for i := range c.Requisites {
			c.Requisites[i].Targets = slices.DeleteFunc(c.Requisites[i].Targets, func(id string) bool { return byID[id] == nil })
		}
		c.Requisites = slices.DeleteFunc(c.Requisites, func(r Requisite) bool { return len(r.Targets) == 0 })
	}
}
