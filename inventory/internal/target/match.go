package target

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
)

// A Subject is the host that an Expression is asked about.
type Subject struct {
	ID     string
	Groups []string
	// Grains and Pillar are what the inventory says.
	Grains, Pillar *value.Map
	// LiveGrains and LivePillar fetch the rest, at most once each. Nil means that there is no more.
	LiveGrains, LivePillar func(context.Context) (*value.Map, error)

	err error // a regular expression ran out of time
}

// An answer is yes, no, or the set of facts that could settle the question.
type answer uint8

const (
	no          answer = 0
	yes         answer = 1
	needsGrains answer = 2
	needsPillar answer = 4
)

func answerOf(matched bool) answer {
	if matched {
		return yes
	}
	return no
}

func (a answer) settled() bool { return a <= yes }

type node interface{ ask(*Subject) answer }

// Match decides whether the subject is targeted. It fails only if a fact that it
// could not fetch would have mattered.
func (e *Expression) Match(ctx context.Context, s Subject) (bool, error) {
	var failed answer
	var failure error
	for {
		result := e.root.ask(&s)
		var err error
		switch open := result &^ failed; {
		case s.err != nil:
			return false, s.err
		case result.settled():
			return result == yes, nil
		case open&needsPillar != 0: // first, as pillar often needs no connection
			if err = s.fetchPillar(ctx); err != nil {
				failed |= needsPillar
			}
		case open&needsGrains != 0:
			if err = s.fetchGrains(ctx); err != nil {
				failed |= needsGrains
			}
		default:
			return false, failure
		}
		failure = cmp.Or(err, failure)
	}
}

// fetchGrains puts the host's own grains under the inventory's.
func (s *Subject) fetchGrains(ctx context.Context) error {
	live, err := s.LiveGrains(ctx)
	if err != nil {
		return err
	}
	merged := value.NewMap()
	for _, layer := range []*value.Map{live, s.Grains} {
		for key, v := range layer.All() {
			merged.Set(key, v)
		}
	}
	s.Grains, s.LiveGrains = merged, nil
	return nil
}

// fetchPillar puts the rendered pillar over the inventory's.
func (s *Subject) fetchPillar(ctx context.Context) error {
	live, err := s.LivePillar(ctx)
	if err != nil {
		return err
	}
	if s.Pillar.Len() > 0 {
		merged := s.Pillar.Clone()
		value.Merge(merged, live, false)
		live = merged
	}
	s.Pillar, s.LivePillar = live, nil
	return nil
}

// grainsFor returns grains in which the top-level key has its final value, if that is known.
func (s *Subject) grainsFor(key string) (grains *value.Map, known bool) {
	if key == "id" {
		return value.MapOf("id", s.ID), true
	}
	return s.Grains, s.LiveGrains == nil || s.Grains.Has(key)
}

// A junction is "or" if one true part decides it, and "and" if one false part does.
type junction struct {
	parts    []node
	decisive bool
}

func (j junction) ask(s *Subject) answer {
	var open answer
	for _, part := range j.parts {
		result := part.ask(s)
		if result == answerOf(j.decisive) {
			return result
		}
		if !result.settled() {
			open |= result
		}
	}
	return cmp.Or(open, answerOf(!j.decisive))
}

// either joins choices with "or". Plain names share one set, so that a long
// list costs each host one lookup.
func either(choices []node) node {
	if len(choices) == 1 {
		return choices[0]
	}
	names := idSet{}
	parts := []node{names}
	for _, choice := range choices {
		if set, ok := choice.(idSet); ok {
			maps.Copy(names, set)
		} else {
			parts = append(parts, choice)
		}
	}
	return junction{parts: parts, decisive: true}
}

type negation struct{ inner node }

func (n negation) ask(s *Subject) answer {
	result := n.inner.ask(s)
	if result.settled() {
		return answerOf(result == no)
	}
	return result
}

type idSet map[string]bool

func (set idSet) ask(s *Subject) answer { return answerOf(set[s.ID]) }

type idGlob string

func (g idGlob) ask(s *Subject) answer { return answerOf(glob.Match(string(g), s.ID)) }

type idRegexp struct{ *pyre.Regexp }

func (r idRegexp) ask(s *Subject) answer { return answerOf(s.matches(r.Regexp, s.ID)) }

func (s *Subject) matches(expression *pyre.Regexp, text string) bool {
	found, err := expression.Match(text)
	s.err = cmp.Or(s.err, err)
	return found != nil
}

type member string

func (m member) ask(s *Subject) answer { return answerOf(slices.Contains(s.Groups, string(m))) }

type subnet netip.Prefix

func (n subnet) ask(s *Subject) answer {
	prefix, key := netip.Prefix(n), "ipv6"
	if prefix.Addr().Is4() {
		key = "ipv4"
	}
	grains, known := s.grainsFor(key)
	if !known {
		return needsGrains
	}
	addresses, _ := grains.Get(key)
	return answerOf(slices.ContainsFunc(value.Listed(addresses), func(v value.Value) bool {
		address, err := netip.ParseAddr(value.Str(v))
		return err == nil && prefix.Contains(address.WithZone(""))
	}))
}
