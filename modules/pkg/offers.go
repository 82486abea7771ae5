package pkg

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// offerKinds holds a kind for each driver and choice of repositories, by its script.
var offerKinds sync.Map

// offerProbes ask what the repositories have. An answer has a line "VERSION RANK ARCH" for each offer.
func (s *system) offerProbes(names []string, o options) []modules.Probe {
	d, plain := s.driver, o
	plain.UpdateHolds = nil
	kind, _ := offerKinds.LoadOrStore(askOffers(d, nil, o), &modules.ProbeKind{
		// Stored jobs know the kind by this name, so it must stay as it is if a driver's script changes.
		Name:   "pkg.offers " + d.offers(nil, plain),
		Script: func(names []string) string { return askOffers(d, names, o) },
		Split:  func(names []string, out modules.Output) ([]modules.Output, error) { return splitOffers(d, names, out) },
	})
	return probesOf(kind.(*modules.ProbeKind), names)
}

func askOffers(d driver, names []string, o options) string {
	if r, ranks := d.(ranker); ranks {
		return inTurn(d.offers(names, o), r.candidates(names, o))
	}
	return d.offers(names, o)
}

func readOffers(d driver, output string) ([]offer, error) {
	all, best, _ := strings.Cut(output, partMark)
	offers, err := d.parseOffers(all)
	r, ranks := d.(ranker)
	if !ranks || err != nil {
		return offers, err
	}
	for i := range offers {
		offers[i].rank = -1
	}
	return append(offers, r.parseCandidates(best)...), nil
}

func splitOffers(d driver, names []string, merged modules.Output) ([]modules.Output, error) {
	if merged.Status != 0 || merged.TimedOut {
		return slices.Repeat([]modules.Output{merged}, len(names)), nil
	}
	offers, err := readOffers(d, merged.Stdout)
	linesOf := map[string][]string{}
	for _, o := range offers {
		linesOf[o.name] = append(linesOf[o.name], fmt.Sprintln(o.version, o.rank, o.arch))
	}
	answers := make([]modules.Output, len(names))
	for i, name := range names {
		base, _ := d.database().splitArch(name)
		answers[i].Stdout = strings.Join(linesOf[base], "")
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
			return nil, decide.NotReady(fmt.Errorf("An error was encountered while checking the newest available version of package(s): %w", err))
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

// namesAndVersions reads the lines that a pattern with those two groups matches.
func namesAndVersions(line *regexp.Regexp, output string) []offer {
	var offers []offer
	for _, match := range line.FindAllStringSubmatch(output, -1) {
		offers = append(offers, offer{name: match[1], version: match[2]})
	}
	return offers
}

// asTargets returns offers by Salt's names, sorted.
func (s *system) asTargets(offers []offer) []wanted {
	versions := map[string]string{}
	for _, o := range offers {
		versions[s.key(o.name, o.arch)] = o.version
	}
	var targets []wanted
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		targets = append(targets, wanted{name: name, version: versions[name]})
	}
	return targets
}
