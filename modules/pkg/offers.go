package pkg

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/modules"
)

// offerKinds holds a kind for each manager and choice of repositories, by its script.
var offerKinds sync.Map

// offerProbes ask what the repositories have. An answer has a line "VERSION RANK ARCH" for each offer.
func (s *system) offerProbes(names []string, o options) []modules.Probe {
	m := s.manager
	// Stored jobs know the kind by this name, so it must stay as it is if a manager's script changes.
	name := "pkg.offers " + m.offers(nil, o)
	kind, _ := offerKinds.LoadOrStore(name, &modules.ProbeKind{
		Name:   name,
		Script: func(names []string) string { return m.offers(names, o) },
		Split:  func(names []string, out modules.Output) ([]modules.Output, error) { return splitOffers(m, names, out) },
	})
	return probesOf(kind.(*modules.ProbeKind), names)
}

func splitOffers(m manager, names []string, merged modules.Output) ([]modules.Output, error) {
	if merged.Status != 0 {
		return slices.Repeat([]modules.Output{merged}, len(names)), nil
	}
	offers, err := m.parseOffers(merged.Stdout)
	linesOf := map[string]string{}
	for _, o := range offers {
		linesOf[o.name] += fmt.Sprintln(o.version, o.rank, o.arch)
	}
	answers := make([]modules.Output, len(names))
	for i, name := range names {
		base, _ := m.database().splitArch(name)
		answers[i].Stdout = linesOf[base]
	}
	return answers, err
}

// availability is what the repositories have of a package.
type availability struct {
	candidate string   // what would be installed
	versions  []string // from new to old
}

// availabilities refreshes the indexes if that is due, and returns what they have of each name.
func (s *system) availabilities(ctx context.Context, names []string, o options, refreshByDefault, strict bool) (map[string]availability, error) {
	if len(names) == 0 {
		return nil, nil
	}
	probes := s.offerProbes(names, o)
	if _, err := s.dueRefresh(o, refreshByDefault, strict).run(ctx, s, probes...); err != nil {
		return nil, err
	}
	answers, err := s.call.Host.Look(ctx, probes...)
	if err != nil {
		return nil, err
	}
	availabilities := map[string]availability{}
	for i, name := range names {
		if err := answers[i].Err(); err != nil {
			return nil, fmt.Errorf("An error was encountered while checking the newest available version of package(s): %w", err)
		}
		availabilities[name] = s.parseAvailability(name, answers[i].Stdout)
	}
	return availabilities, nil
}

func (s *system) parseAvailability(name, answer string) availability {
	var found availability
	base, _ := s.db.splitArch(name)
	for line := range strings.Lines(answer) {
		var o offer
		if n, _ := fmt.Sscan(line, &o.version, &o.rank, &o.arch); n < 2 || s.key(base, o.arch) != name {
			continue
		}
		found.versions = append(found.versions, o.version)
		if o.rank > 0 || (o.rank == 0 && (found.candidate == "" || s.db.compare(o.version, found.candidate) > 0)) {
			found.candidate = o.version
		}
	}
	slices.SortFunc(found.versions, func(a, b string) int { return s.db.compare(b, a) })
	found.versions = slices.Compact(found.versions)
	return found
}

// newer returns the candidate, unless it or something newer is installed.
func (s *system) newer(name string, in availability) string {
	if slices.ContainsFunc(s.versions(name), func(v string) bool { return s.db.compare(v, in.candidate) >= 0 }) {
		return ""
	}
	return in.candidate
}

// pending refreshes the indexes if that is due, and returns what an upgrade would install, sorted.
func (s *system) pending(ctx context.Context, o options, refreshByDefault, dist bool) ([]wanted, error) {
	probe := modules.Probe{Name: "pkg.upgrades", Script: s.upgrades(o, dist)}
	if _, err := s.dueRefresh(o, refreshByDefault, true).run(ctx, s, probe); err != nil {
		return nil, err
	}
	output, err := s.ask(ctx, "upgrades", probe)
	if err != nil {
		return nil, err
	}
	offers, err := s.parseUpgrades(output)
	versions := map[string]string{}
	for _, o := range offers {
		versions[s.key(o.name, o.arch)] = o.version
	}
	var targets []wanted
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		targets = append(targets, wanted{name: name, version: versions[name]})
	}
	return targets, err
}
