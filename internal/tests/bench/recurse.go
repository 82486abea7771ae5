//go:build unix

package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/testenv"
)

type recurseCommand struct {
	Files []int           `default:"500,5000" help:"The sizes of the trees."`
	RTT   []time.Duration `default:"0s,50ms" help:"The distances of the host."`
	Runs  int             `default:"5" help:"How often each copy is timed."`
}

func (c recurseCommand) Run(b *bench) (err error) {
	if _, err := exec.LookPath("rsync"); err != nil {
		return err
	}
	fleet, err := testenv.Start(b.ctx, testenv.SystemHosts, testenv.Options{Log: os.Stderr})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fleet.Close()) }()
	if _, err := b.measure("sh", "lend-rsync.sh", fleet.SSHConfig, fleet.Hosts[0].Name); err != nil {
		return err
	}
	for _, files := range c.Files {
		tree := fmt.Sprint("tree", files)
		if err := b.writeTree(tree, files); err != nil {
			return err
		}
		for _, rtt := range c.RTT {
			fleet.Hosts[0].SetDelay(rtt)
			if err := c.compare(b, fleet, tree, fmt.Sprintf("%6d files %-5v", files, rtt)); err != nil {
				return err
			}
		}
	}
	return nil
}

// compare lets plan and its peer take turns at each kind of copy.
func (c recurseCommand) compare(b *bench, fleet *testenv.Fleet, tree, title string) error {
	host := fleet.Hosts[0]
	sums, err := os.ReadFile(b.path(tree + ".sums"))
	if err != nil {
		return err
	}
	verify := fmt.Sprintf("cd /srv && sha256sum %s/*/* | LC_ALL=C sort -k2 | sha256sum | grep -q %x", tree, sha256.Sum256(sums))
	ssh := shell.Join("ssh", "-F", fleet.SSHConfig, "-o", "KexAlgorithms=curve25519-sha256")
	plan := []string{b.program("plan"), "apply", host.Name, "recurse", "--pillar", "{tree: " + tree + "}", "-i", fleet.Roster, "--ssh-config", fleet.SSHConfig}
	tar := []string{"sh", "-c", fmt.Sprintf("tar -c %s | %s %s tar -C /srv -x", tree, ssh, host.Name)}
	rsync := []string{"rsync", "-rt", "-e", ssh, "--rsync-path", "/opt/rsync/run", tree, host.Name + ":/srv"}
	for _, kind := range []struct {
		name, prepare, peerName string
		peer                    []string
	}{
		{"new", "rm -rf /srv/" + tree, "tar", tar},
		{"all changed", "truncate -s -1 /srv/" + tree + "/*/*", "rsync", rsync},
		// rsync compares sizes and times, which its own last run has set. plan reads every file.
		{"unchanged", "", "rsync", rsync},
	} {
		var costs [2][]cost
		for round := range 2 * max(c.Runs, 1) {
			if _, err := host.Sh(kind.prepare); err != nil {
				return err
			}
			taken, err := b.measure([][]string{plan, kind.peer}[round%2]...)
			if _, wrong := host.Sh(verify); err != nil || wrong != nil {
				return errors.Join(err, wrong)
			}
			costs[round%2] = append(costs[round%2], taken)
		}
		own, peer := medianOf(costs[0]), medianOf(costs[1])
		fmt.Printf("%s %-11s %-5s %5.2f s  plan %v %6.2f x\n", title, kind.name, kind.peerName, peer.wall.Seconds(), own, own.wall.Seconds()/peer.wall.Seconds())
	}
	return nil
}

// writeTree makes text files of about 1 KB, fifty to a folder, and NAME.sums as sha256sum prints it.
func (b *bench) writeTree(name string, files int) error {
	var sums strings.Builder
	for i := range files {
		var text []byte
		for line := range 25 {
			text = fmt.Appendf(text, "entry%d = %.15x\n", line, sha256.Sum256(fmt.Append(nil, i, line)))
		}
		path := fmt.Sprintf("%s/%04d/%06d.txt", name, i/50, i)
		if err := errors.Join(os.MkdirAll(filepath.Dir(b.path(path)), 0o755), os.WriteFile(b.path(path), text, 0o644)); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(text), path)
	}
	return os.WriteFile(b.path(name+".sums"), []byte(sums.String()), 0o644)
}
