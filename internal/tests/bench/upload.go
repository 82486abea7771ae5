//go:build unix

package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"time"

	"github.com/sshplan/sshplan/testenv"
)

type uploadCommand struct {
	Megabytes int64           `default:"1000" help:"The size of the file."`
	RTT       []time.Duration `default:"0s,50ms" help:"The distances of the host."`
	Runs      int             `default:"3" help:"How often each copy is timed."`
}

func (c uploadCommand) Run(b *bench) (err error) {
	size := c.Megabytes * 1e6
	if err := writeNoise(b.path("large"), size); err != nil {
		return err
	}
	fleet, err := testenv.Start(b.ctx, testenv.SystemHosts, testenv.Options{Log: os.Stderr})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fleet.Close()) }()
	host := fleet.Hosts[0]
	timed := func(words ...string) (cost, error) {
		return median(c.Runs, func() (cost, error) {
			taken, err := b.measure(words...)
			_, missing := host.Sh(fmt.Sprintf("test $(wc -c </srv/large) = %d && rm /srv/large", size))
			return taken, errors.Join(err, missing)
		})
	}
	for _, rtt := range c.RTT {
		host.SetDelay(rtt)
		scp, err := timed("scp", "-F", fleet.SSHConfig, "large", host.Name+":/srv/large")
		if err != nil {
			return err
		}
		plan, err := timed(b.program("plan"), "apply", host.Name, "upload", "-i", fleet.Roster, "--ssh-config", fleet.SSHConfig)
		if err != nil {
			return err
		}
		fmt.Printf("%-5v scp  %v\n%-5[1]v plan %[3]v %6.2f x\n", rtt, scp, plan, plan.wall.Seconds()/scp.wall.Seconds())
	}
	return nil
}

func writeNoise(path string, size int64) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), size)
	return errors.Join(err, file.Sync(), file.Close())
}
