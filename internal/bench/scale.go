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

type scaleCommand struct {
	Hosts  []int `default:"1000,10000" help:"The sizes of the fleets."`
	States []int `default:"500,5000" help:"The lengths of the runs on ten hosts."`
	Runs   int   `default:"3" help:"How often each is timed, unless it has more than 100,000 states in all."`
}

func (c scaleCommand) Run(b *bench) error {
	if err := b.writeSettledFiles(slices.Max(append(c.States, 30))); err != nil {
		return err
	}
	for _, hosts := range c.Hosts {
		if err := c.onFleet(b, hosts, 0, 30); err != nil {
			return err
		}
	}
	return c.onFleet(b, 10, c.States...)
}

// onFleet times runs of those lengths, where 0 is test.ping. Other processes serve the hosts, so that their work is not counted.
func (c scaleCommand) onFleet(b *bench, hosts int, lengths ...int) (err error) {
	dir := b.path("fleet")
	if _, err := b.measure(b.program("testfleet"), "up", strconv.Itoa(hosts), "--embedded", "--for", "2h", "--dir", dir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, exec.Command(b.program("testfleet"), "down", "--dir", dir).Run()) }()
	plan := []string{"sh", "-c", `ulimit -n 1024 && exec "$@"`, "sh", b.program("plan")}
	inventory := []string{"-i", dir + "/roster.yaml", "--ssh-config", dir + "/ssh_config"}
	round := 0
	for _, states := range lengths {
		title, runs := fmt.Sprintf("%d states", states), c.Runs
		if states == 0 {
			title = "test.ping"
		} else if hosts*states > 100_000 {
			runs = 1
		}
		taken, err := median(runs, func() (cost, error) {
			round++
			return b.measure(slices.Concat(plan, b.scaleWords(states, round), inventory)...)
		})
		if err != nil {
			return err
		}
		fmt.Printf("%-12s on %5d hosts %v\n", title, hosts, taken)
	}
	return nil
}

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
