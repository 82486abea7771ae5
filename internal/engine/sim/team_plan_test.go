package sim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// night is a patch night: two teams, each with a controller of its own, work on one fleet in racks.
type night struct {
	// Limit is how many hosts of a rack both teams let be down, or 0.
	Limit int
	// Sick fails its last command until it is mended.
	Sick   string
	Reboot bool
	Teams  [2]teamPlan
}

// teamPlan is one team's job.
type teamPlan struct {
	// Steps holds the hosts of each. With Parallel, they run at once.
	Steps    [][]string
	Parallel bool
	// Canary is the size of a first wave, or 0. Pause and Bake come after it.
	Canary, Size int
	Pause        bool
	Bake         time.Duration
	// PauseStep puts a plan.pause between the steps.
	PauseStep bool
	MaxFail   int
	Queue     bool
	// The gate, if there is one, is shut for this long at the start of every five minutes.
	GateShut time.Duration
	Until    time.Duration
	Delay    time.Duration
}

const (
	gateTimeout = 40 * time.Second
	gatePeriod  = 5 * time.Minute
)

var rackedHosts = []string{"a1", "a2", "a3", "b1", "b2", "b3"}

func rackOf(host string) string { return host[:1] }

func pick[T any](r *rand.Rand, among ...T) T { return among[r.IntN(len(among))] }

func generateNight(seed uint64) night {
	r := rand.New(rand.NewPCG(seed, 3))
	n := night{Limit: pick(r, 0, 1, 1, 2), Sick: pick(r, "", pick(r, rackedHosts...)), Reboot: r.IntN(3) == 0}
	hosts := slices.Clone(rackedHosts)
	for i := range n.Teams {
		// The second team mostly has other hosts than the first, so that only the limits keep them apart.
		if i == 0 || r.IntN(3) == 0 {
			r.Shuffle(len(hosts), func(a, b int) { hosts[a], hosts[b] = hosts[b], hosts[a] })
		} else {
			slices.Reverse(hosts)
		}
		own := slices.Clone(hosts[:pick(r, 2, 3, 3, 4)])
		t := teamPlan{
			Steps: [][]string{own}, Canary: pick(r, 0, 1), Size: pick(r, 1, 2, 3), MaxFail: pick(r, 0, 0, 2), Queue: r.IntN(4) == 0,
			GateShut: pick(r, 0, 0, 10*time.Second, time.Minute), Until: pick(r, 0, 0, 3*time.Second, 20*time.Second),
			Delay: pick(r, 0, 0, 20*time.Millisecond, 3*time.Second),
		}
		if t.Canary > 0 {
			t.Pause, t.Bake = r.IntN(2) == 0, pick(r, 0, time.Minute)
		}
		if r.IntN(2) == 0 {
			t.Steps, t.Parallel = [][]string{own[:len(own)/2], own[len(own)/2:]}, r.IntN(2) == 0
			t.PauseStep = !t.Parallel && r.IntN(2) == 0
		}
		n.Teams[i] = t
	}
	return n
}

func (t teamPlan) batch() string {
	var parts []string
	if t.Canary > 0 {
		parts = append(parts, fmt.Sprint(t.Canary))
	}
	if t.Pause {
		parts = append(parts, "pause")
	}
	if t.Bake > 0 {
		parts = append(parts, t.Bake.String())
	}
	return strings.Join(append(parts, fmt.Sprint(t.Size)), ",")
}

// The commands of a step's work on a host. Each notes the job's ID as its owner.
const (
	firstCommand = "_drain"
	lastCommand  = "_check"
)

// files returns a team's project.
func (n night) files(t teamPlan) map[string]string {
	files := map[string]string{}
	for _, host := range rackedHosts {
		files[rosterFile] += fmt.Sprintf("%s: {host: 127.0.0.1, grains: {rack: %s}}\n", host, rackOf(host))
	}
	var runners []string
	for i, hosts := range t.Steps {
		work := fmt.Sprintf("drain: {cmd.run: [name: 'mark s%d%s {{ opts.jid }} 0 - - 1500', failhard: true]}\n", i, firstCommand)
		if n.Reboot {
			work += "reboot: {system.rebooted: [failhard: true]}\n"
		}
		files[fmt.Sprintf("work%d.sls", i)] = work + fmt.Sprintf("check: {cmd.run: [name: 'mark s%d%s {{ opts.jid }} 0 unmended %s 500']}\n", i, lastCommand, cmp.Or(n.Sick, "nobody"))
		step := fmt.Sprintf("s%d: {salt.state: [tgt: [%s], sls: work%[1]d, failhard: true, max_fail: %[3]d]}\n", i, strings.Join(hosts, ", "), t.MaxFail)
		switch {
		case t.Parallel:
			files[fmt.Sprintf("part%d.sls", i)] = step
			runners = append(runners, fmt.Sprintf("p%d: {name: state.orchestrate, kwarg: {mods: part%[1]d} }", i))
		case i > 0 && t.PauseStep:
			files["site.sls"] += "look: plan.pause\n" + step
		default:
			files["site.sls"] += step
		}
	}
	if t.Parallel {
		files["site.sls"] = "both: {salt.parallel_runners: [runners: {" + strings.Join(runners, ", ") + " }]}\n"
	}
	return files
}
