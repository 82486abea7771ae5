package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory"
)

var errNeedsHost = errors.New("only the host can tell")

// selection is the hosts that a target picks.
type selection struct {
	hosts []string // sorted
	// undecided holds those among them that could not be asked whether they match, and why.
	undecided map[string]error
}

func (j *job) parseTarget(expression value.Value, targetType string) (*inventory.Target, error) {
	if j.noInventory != nil {
		return nil, j.noInventory
	}
	target, err := j.inventory.ParseTarget(expression, targetType)
	if err == nil && len(target.Missing()) > 0 {
		j.warn("not in the inventory: " + strings.Join(target.Missing(), ", "))
	}
	return target, err
}

func (j *job) allHosts() []string {
	var ids []string
	if j.inventory != nil {
		for _, host := range j.inventory.Hosts() {
			ids = append(ids, host.ID())
		}
	}
	return ids
}

// narrow keeps the candidates that match a target. It asks only those for which the inventory cannot tell.
func (j *job) narrow(ctx context.Context, candidates selection, target *inventory.Target) selection {
	picked := selection{undecided: map[string]error{}}
	var toAsk []string
	for _, id := range candidates.hosts {
		matches, err := j.matchesOffline(ctx, id, target)
		if err != nil {
			toAsk = append(toAsk, id)
		} else if matches {
			picked.hosts = append(picked.hosts, id)
		}
	}
	var mu sync.Mutex
	j.onEach(toAsk, func(v *visit) {
		id := v.node.ID()
		matches, err := false, candidates.undecided[id]
		if err == nil {
			matches, err = facts{v.newTurn(newView(nil, false), "target")}.matches(ctx, target)
		}
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			picked.undecided[id] = err
		}
		if matches || err != nil {
			picked.hosts = append(picked.hosts, id)
		}
	})
	slices.Sort(picked.hosts)
	for _, id := range picked.hosts {
		if err := candidates.undecided[id]; err != nil {
			picked.undecided[id] = err
		}
	}
	return picked
}

func (j *job) matchesOffline(ctx context.Context, id string, target *inventory.Target) (bool, error) {
	unknown := func(context.Context) (*value.Map, error) { return nil, errNeedsHost }
	return target.Match(ctx, j.node(id).Host, inventory.Facts{Grains: unknown, Pillar: unknown})
}

// onEach runs an errand on hosts, many at once.
func (j *job) onEach(hosts []string, errand func(v *visit)) {
	var group errgroup.Group
	group.SetLimit(j.parallel())
	for _, id := range hosts {
		group.Go(func() error {
			v := j.errand(j.node(id))
			defer v.close()
			errand(v)
			return nil
		})
	}
	_ = group.Wait() // errands keep their own errors
}

// unreachable returns those of the hosts that do not answer, and why.
func (j *job) unreachable(ctx context.Context, hosts []string) map[string]error {
	var mu sync.Mutex
	failures := map[string]error{}
	j.onEach(hosts, func(v *visit) {
		if err := v.touch(ctx); err != nil {
			mu.Lock()
			defer mu.Unlock()
			failures[v.node.ID()] = err
		}
	})
	return failures
}
