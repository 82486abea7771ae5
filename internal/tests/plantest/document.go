package plantest

import (
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// Returns is what each host gave.
type Returns map[string]value.Value

// Hosts returns the hosts' names, sorted.
func (r Returns) Hosts() []string { return slices.Sorted(maps.Keys(r)) }

// States returns a host's state results, or nil if it gave something else.
func (r Returns) States(host string) States { return statesIn(r[host]) }

// Returns reads the JSON that apply or exec printed.
func (p *Project) Returns(printed Result) Returns {
	p.t.Helper()
	return returnsIn(p.document(printed))
}

// Steps reads the JSON that run printed.
func (p *Project) Steps(printed Result) States {
	p.t.Helper()
	data, _ := value.Traverse(p.document(printed), "data:"+result.Controller, ":")
	steps := statesIn(data)
	if steps == nil {
		p.t.Fatalf("no step ran: %v", printed)
	}
	return steps
}

// Returns gives what is in a step's changes.
func (s State) Returns() Returns {
	byHost, _ := s.Changes.Get("ret")
	return returnsIn(byHost)
}

// Change returns a part of the changes as text, by a path such as "demo-lib:new".
func (s State) Change(path string) string {
	if part, found := value.Traverse(s.Changes, path, ":"); found {
		return value.Str(part)
	}
	return ""
}

func (p *Project) document(printed Result) value.Value {
	p.t.Helper()
	document, err := value.ParseJSON([]byte(printed.Stdout))
	if err != nil {
		p.t.Fatalf("plan printed no JSON (%v): %v", err, printed)
	}
	return document
}

func returnsIn(data value.Value) Returns {
	byHost, _ := data.(*value.Map)
	returns := Returns{}
	for host, given := range byHost.All() {
		returns[value.Str(host)] = given
	}
	return returns
}

func statesIn(data value.Value) States {
	byKey, isMap := data.(*value.Map)
	if !isMap {
		return nil
	}
	states := States{}
	for key, data := range byKey.All() {
		all, _ := data.(*value.Map)
		field := func(name string) value.Value { v, _ := all.Get(name); return v }
		changes, _ := field("changes").(*value.Map)
		parts := strings.Split(value.Str(key), "_|-")
		id, function := parts[1], parts[0]+"."+parts[len(parts)-1]
		if _, taken := states[id]; taken {
			id = value.Str(key)
		}
		states[id] = State{field("result"), value.Str(field("name")), value.Str(field("comment")), changes, all, function}
	}
	return states
}
