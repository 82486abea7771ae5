package pkg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// system is a host's driver, with the records that were asked for.
type system struct {
	driver
	*inventory
	program   string // the manager's
	call      *modules.Call
	probes    []modules.Probe // what was asked
	refreshed bool            // by this state or function
}

// querySystem asks about packages, in one request that other states share.
func querySystem(ctx context.Context, c *modules.Call, names ...string) (*system, error) {
	s := &system{call: c, probes: recordProbes(names)}
	return s, s.lookAgain(ctx)
}

func (s *system) lookAgain(ctx context.Context) error {
	answers, err := s.call.Host.Look(ctx, s.probes...)
	if err != nil {
		return err
	}
	for i, answer := range answers {
		if err := answer.Err(); err != nil {
			return fmt.Errorf("Cannot list the packages: %w", err)
		}
		header, body, _ := strings.Cut(answer.Stdout, "\n")
		if i == 0 {
			program, native, _ := strings.Cut(header, " ")
			if s.driver = drivers[platform.Packager(program)]; s.driver == nil {
				return refuseHost(ctx, s.call, program)
			}
			s.program, s.inventory = program, newInventory(s.database(), native)
		}
		for line := range strings.Lines(body) {
			s.add(line)
		}
	}
	return nil
}

// lookAtAll adds the records of all packages.
func (s *system) lookAtAll(ctx context.Context) error {
	all := modules.Probe{Kind: recordsKind, Subject: everything}
	if slices.Contains(s.probes, all) {
		return nil
	}
	s.probes = append(slices.DeleteFunc(s.probes, func(p modules.Probe) bool { return p.Kind == nil }), all)
	return s.lookAgain(ctx)
}

func refuseHost(ctx context.Context, c *modules.Call, program string) error {
	host, err := platform.Of(ctx, c)
	if err != nil {
		return err
	}
	return host.Unsupported("package manager", program, "apt", "dnf", "yum", "zypper", "pacman", "apk")
}

// ask returns what a read-only command prints.
func (s *system) ask(ctx context.Context, about string, probe modules.Probe) (string, error) {
	out, err := s.call.Look(ctx, probe)
	if err != nil {
		return "", err
	}
	if err := out.Err(); err != nil {
		// An earlier state may bring the repository, plugin or file that the command missed.
		return "", decide.NotReady(fmt.Errorf("Failed to get %s: %w", about, err))
	}
	if out.Truncated {
		return "", fmt.Errorf("Failed to get %s: the answer is too long", about)
	}
	return out.Stdout, nil
}
