package staterun

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/peers"
	"github.com/sshplan/sshplan/internal/result"
)

// peerIndex answers what states ask about each other. Its zero value is ready.
type peerIndex struct {
	mu      sync.Mutex
	endings map[int]ending
	// byFunction is filled for a function when that is first asked for.
	byFunction map[string][]peer
}

type ending struct {
	position int
	ran      bool
}

type peer struct {
	state    int
	neededBy []peers.Dependent
}

func (p *peerIndex) finished(c requisite.Call, state *result.State) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.endings == nil {
		p.endings = map[int]ending{}
	}
	if _, known := p.endings[c.State]; !known && c.Mode != requisite.Predict {
		p.endings[c.State] = ending{len(p.endings), !state.Failed() && !state.NotRun && !state.SkipWatch}
	}
}

func (r *Run) findPeers(function string) []peer {
	var found []peer
	places := map[int]int{}
	for state := range r.Declarations {
		if r.Declarations[state].Name == function {
			places[state], found = len(found), append(found, peer{state: state})
		}
	}
	peersIn := map[*requisite.Targets][]int{}
	for state := 0; state < len(r.States) && found != nil; state++ {
		for _, needs := range r.Needs(state) {
			if _, known := peersIn[needs]; !known {
				peersIn[needs] = slices.DeleteFunc(slices.Clone(needs.States), func(need int) bool { return r.Declarations[need].Name != function })
			}
			for _, need := range peersIn[needs] {
				other := &found[places[need]]
				other.neededBy = append(other.neededBy, peers.Dependent{Module: r.States[state].Module, ID: r.States[state].ID})
			}
		}
	}
	return found
}

// peersOn returns the Peers of a [peers.Source] for a call on a host.
func (r *Run) peersOn(host session.Host) func(function string) []peers.State {
	return func(function string) []peers.State {
		p := &r.peers
		p.mu.Lock()
		defer p.mu.Unlock()
		found, known := p.byFunction[function]
		if !known {
			if p.byFunction == nil {
				p.byFunction = map[string][]peer{}
			}
			found = r.findPeers(function)
			p.byFunction[function] = found
		}
		// Only a call that cannot act may take it that the states yet to come have run.
		_, isAhead := host.(*session.Lookahead)
		_, isOffline := host.(*session.Offline)
		endingOf := func(state int) ending {
			if e, ended := p.endings[state]; ended {
				return e
			}
			return ending{math.MaxInt, isAhead || isOffline}
		}
		slices.SortStableFunc(found, func(a, b peer) int { return cmp.Compare(endingOf(a.state).position, endingOf(b.state).position) })
		states := make([]peers.State, len(found))
		for i, other := range found {
			declared := &r.States[other.state]
			states[i] = peers.State{ID: declared.ID, Args: declared.Args, Ran: endingOf(other.state).ran, NeededBy: other.neededBy}
		}
		return states
	}
}
