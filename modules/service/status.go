package service

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// status is what a host says of a service.
type status struct {
	available, running, enabled bool
	// unsettled is set for one that neither runs nor is at rest: it is starting, waits to be restarted, or has crashed.
	unsettled bool
	crashed   bool   // the init system still counts it as started
	doubt     string // why it is not known whether it runs
	prepare   string // a command that must come before any order

	// hasUnits is set if the init system has masks, knows a service's processes, and fills the fields below.
	hasUnits              bool
	id                    string // the unit's own name, of which the service's may be an alias
	masked, runtimeMasked bool
	fixedAtBoot           bool // enabling and disabling it have no effect
	runtimeEnabled        bool
}

var nameForm = regexp.MustCompile(`^[A-Za-z0-9_\\][A-Za-z0-9_\\:.@+-]*$`)

// isValidName keeps out what systemctl would expand or refuse, which would spoil the answers for all other services.
func isValidName(name string) bool { return len(name) <= 200 && nameForm.MatchString(name) }

// statusKind asks about services. An answer is "Key=value" lines, of which Init names the driver that reads the others.
var statusKind = &modules.ProbeKind{Name: "service.status", Script: askStatus, Split: splitStatus}

func askStatus(names []string) string {
	var pairs []string
	for _, name := range names {
		pairs = append(pairs, name, unitName(name))
	}
	return shell.Args(pairs...) + onEachSystem(func(d driver) string { return d.ask(names) })
}

func splitStatus(names []string, merged modules.Output) ([]modules.Output, error) {
	if merged.Status != 0 {
		return slices.Repeat([]modules.Output{merged}, len(names)), nil
	}
	system, rest, _ := strings.Cut(merged.Stdout, "\n")
	blocks := make([]string, len(names))
	if system == string(platform.Systemd) {
		if blocks = strings.SplitN(rest, "\n\n", len(names)+1); len(blocks) <= len(names) || blocks[0] == "" {
			return nil, errors.New("systemctl did not answer for every service")
		}
		rest = blocks[len(names)]
	}
	ours := map[string]string{}
	for line := range strings.Lines(rest) {
		name, property, _ := strings.Cut(line, " ")
		ours[name] += property
	}
	answers := make([]modules.Output, len(names))
	for i, name := range names {
		if isTemplate(name) {
			blocks[i] = ""
		}
		answers[i].Stdout = "Init=" + system + "\n" + blocks[i] + "\n" + ours[name]
	}
	return answers, nil
}

// properties is an answer of statusKind.
type properties map[string]string

func (p properties) has(key string) bool { return p[key] != "" }

func parseProperties(answer string) properties {
	is := properties{}
	for line := range strings.Lines(answer) {
		key, content, _ := strings.Cut(strings.TrimSpace(line), "=")
		is[key] = content
	}
	return is
}

// find looks at a service, in one request that other states share. One whose name is impossible is not available.
func find(ctx context.Context, c *modules.Call, name string) (*service, error) {
	s := &service{name: name, call: c}
	return s, s.look(ctx)
}

// findRunning is find for a caller that must know whether the service runs.
func findRunning(ctx context.Context, c *modules.Call, name, sig string) (*service, error) {
	s := &service{name: name, call: c, sig: sig, mustKnow: true}
	return s, s.look(ctx)
}

func (s *service) probe() modules.Probe { return modules.Probe{Kind: statusKind, Subject: s.name} }

func (s *service) look(ctx context.Context) error {
	if !isValidName(s.name) {
		return nil
	}
	out, err := s.call.Look(ctx, s.probe())
	if err != nil {
		return err
	}
	return s.read(ctx, out)
}

func (s *service) read(ctx context.Context, answer modules.Output) (err error) {
	if err := answer.Err(); err != nil {
		return fmt.Errorf("Failed to get information on unit '%s': %w", s.name, err)
	}
	is := parseProperties(answer.Stdout)
	if s.driver, err = driverFor(ctx, s.call, is["Init"]); err != nil {
		return err
	}
	switch s.status = s.driver.read(is); {
	case s.sig != "" && !s.hasUnits:
		s.running, err = s.hasProcess(ctx)
	case s.doubt != "" && s.mustKnow:
		err = fmt.Errorf("Cannot tell whether service %s runs: %s", s.name, s.doubt)
	}
	return err
}

// listProcesses passes over those that end while it reads.
const listProcesses = `for line in /proc/[0-9]*/cmdline; do tr '\0' ' ' <"$line" && echo; done; :`

func (s *service) hasProcess(ctx context.Context) (bool, error) {
	pattern, err := pyre.Compile(s.sig, 0)
	if err != nil {
		return false, err
	}
	out, err := s.call.Look(ctx, modules.Probe{Name: "service.processes", Script: listProcesses})
	if err != nil {
		return false, err
	}
	for line := range strings.Lines(out.Stdout) {
		if match, err := pattern.Search(strings.TrimSpace(line)); match != nil || err != nil {
			return match != nil, err
		}
	}
	if out.Stdout == "" || out.Truncated {
		return false, fmt.Errorf("Cannot tell whether service %s runs, as the processes could not all be listed: %.500s", s.name, strings.TrimSpace(out.Stderr))
	}
	return false, nil
}
