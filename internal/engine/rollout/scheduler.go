package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sshplan/sshplan/internal/text/english"
)

// Action is what a rollout should do next.
type Action int

// The actions.
const (
	// Start the Decision's Host.
	Start Action = iota
	// Wait until a host ends or, if it is set, until the Decision's time.
	Wait
	// Halt at the Decision's Hold until it is passed. No host is at work.
	Halt
	// Finish: every host has started.
	Finish
	// Stop for the Decision's Reason.
	Stop
	// Blocked: each host that is left would break a limit, and no work will change that.
	Blocked
	// Late: a host that started now would end after the deadline.
	Late
)

// Decision is the answer of [Scheduler.Next]. Hosts and holds are named by index.
type Decision struct {
	Action     Action
	Host, Hold int
	Until      time.Time
	Reason     string
}

// Scheduler decides which host starts next. It has no clock, does no I/O, and is not safe for concurrent use.
type Scheduler struct {
	Window
	hosts []string
	queue *queue
	// running holds the hosts at work, and cooling the times at which freed slots open again, in order.
	running map[int]started
	cooling []time.Time

	begun, takenUp, passed, down, failed int
	canaryFailed                         bool
}

type started struct {
	at     time.Time
	canary bool
}

// NewScheduler returns one for hosts that start in that order, unless a limit blocks them.
func NewScheduler(w Window, hosts []string) *Scheduler {
	s := &Scheduler{
		Window: w, hosts: hosts, queue: newQueue(hosts, w.Groups), running: map[int]started{},
		failed: w.Failed + w.FailedEarlier, begun: w.Succeeded + w.FailedEarlier,
		// No host comes after the canaries before all of those have succeeded.
		canaryFailed: w.FailedEarlier > 0 && w.Succeeded < w.canaries(),
	}
	for host, why := range w.Unfit {
		s.queue.setCause(host, unfit, why)
	}
	return s
}

// Next says what to do now. Nothing is taken as done until Start or Pass is called.
func (s *Scheduler) Next(now time.Time) Decision {
	for len(s.cooling) > 0 && !s.cooling[0].After(now) {
		s.cooling = s.cooling[1:]
	}
	wait, busy := Decision{Action: Wait}, len(s.running)+len(s.cooling)
	if len(s.cooling) > 0 {
		wait.Until = s.cooling[0]
	}
	atCapacity := busy >= max(s.Parallel, 1)
	wave, opensWave := s.waveOf(s.begun)
	atHold := s.passed < len(s.Holds) && s.Holds[s.passed].Wave <= wave
	isFull := len(s.Sizes) > 0 && busy+s.down >= s.Sizes[wave]
	switch {
	case s.queue.left == 0:
		return Decision{Action: Finish}
	case s.takenUp < s.InFlight && !atCapacity:
		return Decision{Action: Start, Host: s.takenUp}
	case s.takenUp < s.InFlight:
		return wait
	case s.Stop != "":
		return Decision{Action: Stop, Reason: s.Stop}
	case s.canaryFailed:
		return Decision{Action: Stop, Reason: "a canary failed"}
	case s.failed > s.MaxFail:
		return Decision{Action: Stop, Reason: fmt.Sprintf("%s failed, and the limit is %d", english.Count(s.failed, "host"), s.MaxFail)}
	case busy > 0 && (atCapacity || isFull || atHold || (opensWave && wave > 0)):
		return wait
	case isFull:
		return Decision{Action: Stop, Reason: english.Count(s.down, "host") + " did not come back, which fills the batch"}
	case atHold:
		return Decision{Action: Halt, Hold: s.passed}
	case s.IsLate(now):
		return Decision{Action: Late}
	}
	if host, found := s.queue.first(); found {
		return Decision{Action: Start, Host: host}
	}
	if s.queue.atWork > 0 {
		return Decision{Action: Wait}
	}
	return Decision{Action: Blocked}
}

// IsLate reports whether a host that starts at a time would end after the deadline, if it is as slow as the slowest so far.
func (s *Scheduler) IsLate(start time.Time) bool {
	return !s.Deadline.IsZero() && start.Add(s.Longest).After(s.Deadline)
}

// Pass says that the hold of the last Halt is over.
func (s *Scheduler) Pass() { s.passed++ }

// Start says that a host has started.
func (s *Scheduler) Start(host int, now time.Time) {
	if host < s.InFlight {
		s.takenUp++
	}
	s.begun++
	s.running[host] = started{at: now, canary: s.begun <= s.canaries()}
	s.queue.take(host)
	s.queue.addWork(s.hosts[host], 1)
}

// Done says that a host has ended.
func (s *Scheduler) Done(host int, o Outcome, now time.Time) {
	began := s.running[host]
	delete(s.running, host)
	if s.Wait > 0 {
		s.cooling = append(s.cooling, now.Add(s.Wait))
	}
	s.Stop = cmp.Or(s.Stop, o.Stop)
	if o.Down {
		s.down++
	}
	if o.Failed {
		s.failed++
		s.canaryFailed = s.canaryFailed || began.canary
	} else if !o.Down { // the time of a host that was given up on says nothing of the next
		s.Longest = max(s.Longest, now.Sub(began.at))
	}
	s.queue.end(s.hosts[host], o)
}

// NotStarted returns the hosts that are left, in order.
func (s *Scheduler) NotStarted() []int {
	var left []int
	for host, taken := range s.queue.taken {
		if !taken {
			left = append(left, host)
		}
	}
	return left
}

// Rounds returns the hosts that would start together, round by round, if all took as long and succeeded.
func Rounds(w Window, hosts []string) (rounds [][]string) {
	w.Holds, w.Wait, w.Deadline = nil, 0, time.Time{}
	s := NewScheduler(w, hosts)
	for {
		var round []int
		for d := s.Next(time.Time{}); d.Action == Start; d = s.Next(time.Time{}) {
			s.Start(d.Host, time.Time{})
			round = append(round, d.Host)
		}
		if round == nil {
			return rounds
		}
		var names []string
		for _, host := range round {
			s.Done(host, Outcome{}, time.Time{})
			names = append(names, hosts[host])
		}
		rounds = append(rounds, slices.Clip(names))
	}
}
