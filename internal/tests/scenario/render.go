package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	planFile = "site.sls"
	topFile  = "top.sls"
	// The paths that "creates" names.
	PresentPath = "/etc/passwd"
	MissingPath = "/no/such/path"
	// otherEdition is that of the state file which an edited top file names.
	otherEdition = 99
	// A command that takes this long is written as a slot. That draws nothing, so each seed keeps its scenario.
	slotMillis = 100
)

// Dialect holds what differs between real hosts and those in memory.
type Dialect struct {
	// Prefix goes before a Mark, to make a command line of it.
	Prefix string
	// File and Service return a state's function and arguments.
	File    func(m Mark) (function string, args []string)
	Service func(m Mark, stopped bool) (function string, args []string)
	// HasPackages is set if hosts can install a package that is named as a state is.
	HasPackages bool
	// Pause is the seconds of batch_wait and of a retry's interval.
	Pause float64
}

// Editions counts, by name, how often each file has been edited. An edit changes every command in the file.
type Editions map[string]int

// Files returns the text of the scenario's files, by name.
func (s *Scenario) Files(d Dialect, editions Editions) map[string]string {
	r := renderer{Dialect: d, editions: editions, files: map[string]string{}}
	r.plan(planFile, s.Steps)
	if s.Command != "run" {
		delete(r.files, planFile)
	}
	return r.files
}

// FileNames returns the names of Files, sorted.
func (s *Scenario) FileNames(d Dialect) []string { return slices.Sorted(maps.Keys(s.Files(d, nil))) }

// Invocation is the command that starts a scenario, in the terms of the command line.
type Invocation struct {
	Command, Target, Subject string
	Words                    []string
	Batch, MaxFail           string
	BatchWait                float64
}

// Invocation returns the command that starts the job.
func (s *Scenario) Invocation(d Dialect) Invocation {
	in := Invocation{Command: s.Command}
	if s.Command == "run" {
		in.Subject = slsName(planFile)
		return in
	}
	step := s.Steps[0]
	in.Target, in.Batch = "L@"+strings.Join(step.Hosts, ","), sizes(step.Batch)
	if step.MaxFail != nil {
		in.MaxFail = strconv.Itoa(*step.MaxFail)
	}
	if step.BatchWait {
		in.BatchWait = d.Pause
	}
	switch {
	case step.Kind == Call:
		in.Subject, in.Words = "cmd.run", []string{d.Prefix + step.States[0].mark("", 0).String()}
	case step.Kind == CallReboot:
		in.Subject, in.Words = "system.reboot", []string{fmt.Sprint("wait_for_reboot=", !step.States[0].NoWait)}
	case !step.Highstate:
		in.Words = []string{step.ID}
	}
	if step.Queue {
		in.Words = append(in.Words, "queue=True")
	}
	return in
}

func sizes(batch []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(batch), "[]"), " ", ",")
}

func slsName(file string) string { return strings.TrimSuffix(file, ".sls") }

func (s *State) mark(owner string, edition int) Mark {
	return Mark{Name: s.ID, Owner: owner, Edition: edition, Outcome: s.Outcome, Only: s.Only, Millis: s.Millis}
}

type renderer struct {
	Dialect
	editions Editions
	files    map[string]string
}

// declaration is a state or step on its way to YAML.
type declaration struct {
	id, function string
	args         []string
	*Conditions
}

func (d *declaration) add(name string, v any) { d.args = append(d.args, fmt.Sprint(name, ": ", v)) }

func (d *declaration) addIf(wanted bool, name string, v any) {
	if wanted {
		d.add(name, v)
	}
}

func list(items ...string) string { return "[" + strings.Join(items, ", ") + "]" }

func (r renderer) command(m Mark) string { return strconv.Quote(r.Prefix + m.String()) }

// write adds the conditions but guards to declarations, and makes a file of them.
func (r renderer) write(file string, edition int, declarations []*declaration) {
	inverted := map[string]map[string][]string{} // by target, then kind
	for _, d := range declarations {
		for _, requisite := range d.Requisites {
			d.addIf(!requisite.Inverted, requisite.Kind, list(requisite.Targets...))
			for _, target := range requisite.Targets {
				if inverted[target] == nil {
					inverted[target] = map[string][]string{}
				}
				if kind := requisite.Kind + "_in"; requisite.Inverted {
					inverted[target][kind] = append(inverted[target][kind], d.id)
				}
			}
		}
		d.addIf(d.Attempts > 0, "retry", fmt.Sprintf("{attempts: %d, interval: %v, splay: %[2]v}", d.Attempts, r.Pause))
		d.addIf(d.Failhard, "failhard", true)
	}
	text := fmt.Sprintln("# edition", edition)
	for _, d := range declarations {
		for _, kind := range slices.Sorted(maps.Keys(inverted[d.id])) {
			d.add(kind, list(inverted[d.id][kind]...))
		}
		text += fmt.Sprintf("%s:\n  %s: %s\n", d.id, d.function, list(d.args...))
	}
	r.files[file] = text
}

func (r renderer) plan(file string, steps []*Step) {
	var declarations []*declaration
	for _, step := range steps {
		d := &declaration{id: step.ID, Conditions: &step.Conditions}
		switch step.Kind {
		case RunPlans:
			r.runners(d, step)
		case AwaitBoots:
			d.function, d.args = "salt.wait_for_event", []string{"name: 'salt/minion/*/start'", "id_list: " + list(step.Hosts...)}
		default:
			r.rollout(d, step, r.editions[file])
		}
		d.addIf(step.Guard.Kind != "", step.Guard.Kind, fmt.Sprintf("[{fun: test.%t}]", step.Guard.holds()))
		declarations = append(declarations, d)
	}
	r.write(file, r.editions[file], declarations)
}

// holds reports whether the guard's condition is true.
func (g Guard) holds() bool { return g.Skips != (g.Kind == "onlyif") }

func (r renderer) runners(d *declaration, step *Step) {
	var runners []string
	for i, plan := range step.Plans {
		name := fmt.Sprint(step.ID, "plan", i)
		r.plan(name+".sls", plan)
		runners = append(runners, fmt.Sprintf("%s: {name: state.orchestrate, kwarg: {mods: %[1]s}}", name))
		d.function, d.args = "salt.runner", []string{"name: state.orchestrate", "mods: " + name}
	}
	if len(runners) > 1 {
		d.function, d.args = "salt.parallel_runners", []string{"runners: {" + strings.Join(runners, ", ") + "}"}
	}
}

func (r renderer) rollout(d *declaration, step *Step, edition int) {
	d.function, d.args = "salt.function", []string{"tgt: " + list(step.Hosts...), "tgt_type: list"}
	switch step.Kind {
	case Call:
		d.add("name", "cmd.run")
		d.add("arg", list(r.command(step.States[0].mark("", edition))))
	case CallReboot:
		d.add("name", "system.reboot")
		d.add("kwarg", fmt.Sprintf("{wait_for_reboot: %t}", !step.States[0].NoWait))
	default:
		d.function = "salt.state"
		d.addIf(step.Highstate, "highstate", true)
		d.addIf(!step.Highstate, "sls", step.ID)
		d.addIf(step.Queue, "queue", true)
		r.stateFiles(step)
	}
	d.addIf(len(step.Batch) > 0, "batch", list(sizes(step.Batch)))
	d.addIf(step.BatchWait, "batch_wait", r.Pause)
	d.addIf(step.Subset > 0, "subset", step.Subset)
	d.addIf(step.AllowFail > 0, "allow_fail", step.AllowFail)
	if step.MaxFail != nil {
		d.add("max_fail", *step.MaxFail)
	}
}

func (r renderer) stateFiles(step *Step) {
	file := step.ID + ".sls"
	r.states(file, r.editions[file], step, step.States, "")
	if !step.Highstate {
		return
	}
	if r.editions[topFile] > 0 {
		file = step.ID + "other.sls"
		r.states(file, otherEdition, step, step.States, "")
	}
	r.files[topFile] = fmt.Sprintf("# edition %d\nbase: {'*': [%s]}\n", r.editions[topFile], slsName(file))
}

func (r renderer) states(file string, edition int, step *Step, states []*State, owner string) {
	var declarations []*declaration
	for _, state := range states {
		d := &declaration{id: state.ID, Conditions: &state.Conditions}
		m := state.mark(owner, edition)
		r.state(d, step, state, m)
		r.guard(d, state.Guard, Mark{Name: m.Name + guardSuffix, Owner: owner, Edition: edition})
		declarations = append(declarations, d)
	}
	r.write(file, edition, declarations)
	if step.Jinja && owner == "" {
		r.files[file] = "{% set me = grains['id'] %}\n" + r.files[file]
	}
}

func (r renderer) state(d *declaration, step *Step, state *State, m Mark) {
	const me = "{{ me }}"
	switch state.Kind {
	case Command, RebootCommand:
		if state.Checked {
			check := m
			check.Name, m.Outcome = m.Name+checkSuffix, ""
			d.add("check_cmd", list(r.command(check)))
		}
		d.function = "cmd.run"
		if state.Millis == slotMillis && state.Kind == Command {
			d.add("name", strconv.Quote("__slot__:salt:test.echo("+r.command(m)+")"))
		} else {
			d.add("name", r.command(m))
		}
		d.addIf(state.Kind == RebootCommand, "expect_reboot", true)
		if state.Python != "" {
			d.function = "own.run"
			d.add("how", state.Python)
		}
	case Wait:
		d.function, d.args = "cmd.wait", []string{"name: " + r.command(m)}
	case File:
		if d.function, d.args = r.File(m); state.Package && r.HasPackages {
			d.function, d.args = "pkg.installed", []string{"aggregate: true"}
		}
	case Service:
		d.function, d.args = r.Service(m, state.Stopped)
	case Reboot:
		d.function, d.args = "system.rebooted", []string{fmt.Sprint("wait_for_reboot: ", !state.NoWait)}
		d.addIf(state.IfRequired, "if_required", true)
	case NestedCall:
		d.function, d.args = "salt.function", []string{"tgt: " + Balancer, "name: cmd.run", "arg: " + list(r.command(state.States[0].mark(me, m.Edition)))}
	case NestedApply:
		d.function, d.args = "salt.state", []string{"tgt: " + Balancer, fmt.Sprintf("sls: '%sfor%s'", state.ID, me)}
		for _, host := range step.Hosts {
			file := state.ID + "for" + host + ".sls"
			r.states(file, r.editions[file], step, state.States, host)
		}
	}
}

func (r renderer) guard(d *declaration, guard Guard, m Mark) {
	path := PresentPath
	if !guard.holds() {
		path, m.Outcome = MissingPath, FailsAlways
	}
	d.addIf(guard.Kind == "creates", guard.Kind, path)
	d.addIf(guard.Kind == "onlyif" || guard.Kind == "unless", guard.Kind, list(r.command(m)))
}
