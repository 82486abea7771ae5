package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sshplan/sshplan/internal/engine/lock"
	"github.com/sshplan/sshplan/sshexec"
)

const (
	// A lock younger than contestTime may be that of a job which is still taking its locks, and will give way.
	contestTime   = 30 * time.Second
	contestRounds = 4
	contestPause  = 50 * time.Millisecond
	// A lock that is waited for is asked about every second at first.
	maxQueueInterval = 30 * time.Second
	releasePause     = 500 * time.Millisecond
)

// LockReply is what one host said to a request.
type LockReply struct {
	Host string
	lock.Answer
	Err error
}

// each works on hosts in order, many at once, each through a link of its own that has no lease.
func (l *Locks) each(hosts []string, patience time.Duration, ask func(host string, link Runner) (lock.Answer, error)) []LockReply {
	j, replies := l.job, make([]LockReply, len(hosts))
	var group errgroup.Group
	group.SetLimit(j.Parallel())
	for i, host := range hosts {
		group.Go(func() error {
			link := j.Pool.Open(j.Endpoint(j.Node(host).Host), sshexec.Use{Patience: patience})
			answer, err := ask(host, link)
			replies[i] = LockReply{host, answer, err}
			_ = link.Close() // it has put nothing on the host that Close would remove
			return nil
		})
	}
	_ = group.Wait() // each reply has its own error
	return replies
}

// Ask makes one operation on each of some hosts.
func (l *Locks) Ask(ctx context.Context, hosts []string, op lock.Op) []LockReply {
	return l.each(hosts, BriefPatience, func(host string, link Runner) (lock.Answer, error) {
		r := l.Request(op)
		outputs, err := link.Run(ctx, r.Command())
		if err != nil {
			return lock.Answer{}, err
		}
		return l.read(host, r, outputs[0])
	})
}

// Survey makes the request of Check on each of some hosts. It takes over no lock.
func (l *Locks) Survey(ctx context.Context, hosts []string) []LockReply {
	return l.each(hosts, BriefPatience, func(host string, link Runner) (lock.Answer, error) {
		r := l.Check(host)
		outputs, err := link.Run(ctx, r.Command())
		if err != nil {
			return lock.Answer{}, err
		}
		return l.Judge(ctx, nil, host, r, outputs[0])
	})
}

// Taking says how hosts are locked.
type Taking struct {
	// Patience is how long a host that has answered before may be away.
	Patience time.Duration
	// MustReachAll makes a host that cannot be locked a refusal.
	MustReachAll bool
	// OnWait, if set, has the job wait for others' locks. It is told of the first.
	OnWait func(*lock.HeldError)
	// Deadline, if set, ends that wait. OnLate must then stop the job.
	Deadline time.Time
	OnLate   func(*lock.HeldError)
}

// TakeAll locks hosts, which are sorted: all that answer, or none. It returns those that
// could not be asked, which are locked when they are next reached.
//
// It asks many at once, but gives back whatever lies past the first refusal. So, as if they went
// one by one, of two jobs that want the same hosts the one wins that has the first of them.
func (l *Locks) TakeAll(ctx context.Context, hosts []string, t Taking) (absent map[string]error, err error) {
	j := l.job
	if err := j.Record.CommitLocked(hosts); err != nil {
		return nil, err
	}
	var made []string
	giveBack := func(from string) {
		at, _ := slices.BinarySearch(made, from)
		l.set(lockedEarlier, made[at:]...) // if this fails, the end of the job tries again
		l.release(ctx, made[at:])
		made = made[:at]
	}
	for contest := 1; ; contest++ {
		var refusal *lock.HeldError
		absent, refusal = l.takeRound(ctx, hosts, t.Patience, &made)
		switch {
		case j.Stopping():
			giveBack("")
			return nil, j.Stopped()
		case refusal == nil && t.MustReachAll && len(absent) > 0:
			giveBack("")
			return nil, Unlockable(absent)
		case refusal == nil:
			return absent, nil
		case contest <= contestRounds && !refusal.Lock.ByHand() && time.Since(refusal.Lock.Since) < contestTime:
			giveBack(refusal.Host)
			jitter := time.Duration(j.Random(fmt.Sprint(j.JID, time.Now().UnixNano())).Int64N(int64(2 * contestPause)))
			Sleep(j.Admitting(), time.Duration(contest)*(contestPause+jitter))
		case t.OnWait != nil:
			giveBack("")
			t.OnWait(refusal)
			l.awaitFree(ctx, refusal, hosts, t)
			contest = 0
		default:
			giveBack("")
			l.set(lockedEarlier, slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return !l.Wants(host) })...)
			return nil, refusal
		}
	}
}

// awaitFree returns when a lock that was in the way is no longer, or the job stops.
func (l *Locks) awaitFree(ctx context.Context, refusal *lock.HeldError, awaited []string, t Taking) {
	j, began := l.job, time.Now()
	for {
		l.makeWay(ctx, awaited)
		if !Sleep(j.Admitting(), min(time.Second+time.Since(began)/20, maxQueueInterval)) {
			return
		}
		if !t.Deadline.IsZero() && time.Now().After(t.Deadline) {
			t.OnLate(refusal)
			return
		}
		reply := l.Ask(ctx, []string{refusal.Host}, lock.Read)[0]
		if reply.Err == nil && !slices.ContainsFunc(reply.Others, func(other lock.Lock) bool { return j.Others == nil || !j.Others.Abandoned(other.Job) }) {
			return
		}
	}
}

// makeWay frees what the job can do without while it waits for some hosts. Else two jobs could each wait for the other's earlier step.
func (l *Locks) makeWay(ctx context.Context, awaited []string) {
	idle := l.hostsIn(lockedEarlier, held, finished)
	l.mu.Lock()
	idle = slices.DeleteFunc(idle, func(host string) bool {
		return l.users[host] > 1 || (l.users[host] == 1 && !isIn(awaited, host))
	})
	l.mu.Unlock()
	idle = slices.DeleteFunc(idle, l.job.Fleet.IsDown)
	l.set(lockedEarlier, idle...)
	l.release(ctx, idle)
}

// Unlockable is the error for hosts that had to be locked, and could not be.
func Unlockable(absent map[string]error) error {
	first := slices.Min(slices.Collect(maps.Keys(absent)))
	return fmt.Errorf("%d of the hosts cannot be locked, such as %s (%w); --skip-unreachable goes on without them", len(absent), first, absent[first])
}

// takeRound returns the first refusal, and adds the hosts that it has newly locked to made, which stays sorted.
func (l *Locks) takeRound(ctx context.Context, hosts []string, patience time.Duration, made *[]string) (absent map[string]error, refusal *lock.HeldError) {
	var refused atomic.Bool
	absent = map[string]error{}
	missing := slices.DeleteFunc(slices.Clone(hosts), l.Holds)
	for _, reply := range l.each(missing, patience, func(host string, link Runner) (answer lock.Answer, err error) {
		if refused.Load() || l.job.Stopping() {
			return answer, nil
		}
		if l.state(host) == finished {
			l.set(held, host) // an earlier step's lock must still be there
		} else {
			l.set(wanted, host)
		}
		r := l.Check(host)
		outputs, err := link.Run(ctx, r.Command())
		if err == nil {
			answer, err = l.Judge(ctx, link, host, r, outputs[0])
		}
		if err != nil && l.Holds(host) {
			l.set(wanted, host)
		}
		if _, isHeld := errors.AsType[*lock.HeldError](err); isHeld {
			refused.Store(true)
			l.set(notLocked, host)
		}
		return answer, err
	}) {
		switch held, isHeld := errors.AsType[*lock.HeldError](reply.Err); {
		case isHeld && refusal == nil:
			refusal = held
		case !isHeld && reply.Err != nil:
			absent[reply.Host] = reply.Err
		case reply.Made && reply.Own:
			*made = append(*made, reply.Host)
		case reply.Unwritable && l.Own.ByHand():
			absent[reply.Host] = errors.New("it has no room for a lock")
		}
	}
	slices.Sort(*made)
	return absent, refusal
}

// release frees the job's locks on hosts. One that cannot be asked keeps its state.
func (l *Locks) release(ctx context.Context, hosts []string) {
	for _, reply := range l.Ask(ctx, hosts, lock.Release) {
		if reply.Err == nil {
			l.set(notLocked, reply.Host)
		}
	}
}

// Renew extends the locks that the job has.
func (l *Locks) Renew(ctx context.Context) (count int) {
	for _, reply := range l.Ask(ctx, l.hostsIn(lockedEarlier, held, finished), lock.Renew) {
		if reply.Own || (reply.Err != nil && l.state(reply.Host) == finished) {
			count++
		}
	}
	return count
}

// Release frees the job's locks, but for those of the hosts to keep. It returns the hosts that are
// known to stay locked, and those that an earlier process may have locked and that could not be asked.
func (l *Locks) Release(ctx context.Context, keep func(host string) bool) (left, unsure []string) {
	isFree := func(host string) bool { return l.state(host) == notLocked }
	left = l.hostsIn(held, finished)
	earlier := slices.Compact(slices.Sorted(slices.Values(l.job.Record.Locked())))
	hosts := slices.DeleteFunc(l.hostsIn(lockedEarlier, wanted, held, finished), keep)
	l.set(lockedEarlier, hosts...)
	began := time.Now()
	l.release(ctx, hosts)
	// A link that has never been up fails at its first fault, and a lock that stays keeps others off for a day.
	hosts = slices.DeleteFunc(hosts, func(host string) bool { return !isIn(left, host) && !isIn(earlier, host) })
	for hosts = slices.DeleteFunc(hosts, isFree); len(hosts) > 0 && time.Since(began) < BriefPatience && Sleep(ctx, releasePause); hosts = slices.DeleteFunc(hosts, isFree) {
		l.release(ctx, hosts)
	}
	left = slices.DeleteFunc(left, isFree)
	return left, slices.DeleteFunc(hosts, func(host string) bool { return isIn(left, host) })
}

func isIn(sorted []string, host string) bool {
	_, found := slices.BinarySearch(sorted, host)
	return found
}
