//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/sshplan/sshplan/testenv"
)

// hostsPerProcess keeps a server within 10,240 open files, a common limit,
// even while all its hosts are in use.
const hostsPerProcess = 1250

// serveCommand is the background half of up. It serves the first hosts itself,
// and leaves the rest to more processes, each in a part of its folder.
type serveCommand struct{}

func (serveCommand) Run(ctx context.Context, dir folder) error {
	input := bufio.NewReader(os.Stdin)
	line, err := input.ReadBytes('\n')
	var o order
	if err = errors.Join(err, json.Unmarshal(line, &o)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, o.For)
	defer cancel()
	go func() {
		if next, _ := input.ReadString('\n'); next != releaseLine+"\n" {
			cancel()
		}
	}()

	var s service
	if err := s.start(ctx, dir, o); err != nil {
		return errors.Join(err, s.stop())
	}
	fmt.Println(readyLine)
	s.answerUntilDown(ctx)
	return s.stop()
}

type service struct {
	fleet   *testenv.Fleet
	parts   []*server
	control net.Listener
}

func (f folder) part(n int) folder { return folder(f.path(fmt.Sprintf("part%d", n))) }

func (s *service) start(ctx context.Context, dir folder, o order) (err error) {
	shares := slices.Collect(slices.Chunk(o.Names, hostsPerProcess))
	options := testenv.Options{
		Names: shares[0], Distros: o.Distros[:min(len(o.Distros), len(shares[0]))], Grains: map[string]map[string]string{},
		RTT: o.RTT, Tools: o.Tools, DemoApp: true, Dir: string(dir), Log: os.Stdout,
	}
	for _, name := range options.Names {
		options.Grains[name] = map[string]string{"role": roleOf(name)}
	}
	if s.fleet, err = testenv.Start(ctx, o.Kind, options); err != nil {
		return err
	}
	for i, names := range shares[1:] {
		o.Names = names
		part, err := startServer(ctx, dir.part(i+1), o)
		if err != nil {
			return err
		}
		s.parts = append(s.parts, part)
		if err := s.adopt(dir.part(i + 1)); err != nil {
			return err
		}
	}
	if s.control, err = net.Listen("unix", dir.path(controlSocket)); err != nil {
		return err
	}
	return errors.Join(os.Chmod(dir.path(controlSocket), 0o600), s.handOver(dir))
}

func (s *service) inventories() []string {
	return []string{s.fleet.Roster, s.fleet.SudoRoster, s.fleet.SSHConfig, s.fleet.KnownHosts}
}

// adopt adds a part's hosts to the fleet's own files.
func (s *service) adopt(part folder) error {
	for _, path := range s.inventories() {
		ours, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		theirs, err := os.ReadFile(part.path(path[len(s.fleet.Dir):]))
		if err != nil {
			return err
		}
		if err := os.WriteFile(path, append(ours, theirs...), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// handOver lets the user behind sudo use the fleet without it.
func (s *service) handOver(dir folder) error {
	f := s.fleet
	// The folders go last: until then, nobody else can swap what is in them.
	for _, path := range append(s.inventories(), f.KeyFile, f.KeyFile+".pub", dir.path(controlSocket), filepath.Dir(f.KnownHosts), f.Home) {
		if err := os.Lchown(path, realUser(), -1); err != nil {
			return err
		}
	}
	return nil
}

// stop may be called again.
func (s *service) stop() error {
	var errs []error
	for _, part := range s.parts {
		part.input.Close() // all at once
	}
	for _, part := range s.parts {
		errs = append(errs, part.stop())
	}
	if s.parts = nil; s.fleet != nil {
		errs = append(errs, s.fleet.Close())
	}
	return errors.Join(errs...)
}
