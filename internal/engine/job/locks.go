package job

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/engine/lock"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/sshexec"
)

// BriefPatience is how long a host may be away when it is only asked about its locks.
const BriefPatience = 3 * time.Second

// lockState is what a job knows of its own lock on one host.
type lockState int

const (
	notLocked lockState = iota
	// lockedEarlier: an earlier process may have left it there.
	lockedEarlier
	// wanted: it is taken with the next request that reaches the host.
	wanted
	held
	// finished: it is there, and the rollouts that took it have ended.
	finished
	// unlockable: the host has no room for it.
	unlockable
)

// Locks is a job's locks on its hosts, and its view of others'.
type Locks struct {
	// Own is what the job writes, less the times, and Term how long that holds.
	Own  lock.Lock
	Term time.Duration
	Copy lock.Copy

	job    *Job
	mu     sync.Mutex
	states map[string]lockState
	// users counts the rollouts at work that have locked each host.
	users map[string]int
	// inherited holds the abandoned jobs whose locks it has taken over, with the hosts that those left in mid-work.
	inherited map[string][]string
}

func (l *Locks) open(j *Job) {
	l.job, l.Term, l.Copy = j, lock.DefaultTerm, j.Record.LastImport().Copy
	l.Own = lock.Lock{Job: j.JID, Owner: Owner(), Reason: j.Options.Reason}
	l.states, l.users, l.inherited = map[string]lockState{}, map[string]int{}, map[string][]string{}
	l.set(lockedEarlier, j.Record.Locked()...)
}

func (l *Locks) set(state lockState, hosts ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, host := range hosts {
		l.states[host] = state
	}
}

func (l *Locks) state(host string) lockState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.states[host]
}

// hostsIn returns the hosts that are in any of some states, sorted.
func (l *Locks) hostsIn(states ...lockState) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.states)), func(host string) bool { return !slices.Contains(states, l.states[host]) })
}

// Use says that a rollout needs its locks on some hosts, until it calls done. They then stay, but no more is asked of them.
func (l *Locks) Use(hosts []string) (done func()) {
	count := func(change int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, host := range hosts {
			if l.users[host] += change; l.users[host] == 0 && l.states[host] == held {
				l.states[host] = finished
			} else if l.users[host] == 0 && l.states[host] == wanted {
				l.states[host] = lockedEarlier
			}
		}
	}
	count(1)
	return func() { count(-1) }
}

// Holds reports whether this process has locked a host.
func (l *Locks) Holds(host string) bool { return l.state(host) == held }

// Wants reports whether a host is to be locked, and has not been yet.
func (l *Locks) Wants(host string) bool { return l.state(host) == wanted }

// Inherited reports whether the job has taken over another's locks.
func (l *Locks) Inherited(jid string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, has := l.inherited[jid]
	return has
}

// Request returns an operation in the job's name.
func (l *Locks) Request(op lock.Op) lock.Request {
	r := lock.Request{Op: op, Lock: l.Own, Now: time.Now(), Copy: l.Copy}
	r.Lock.Since, r.Lock.Expires = r.Now, r.Now.Add(l.Term)
	if op == lock.Renew {
		r.Lock.Since = l.job.Began
	}
	return r
}

// Check returns the request that must come before the job changes a host.
func (l *Locks) Check(host string) lock.Request {
	switch l.state(host) {
	case held:
		return l.Request(lock.Renew)
	case wanted:
		return l.Request(lock.Take)
	}
	return l.Request(lock.Read)
}

// Judge reads the answer to a request of Check. It returns nil if the job may change the host.
// If the locks in the way are abandoned it takes them over, through the link.
func (l *Locks) Judge(ctx context.Context, link Runner, host string, r lock.Request, out sshexec.Output) (lock.Answer, error) {
	answer, err := l.read(host, r, out)
	if err != nil || answer.Own || len(answer.Others) == 0 {
		return answer, err
	}
	for _, other := range answer.Others {
		if link == nil || slices.Contains(r.Over, other.Job) || l.job.Others == nil || !l.job.Others.Abandoned(other.Job) {
			return answer, &lock.HeldError{Host: host, Lock: other}
		}
	}
	for _, other := range answer.Others {
		r.Over = append(r.Over, other.Job)
		l.inherit(other.Job, host)
	}
	outputs, err := link.Run(ctx, r.Command())
	if err != nil {
		return answer, err
	}
	return l.Judge(ctx, link, host, r, outputs[0])
}

// Confirm stops the job if a lock that it had taken is gone. A host that does not answer is asked when it is next reached.
func (l *Locks) Confirm(ctx context.Context, link Runner, n *Node) {
	host, r := n.ID(), l.Request(lock.Renew)
	if !l.Holds(host) {
		return
	}
	if n.HasBootedSince("") {
		r.Op = lock.Take // a host without a disk forgets its locks
	}
	outputs, err := link.Run(ctx, r.Command())
	if err != nil {
		return
	}
	if answer, err := l.read(host, r, outputs[0]); err == nil && !answer.Own && len(answer.Others) > 0 {
		_ = l.lose(host) // the job has stopped with it
	} else if answer.Made {
		l.job.Warn("the lock on " + host + " was gone after its reboot, and has been taken again")
	}
}

func (l *Locks) lose(host string) error {
	l.set(notLocked, host)
	err := &lock.LostError{Host: host}
	l.job.Stop(err)
	return err
}

// Runner is the part of a link that a request needs.
type Runner interface {
	Run(ctx context.Context, commands ...sshexec.Command) ([]sshexec.Output, error)
}

// read notes what an answer says of the job's own lock. A job that has lost it, or is stale, stops.
func (l *Locks) read(host string, r lock.Request, out sshexec.Output) (lock.Answer, error) {
	answer, err := r.Parse(host, out)
	switch _, isStale := errors.AsType[*lock.StaleError](err); {
	case isStale:
		l.job.Stop(err)
	case err != nil:
	case r.Op == lock.Renew && !answer.Own && l.Holds(host):
		err = l.lose(host)
	case r.Op == lock.Take && answer.Own:
		l.set(held, host)
	case r.Op == lock.Take && len(answer.Others) == 0:
		l.set(unlockable, host)
		l.job.Emit(l.job.Secrets, result.Event{Kind: result.Warned, Text: host + " has no room for a lock, so other jobs are not kept off it"})
	}
	return answer, err
}

func (l *Locks) inherit(jid, host string) {
	if !l.Inherited(jid) {
		var unfinished []string
		if report, err := l.job.Others.Report(jid); err == nil { // without it, its lease still guards a running command
			unfinished = report.LeftInMidWork()
		}
		l.mu.Lock()
		l.inherited[jid] = unfinished
		l.mu.Unlock()
		l.job.Warn("taking over the locks of job " + jid + ", which was left unfinished")
	}
	l.mu.Lock()
	_, wasAtWork := slices.BinarySearch(l.inherited[jid], host)
	l.mu.Unlock()
	if wasAtWork {
		l.job.Fleet.SetDown(host, true)
	}
}
