package fanout

import (
	"context"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory"
)

// Selection is the hosts that a target picks.
type Selection struct {
	Hosts []string // sorted
	// Undecided holds those among them that could not be asked whether they match, and why.
	Undecided map[string]error
}

// Sure returns the hosts that are known to match.
func (s Selection) Sure() []string {
	return slices.DeleteFunc(slices.Clone(s.Hosts), func(id string) bool { return s.Undecided[id] != nil })
}

// Select returns the hosts of the inventory that match a target.
func Select(ctx context.Context, j *job.Job, target *inventory.Target) Selection {
	return Selection{Hosts: j.HostIDs()}.Narrow(ctx, j, target)
}

// Narrow keeps the hosts that match a target, or all if that is nil. It asks only those for which the inventory cannot tell.
func (s Selection) Narrow(ctx context.Context, j *job.Job, target *inventory.Target) Selection {
	if target == nil {
		return s
	}
	sure, toAsk := MatchOffline(ctx, j, s.Hosts, target)
	picked := Selection{Hosts: sure, Undecided: map[string]error{}}
	answers := Each(j, toAsk, func(host *session.Session) (bool, error) {
		if err := s.Undecided[host.Node.ID()]; err != nil {
			return false, err
		}
		return call.Unrecorded(host).Facts().MatchesTarget(ctx, target)
	})
	for _, answer := range answers {
		if answer.Err != nil {
			picked.Undecided[answer.Host] = answer.Err
		}
		if answer.Value || answer.Err != nil {
			picked.Hosts = append(picked.Hosts, answer.Host)
		}
	}
	for _, id := range sure {
		if err := s.Undecided[id]; err != nil {
			picked.Undecided[id] = err
		}
	}
	slices.Sort(picked.Hosts)
	return picked
}

// MatchOffline returns the hosts that match a target by the inventory alone, and those that would have to be asked.
func MatchOffline(ctx context.Context, j *job.Job, hosts []string, target *inventory.Target) (sure, undecided []string) {
	unknown := func(context.Context) (*value.Map, error) { return nil, diag.ErrNeedsHost }
	for _, id := range hosts {
		if matches, err := target.Match(ctx, j.Node(id).Host, inventory.Facts{Grains: unknown, Pillar: unknown}); err != nil {
			undecided = append(undecided, id)
		} else if matches {
			sure = append(sure, id)
		}
	}
	return sure, undecided
}

// keepSome keeps a random few of the hosts, if count is not 0.
func (s *Selection) keepSome(count int, random *rand.Rand) {
	if count == 0 || count >= len(s.Hosts) {
		return
	}
	random.Shuffle(len(s.Hosts), func(a, b int) { s.Hosts[a], s.Hosts[b] = s.Hosts[b], s.Hosts[a] })
	for _, id := range s.Hosts[count:] {
		delete(s.Undecided, id)
	}
	s.Hosts = s.Hosts[:count]
}

// Answer is what one host said to a question of Each.
type Answer[T any] struct {
	Host  string
	Value T
	Err   error
}

// Each asks hosts a question that is no part of the job's record, many at once. The answers are in the hosts' order.
func Each[T any](j *job.Job, hosts []string, ask func(*session.Session) (T, error)) []Answer[T] {
	answers := make([]Answer[T], len(hosts))
	var group errgroup.Group
	group.SetLimit(j.Parallel())
	for i, id := range hosts {
		group.Go(func() error {
			s := session.Unrecorded(j, j.Node(id))
			defer s.Close()
			answers[i].Host = id
			answers[i].Value, answers[i].Err = ask(s)
			return nil
		})
	}
	_ = group.Wait() // each answer has its own error
	return answers
}

// Unreachable returns those of the hosts that do not answer, and why.
func Unreachable(ctx context.Context, j *job.Job, hosts []string) map[string]error {
	failures := map[string]error{}
	for _, answer := range Each(j, hosts, func(s *session.Session) (struct{}, error) { return struct{}{}, s.Touch(ctx) }) {
		if answer.Err != nil {
			failures[answer.Host] = answer.Err
		}
	}
	return failures
}
