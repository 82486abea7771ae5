// Package pins carries the package versions that an earlier job has tested to the
// pkg module, for --versions-of. They travel in the context, as they are no part of
// the contract with other modules.
package pins

import (
	"context"
	"slices"
)

// Set is what an upgrade is held to.
type Set struct {
	// From names what tested the versions, such as "job 20260301100000000000" or "the first wave".
	From string `json:"from"`
	// Versions holds each package's tested versions, by its name as "changes" has it.
	// There are several if the hosts differed. It may be empty: then nothing is upgraded.
	Versions map[string][]string `json:"versions"`
	// Own holds the versions of the tested hosts themselves.
	Own []Hosts `json:"own,omitempty"`
}

// Hosts is some hosts that have tested the same versions.
type Hosts struct {
	// Names is sorted.
	Names    []string            `json:"names"`
	Versions map[string][]string `json:"versions"`
}

// For returns what a host is held to: what it has tested itself, as in a dry run, or else what any host has.
func (s *Set) For(host string) *Set {
	for _, own := range s.Own {
		if _, found := slices.BinarySearch(own.Names, host); found {
			return &Set{From: s.From, Versions: own.Versions}
		}
	}
	return s
}

type key struct{}

// With returns a context in which upgrades keep to a set.
func With(ctx context.Context, set *Set) context.Context { return context.WithValue(ctx, key{}, set) }

// From returns the set that upgrades must keep to, or nil if they are free.
func From(ctx context.Context) *Set {
	set, _ := ctx.Value(key{}).(*Set)
	return set
}
