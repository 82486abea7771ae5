package engine

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine/replay"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// fanout asks for one function to be run on the hosts of a target.
type fanout struct {
	// key names the rollout in every process that works on the job.
	key, jid   string
	name, step string
	// tape and privacy are those of whoever asks.
	tape    *replay.Tape
	privacy *privacy
	// from is the host whose state file asks, for a nested step.
	from *node

	function string
	args     modules.Args
	pillar   *value.Map
	test     bool
	// falseFails makes a return of False a failure, as in a salt.function step.
	falseFails bool

	target     value.Value
	targetType string
	subset     int
	timeout    time.Duration
	pace       pace
}

// pace is a step's own say in how it rolls out.
type pace struct {
	batch     rollout.Batch
	wait      *time.Duration
	maxFail   *rollout.Amount
	failhard  bool
	allowFail int
	// excused names hosts whose failure does not count.
	excused []string
}

// fanned is what came of a fanout.
type fanned struct {
	jid     string
	returns []result.Return // sorted by host
	batched bool
	// stopped says why some hosts were not started.
	stopped string
	// skipped holds the hosts that --skip-unreachable went on without.
	skipped map[string]error
	// down holds the hosts that went away in mid-work, or did not come back from a reboot.
	down map[string]bool
	// limitedAway is set if the target has hosts, and --limit left none.
	limitedAway bool
}

// savedRollout fixes a rollout's hosts and sizes for good.
type savedRollout struct {
	JID         string   `json:"jid"`
	Hosts       []string `json:"hosts"`
	Undecided   []string `json:"undecided,omitempty"`
	Sizes       []int    `json:"sizes,omitempty"`
	LimitedAway bool     `json:"limited_away,omitempty"`
}

// fanOut is the one way in which work reaches hosts. An error means that no host was picked.
func (j *job) fanOut(ctx context.Context, f fanout) (fanned, error) {
	fixed, picked, err := j.fixHosts(ctx, f)
	if err != nil {
		return fanned{}, err
	}
	f.jid = fixed.JID
	r := &rolloutRun{job: j, fanout: f, inherited: f.privacy.child(), returns: map[string]result.Return{}}
	r.fanned = fanned{jid: f.jid, batched: len(fixed.Sizes) > 0, limitedAway: fixed.LimitedAway, down: map[string]bool{}}
	earlier := j.report.Returns(f.jid)
	described := &result.Rollout{
		Name: f.name, Function: f.function, Args: publicArgs(f.args), Hosts: fixed.Hosts, Batch: fixed.Sizes,
		Target: value.Str(f.target), TargetType: cmp.Or(f.targetType, "compound"),
	}
	if f.from != nil {
		described.From = f.from.ID()
	}
	j.emit(f.privacy, result.Event{Kind: result.RolloutStarted, JID: f.jid, Step: f.step, Rollout: described})
	r.run(ctx, j.window(f, fixed), picked, earlier)
	for _, id := range fixed.Hosts {
		r.fanned.returns = append(r.fanned.returns, r.returns[id])
	}
	return r.fanned, nil
}

func (j *job) fixHosts(ctx context.Context, f fanout) (savedRollout, selection, error) {
	target, err := j.parseTarget(f.target, f.targetType)
	if err != nil {
		return savedRollout{}, selection{}, err
	}
	key := "rollout/" + f.key
	fixed, resumed := replay.Last[savedRollout](j.tape, key)
	candidates := fixed.Undecided
	if !resumed {
		fixed.JID, candidates = cmp.Or(f.jid, journal.NewJID()), j.allHosts()
	}
	picked := j.narrow(ctx, selection{hosts: candidates}, target)
	if j.limit != nil && f.from == nil && len(picked.hosts) > 0 {
		picked = j.narrow(ctx, picked, j.limit)
		fixed.LimitedAway = !resumed && len(picked.hosts) == 0
	}
	if resumed {
		picked.hosts = append(picked.hosts, slices.DeleteFunc(fixed.Hosts, func(id string) bool {
			_, wasUndecided := slices.BinarySearch(fixed.Undecided, id)
			return wasUndecided
		})...)
	} else {
		picked.keepSome(f.subset)
		fixed.Sizes = j.batchFor(f).Sizes(len(picked.hosts))
	}
	slices.Sort(picked.hosts)
	fixed.Hosts, fixed.Undecided = picked.hosts, slices.Sorted(maps.Keys(picked.undecided))
	j.tape.Note(key, fixed)
	_ = j.flush(j.tape) // a failure stops the job, and the hosts are reported as not started
	return fixed, picked, nil
}

// keepSome keeps a random few of the hosts, if count is not 0.
func (s *selection) keepSome(count int) {
	if count == 0 || count >= len(s.hosts) {
		return
	}
	rand.Shuffle(len(s.hosts), func(a, b int) { s.hosts[a], s.hosts[b] = s.hosts[b], s.hosts[a] })
	for _, id := range s.hosts[count:] {
		delete(s.undecided, id)
	}
	s.hosts = s.hosts[:count]
}

func (j *job) batchFor(f fanout) rollout.Batch {
	if f.pace.batch != nil || f.from != nil {
		return f.pace.batch
	}
	return j.batch
}

// window lays the command line under what a step says itself. A nested step is on its own.
func (j *job) window(f fanout, fixed savedRollout) rollout.Window {
	topLevel := f.from == nil
	w := rollout.Window{Sizes: fixed.Sizes, Parallel: DefaultParallel, MaxFail: rollout.NoLimit}
	if topLevel {
		w.Parallel, w.Wait = j.parallel(), j.options.BatchWait
	}
	if f.pace.wait != nil {
		w.Wait = *f.pace.wait
	}
	if len(w.Sizes) == 0 || f.test {
		w.Wait = 0
	}
	switch {
	case f.pace.maxFail != nil:
		w.MaxFail = f.pace.maxFail.Of(len(fixed.Hosts))
	case f.pace.failhard && len(w.Sizes) > 0:
		w.MaxFail = f.pace.allowFail
	case topLevel && j.maxFail != nil:
		w.MaxFail = j.maxFail.Of(len(fixed.Hosts))
	case topLevel && j.batch != nil:
		w.MaxFail = f.pace.allowFail
	}
	return w
}

// publicArgs returns arguments as Salt's events have them, less pillar and passwords.
func publicArgs(args modules.Args) *value.List {
	public := value.NewList()
	if args.Positional != nil {
		public.Items = slices.Clone(args.Positional.Items)
	}
	named := value.NewMap()
	for key, arg := range args.Named.All() {
		if key != "pillar" && !strings.Contains(value.Str(key), "password") {
			named.Set(key, arg)
		}
	}
	if named.Len() > 0 {
		public.Append(named)
	}
	return public
}
