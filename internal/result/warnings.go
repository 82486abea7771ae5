package result

import (
	"cmp"
	"slices"
)

// Warning is one thing that a state or function warned of, on all the hosts where it did.
type Warning struct {
	// Label names the state, the step or the function.
	Label, Text string
	// Hosts is empty if a plan's own step gave it.
	Hosts []string
}

// warningList joins equal warnings, in the order that they first came.
type warningList struct {
	all   []Warning
	place map[[2]string]int
	named map[[3]string]bool
}

func (l *warningList) add(label, host string, texts []string) {
	for _, text := range texts {
		if l.place == nil {
			l.place, l.named = map[[2]string]int{}, map[[3]string]bool{}
		}
		i, known := l.place[[2]string{label, text}]
		if !known {
			i, l.all = len(l.all), append(l.all, Warning{Label: label, Text: text})
			l.place[[2]string{label, text}] = i
		}
		if key := [3]string{label, text, host}; host != "" && !l.named[key] {
			l.named[key], l.all[i].Hosts = true, append(l.all[i].Hosts, host)
		}
	}
}

func (l *warningList) addStates(host string, states []State) {
	for i := range states {
		if s := &states[i]; len(s.Warnings) > 0 {
			l.add(s.Label(), host, s.Warnings)
		}
	}
}

// Warnings returns those of the whole job. A step's later attempt on a host replaces its earlier one.
func (r *Report) Warnings() []Warning {
	r.mu.Lock()
	defer r.mu.Unlock()
	latest := map[[3]string]*rollout{}
	for _, ro := range r.rollouts {
		for name := range ro.hosts {
			latest[[3]string{ro.step, ro.From, name}] = ro
		}
	}
	var list warningList
	for _, ro := range r.rollouts {
		for _, name := range ro.Hosts {
			if h := ro.hosts[name]; h != nil && (ro.From != "" || latest[[3]string{ro.step, "", name}] == ro) {
				list.addStates(name, h.states())
				list.add(cmp.Or(ro.Name, ro.Function), name, h.warnings)
			}
		}
	}
	for _, s := range r.steps {
		// A step that has a rollout only repeats what its hosts said.
		if !slices.ContainsFunc(r.rollouts, func(ro *rollout) bool { return ro.step == s.path && ro.From == "" }) {
			list.addStates("", []State{s.state})
		}
	}
	return list.all
}

// WarningsLeftOut returns the warnings of the hosts that [Highstate] leaves out, as they changed nothing.
func WarningsLeftOut(returns []Return) []Warning {
	var list warningList
	for i := range returns {
		if ret := &returns[i]; ret.Status == Succeeded && !ret.Changed() {
			list.addStates(ret.Host, ret.States)
		}
	}
	return list.all
}
