package scenario

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// Generate returns the scenario of a seed, for the hosts of Names(hosts).
func Generate(seed uint64, hosts int) *Scenario {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.failing = pick(g, 0, 10, 20, 30)
	targets := Names(hosts)[:1+max(g.IntN(hosts), g.IntN(hosts))]
	s := &Scenario{Command: pick(g, "run", "run", "run", "run", "run", "apply", "apply", "exec"), RerunStep: g.chance(50), RerunUnknown: g.chance(60)}
	switch s.Command {
	case "run":
		s.Steps = g.plan(targets, 0)
	case "apply":
		s.Steps = []*Step{g.step(Apply, targets)}
	default:
		s.Steps = []*Step{g.step(pick(g, Call, Call, CallReboot), targets)}
	}
	if first := s.Steps[0]; s.Command != "run" {
		first.Subset, first.AllowFail = 0, 0 // the command line has no flag for these
	}
	return s
}

type generator struct {
	*rand.Rand
	// failing is the percentage of commands that fail in some way.
	failing int
	steps   int
	hasTop  bool
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func pick[T any](g *generator, among ...T) T { return among[g.IntN(len(among))] }

// some returns one or two of ids.
func (g *generator) some(ids []string) []string {
	return slices.Compact([]string{pick(g, ids...), pick(g, ids...)}[:1+g.IntN(2)])
}

func (g *generator) plan(hosts []string, depth int) []*Step {
	var steps []*Step
	var earlier []string // what a requisite may name: not an onfail handler, which only faults may fire
	for range 1 + g.IntN(max(4-2*depth, 1)) {
		kind := pick(g, Apply, Apply, Apply, Apply, Call, Call, CallReboot, RunPlans)
		var step *Step
		switch {
		case kind == RunPlans && depth < 2:
			step = g.runner(hosts, depth)
		case kind == RunPlans:
			step = g.step(Call, hosts)
		default:
			step = g.step(kind, hosts[g.IntN(len(hosts))*g.IntN(2):])
			if kind != CallReboot && g.chance(25) {
				step.Attempts = 2 + g.IntN(2)
			}
		}
		step.Failhard = g.chance(10)
		if g.chance(8) {
			step.Guard = Guard{Kind: pick(g, "onlyif", "unless"), Skips: g.chance(30) && kind != CallReboot}
		}
		requisite := ""
		if len(earlier) > 0 && g.chance(75) {
			requisite = pick(g, "require", "require", "require", "watch", "onchanges", "onfail", "onfail")
			step.Requisites = []Requisite{{Kind: requisite, Targets: []string{pick(g, earlier...)}, Inverted: g.chance(15)}}
		}
		if steps = append(steps, step); requisite != "onfail" {
			earlier = append(earlier, step.ID)
		}
		if kind == CallReboot && !step.isConditional() && g.chance(70) {
			step.Subset, step.AllowFail = 0, 0
			wait := &Step{ID: g.stepID(), Kind: AwaitBoots, Hosts: step.Hosts}
			wait.Requisites = []Requisite{{Kind: "require", Targets: []string{step.ID}}}
			steps = append(steps, wait)
		}
	}
	return steps
}

func (g *generator) stepID() string {
	g.steps++
	return fmt.Sprint("s", g.steps)
}

// runner gives plans that run side by side hosts of their own, so that one's reboot cannot end another's command.
func (g *generator) runner(hosts []string, depth int) *Step {
	step := &Step{ID: g.stepID(), Kind: RunPlans}
	if half := len(hosts) / 2; half > 0 && g.chance(50) {
		step.Plans = [][]*Step{g.plan(hosts[:half], depth+1), g.plan(hosts[half:], depth+1)}
	} else {
		step.Plans = [][]*Step{g.plan(hosts, depth+1)}
	}
	return step
}

func (g *generator) step(kind StepKind, hosts []string) *Step {
	step := &Step{ID: g.stepID(), Kind: kind, Hosts: hosts, Rollout: g.rollout(len(hosts))}
	switch kind {
	case Call:
		step.States = []*State{g.command(step.ID+"_1", hosts)}
	case CallReboot:
		step.States = []*State{{ID: step.ID + "_1", Kind: Reboot, NoWait: g.chance(50)}}
	default:
		step.Jinja, step.Queue = g.chance(60), g.chance(30)
		step.Highstate = !g.hasTop && g.chance(20)
		g.hasTop = g.hasTop || step.Highstate
		g.states(step)
	}
	return step
}

func (g *generator) rollout(hosts int) Rollout {
	var r Rollout
	if g.chance(70) {
		r.Batch, r.BatchWait = []int{1 + g.IntN(max(hosts-1, 1))}, g.chance(20)
		if g.chance(30) {
			r.Batch = []int{1, 2}
		}
	}
	if g.chance(30) {
		r.MaxFail = new(g.IntN(3))
	}
	if g.chance(8) {
		r.AllowFail = 1
	}
	if hosts > 1 && g.chance(8) {
		r.Subset = 1 + g.IntN(hosts-1)
	}
	return r
}

func (g *generator) command(id string, hosts []string) *State {
	state := &State{ID: id, Kind: Command, Millis: pick(g, 0, 0, 50, 100, 300)}
	if g.chance(g.failing) {
		state.Outcome = pick(g, FailsOnce, FailsOnce, FailsOnce, FailsTwice, FailsTwice, FailsUntilMended, FailsUntilMended, FailsUntilMended, FailsAlways)
		if g.chance(60) {
			state.Only = pick(g, hosts...)
		}
	}
	return state
}

// states fills a step's state file.
func (g *generator) states(step *Step) {
	add := func(kind StateKind) *State {
		state := g.state(fmt.Sprint(step.ID, "_", len(step.States)+1), kind, step.Hosts)
		step.States = append(step.States, state)
		return state
	}
	var earlier []string // what a requisite may name: not a listener, whose change comes after all others
	for range 1 + g.IntN(6) {
		if g.chance(12) {
			for range 2 + g.IntN(3) {
				state := add(pick(g, File, Command))
				g.neighbour(state, earlier)
				earlier = append(earlier, state.ID)
			}
		}
		kind := pick(g, Command, Command, Command, Command, File, File, File, Wait, Service, Service, Reboot, NestedCall, NestedCall, NestedApply)
		isNested := kind == NestedCall || kind == NestedApply
		if (kind == Reboot && step.rebooter() != nil) || (isNested && !step.Jinja) || (kind == Wait && len(earlier) == 0) {
			kind = File
		}
		var state *State
		switch {
		case kind == Reboot && g.chance(30):
			upgrade := add(Command)
			upgrade.Outcome, upgrade.Only = AsksForReboot, ""
			state = add(Reboot)
			state.IfRequired = true
		case kind == Reboot:
			state = add(pick(g, Reboot, Reboot, RebootCommand))
			g.requisites(state, earlier)
		case kind == Command && g.chance(10):
			first := add(Command)
			state = add(pick(g, File, Command))
			first.Requisites = []Requisite{{Kind: "prereq", Targets: []string{state.ID}, Inverted: g.chance(30)}}
		case kind == Command && g.chance(5):
			model := add(Command)
			state = add(Command)
			state.Requisites = []Requisite{{Kind: "use", Targets: []string{model.ID}}}
		default:
			state = add(kind)
			g.requisites(state, earlier)
			g.conditions(state)
		}
		if len(state.targets("listen")) == 0 {
			earlier = append(earlier, state.ID)
		}
	}
	if !slices.ContainsFunc(step.States, func(s *State) bool { return len(s.States) == 0 }) {
		add(Command) // "apply" takes a file of nothing but steps for a plan
	}
	if len(step.States)%4 == 0 {
		for _, state := range step.States {
			state.Package = state.Kind == File
		}
	}
}

func (g *generator) state(id string, kind StateKind, hosts []string) *State {
	state := &State{ID: id}
	switch kind {
	case Command, Wait:
		state = g.command(id, hosts)
	case Service:
		state = g.command(id, hosts)
		state.Stopped = g.chance(30)
	case Reboot:
		state.NoWait = g.chance(20)
	case RebootCommand:
		state.Outcome, state.Millis = Reboots, 50
	case NestedCall:
		state.States = []*State{g.command(id+"_1", hosts)}
	case NestedApply:
		state.States = []*State{g.command(id+"_1", hosts), g.command(id+"_2", hosts)}
	}
	state.Kind = kind
	return state
}

// requisites gives a state at most one requisite that fires it, and maybe one that it needs.
func (g *generator) requisites(state *State, earlier []string) {
	if len(earlier) == 0 {
		return
	}
	add := func(kinds ...string) {
		kind := pick(g, kinds...)
		canInvert := slices.Contains([]string{"require", "watch", "listen", "onchanges", "onfail"}, kind)
		state.Requisites = append(state.Requisites, Requisite{Kind: kind, Targets: g.some(earlier), Inverted: canInvert && g.chance(20)})
	}
	switch {
	case state.Kind == Wait || state.Kind == Service:
		add("watch", "watch", "watch_any", "listen", "listen")
	case g.chance(45):
		add("onchanges", "onchanges", "onchanges", "onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all")
	}
	if g.chance(45) {
		add("require", "require", "require", "require_any")
	}
}

// neighbour makes a state one that can share a request with those around it.
func (g *generator) neighbour(state *State, earlier []string) {
	state.Failhard = g.chance(8)
	if state.Kind == Command {
		state.Guard = Guard{Kind: pick(g, "onlyif", "unless", "unless", "creates"), Skips: g.chance(35)}
	}
	if len(earlier) > 0 && g.chance(30) {
		state.Requisites = []Requisite{{Kind: "require", Targets: g.some(earlier)}}
	}
}

func (g *generator) conditions(state *State) {
	state.Failhard = g.chance(8)
	if g.chance(15) {
		state.Guard = Guard{Kind: pick(g, "onlyif", "unless", "creates"), Skips: g.chance(25)}
	}
	if state.Kind != File && g.chance(25) {
		state.Attempts = 2 + g.IntN(2)
	}
	state.Checked = state.Kind == Command && !state.Guard.Skips && g.chance(8)
}
