//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
)

// scaleFactor is how much larger the second run of each pair is.
const scaleFactor = 10

type scaleCommand struct {
	Hosts  int `default:"1000" help:"The size of the smaller fleet."`
	States int `default:"500" help:"The length of the shorter run on ten hosts."`
	Runs   int `default:"3" help:"How often the larger run of a pair is timed, unless it has more than 100,000 states in all."`
}

// A load is a run of that many states, where 0 is test.ping.
type load struct{ hosts, states int }

func (l load) String() string {
	if l.states == 0 {
		return fmt.Sprintf("test.ping    on %5d hosts", l.hosts)
	}
	return fmt.Sprintf("%5d states on %5d hosts", l.states, l.hosts)
}

func (c scaleCommand) Run(b *bench) (err error) {
	const fewHosts, fewStates = 10, 30
	if err := b.writeSettledFiles(max(scaleFactor*c.States, fewStates)); err != nil {
		return err
	}
	// Other processes serve the hosts, so that their work is not counted.
	for _, hosts := range slices.Compact([]int{fewHosts, c.Hosts, scaleFactor * c.Hosts}) {
		if _, err := b.measure(b.program("testfleet"), "up", strconv.Itoa(hosts), "--embedded", "--for", "2h", "--dir", b.fleetOf(hosts)); err != nil {
			return err
		}
		defer func() {
			err = errors.Join(err, exec.Command(b.program("testfleet"), "down", "--dir", b.fleetOf(hosts)).Run())
		}()
	}
	for _, pair := range [][2]load{
		{{c.Hosts, 0}, {scaleFactor * c.Hosts, 0}},
		{{c.Hosts, fewStates}, {scaleFactor * c.Hosts, fewStates}},
		{{fewHosts, c.States}, {fewHosts, scaleFactor * c.States}},
	} {
		if err := c.compare(b, pair); err != nil {
			return err
		}
	}
	return nil
}

// compare times the smaller load before and after each run of the larger, as a machine's speed drifts within minutes.
func (c scaleCommand) compare(b *bench, pair [2]load) error {
	runs := max(c.Runs, 1)
	if pair[1].hosts*pair[1].states > 100_000 {
		runs = 1
	}
	var costs [2][]cost
	for round := range 2*runs + 1 {
		l := pair[round%2]
		dir := b.fleetOf(l.hosts)
		taken, err := b.measure(slices.Concat([]string{"sh", "-c", `ulimit -n 1024 && exec "$@"`, "sh", b.program("plan")},
			b.scaleWords(l.states, round), []string{"-i", dir + "/roster.yaml", "--ssh-config", dir + "/ssh_config"})...)
		if err != nil {
			return err
		}
		costs[round%2] = append(costs[round%2], taken)
	}
	small, large := medianOf(costs[0]), medianOf(costs[1])
	fmt.Printf("%v %v\n%v %v %6.2f x CPU\n", pair[0], small, pair[1], large, large.cpu.Seconds()/small.cpu.Seconds())
	return nil
}

func (b *bench) fleetOf(hosts int) string { return b.path("fleet" + strconv.Itoa(hosts)) }

// scaleWords gives the command of a run. Each round writes files of its own.
func (b *bench) scaleWords(states, round int) []string {
	if states == 0 {
		return []string{"exec", "*", "test.ping"}
	}
	return []string{"apply", "*", "scale", "--pillar", fmt.Sprintf("{states: %d, round: %d, settled: %q}", states, round, b.path("settled"))}
}

// writeSettledFiles makes the files of scale.sls that need no change. Embedded hosts share the file system.
func (b *bench) writeSettledFiles(count int) error {
	if err := os.Mkdir(b.path("settled"), 0o755); err != nil {
		return err
	}
	for i := range count {
		if err := os.WriteFile(b.path("settled/"+strconv.Itoa(i)), fmt.Appendf(nil, "number=%d\n", i), 0o644); err != nil {
			return err
		}
	}
	return nil
}
