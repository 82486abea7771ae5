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
}

func (c scaleCommand) Run(b *bench) error {
	if err := b.writeSettledFiles(slices.Max(append(c.States, 30))); err != nil {
		return err
	}
	for _, hosts := range c.Hosts {
		err := b.withEmbedded(hosts, func(plan planRunner) error {
			return errors.Join(plan(fmt.Sprintf("test.ping, %d hosts", hosts), "exec", "*", "test.ping"),
				plan(fmt.Sprintf("30 states, %d hosts", hosts), b.scaleWords(30)...))
		})
		if err != nil {
			return err
		}
	}
	return b.withEmbedded(10, func(plan planRunner) error {
		for _, states := range c.States {
			if err := plan(fmt.Sprintf("%d states, 10 hosts", states), b.scaleWords(states)...); err != nil {
				return err
			}
		}
		return nil
	})
}

func (b *bench) scaleWords(states int) []string {
	return []string{"apply", "*", "scale", "--pillar", fmt.Sprintf("{states: %d, settled: %q}", states, b.path("settled"))}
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

// A planRunner runs plan with at most 1,024 open files, and prints what that took.
type planRunner func(title string, words ...string) error

// withEmbedded has other processes serve hosts, so that their work is not counted.
func (b *bench) withEmbedded(hosts int, use func(planRunner) error) error {
	dir := b.path("fleet")
	if _, err := b.measure(b.program("testfleet"), "up", strconv.Itoa(hosts), "--embedded", "--for", "2h", "--dir", dir); err != nil {
		return err
	}
	err := use(func(title string, words ...string) error {
		limited := []string{"sh", "-c", `ulimit -n 1024 && exec "$@"`, "sh", b.program("plan")}
		taken, err := b.measure(slices.Concat(limited, words, []string{"-i", dir + "/roster.yaml", "--ssh-config", dir + "/ssh_config"})...)
		if err == nil {
			fmt.Printf("%-26s %v\n", title, taken)
		}
		return err
	})
	return errors.Join(err, exec.Command(b.program("testfleet"), "down", "--dir", dir).Run())
}
