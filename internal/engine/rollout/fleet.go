package rollout

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/text/english"
)

// Fleet runs the rollouts of one job, so that those which run at once share their groups' counts.
// The zero Fleet is ready.
type Fleet struct {
	mu     sync.Mutex
	active []*driver
	// down holds the hosts that a rollout has left down or in mid-work.
	down map[string]bool
}

const whyDown = "may be down or in mid-work"

// SetDown says whether a host was left down or in mid-work before any rollout came to it. It then counts until it has been worked on.
func (f *Fleet) SetDown(host string, down bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.setDown(host, down)
}

// IsDown reports whether a host was left down or in mid-work.
func (f *Fleet) IsDown(host string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.down[host]
}

// IsAtWork reports whether a rollout with limits knows that a host is being worked on.
func (f *Fleet) IsAtWork(host string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.active, func(d *driver) bool { return d.queue.members[host] != nil && d.queue.members[host].work > 0 })
}

func (f *Fleet) setDown(host string, down bool) {
	why := ""
	if delete(f.down, host); down {
		if f.down == nil {
			f.down = map[string]bool{}
		}
		f.down[host], why = true, whyDown
	}
	for _, d := range f.active {
		d.queue.setCause(host, leftDown, why)
	}
}

// Operator is the world of one rollout. Hosts and holds are named by index. Only Work is called
// from other goroutines. A method that must end the rollout does so by ending its context.
type Operator interface {
	Work(host, wave int) Outcome
	// Gate is asked before a host starts, and returns how long to wait before asking again, or 0 if it may.
	Gate(host int) time.Duration
	// Survey is called before a host starts, or with [Everyone]. For the members of groups that it has
	// asked, it returns why they count toward the limits, or "" if they are well.
	Survey(host int) map[string]string
	// Hold returns when a hold is over. isLate says whether a host could still start at a time.
	Hold(hold int, isLate func(time.Time) bool)
	// Late is told that the deadline lets no further host start.
	Late(longest time.Duration)
	// LeaveOut is told at once of the hosts that will not start.
	LeaveOut(left Left)
}

// Everyone has Survey ask all members: at the beginning, and before hosts are given up as blocked.
const Everyone = -1

// Left is the hosts that a rollout did not start.
type Left struct {
	Hosts  []int
	Reason string
	// Blocked holds each host's own reason, if it was limits that kept them.
	Blocked map[int]string
}

// driver does what a scheduler decides. The fleet's lock guards the scheduler.
type driver struct {
	*Scheduler
	fleet    *Fleet
	operator Operator
	wake     chan struct{}
	work     sync.WaitGroup
}

// Run starts hosts, and waits for all that it started. When ctx ends no new host starts; work is never cancelled.
func (f *Fleet) Run(ctx context.Context, w Window, hosts []string, o Operator) {
	d := &driver{Scheduler: NewScheduler(w, hosts), fleet: f, operator: o, wake: make(chan struct{}, 1)}
	f.join(d)
	defer f.leave(d)
	if left := d.startAll(ctx); len(left.Hosts) > 0 {
		o.LeaveOut(left)
	}
	d.work.Wait()
}

func (f *Fleet) join(d *driver) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for host := range f.down {
		d.queue.setCause(host, leftDown, whyDown)
	}
	for _, other := range f.active {
		for host := range other.running {
			d.queue.addWork(other.hosts[host], 1)
		}
		for host, why := range other.Unfit {
			d.queue.setCause(host, unfit, why)
		}
		for host, why := range d.Unfit {
			other.queue.setCause(host, unfit, why)
		}
	}
	f.active = append(f.active, d)
}

func (f *Fleet) leave(d *driver) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.active = slices.DeleteFunc(f.active, func(other *driver) bool { return other == d })
}

func (d *driver) locked(do func()) {
	d.fleet.mu.Lock()
	defer d.fleet.mu.Unlock()
	do()
}

// startAll returns once no further host will start.
func (d *driver) startAll(ctx context.Context) Left {
	// admitted is the host that has just passed the gate and the survey, and surveyed is set if everyone just was.
	admitted, surveyed := -1, true
	d.survey(Everyone)
	for ctx.Err() == nil {
		next, started := d.next(admitted)
		wasSurveyed := surveyed
		admitted, surveyed = -1, false
		switch next.Action {
		case Start:
			if !started && d.admit(ctx, next.Host) {
				admitted = next.Host
			}
		case Wait:
			d.sleep(ctx, next.Until)
		case Halt:
			d.operator.Hold(next.Hold, d.IsLate) // no host of this rollout is at work, so nothing changes Longest
			d.locked(d.Pass)
		case Late:
			var longest time.Duration
			d.locked(func() { longest = d.Longest })
			d.operator.Late(longest)
		case Blocked:
			if left, stillBlocked := d.blocked(); wasSurveyed && stillBlocked {
				return left
			}
			d.survey(Everyone)
			surveyed = true
		default:
			return d.left(next.Reason)
		}
	}
	return d.left(context.Cause(ctx).Error())
}

// next starts the next host if it needs no admission, or has it. Deciding and starting are one step, as other rollouts share the counts.
func (d *driver) next(admitted int) (next Decision, started bool) {
	d.fleet.mu.Lock()
	defer d.fleet.mu.Unlock()
	next = d.Next(time.Now())
	if next.Action != Start || (next.Host != admitted && next.Host >= d.InFlight) {
		return next, false
	}
	wave, _ := d.waveOf(d.begun)
	d.Start(next.Host, time.Now())
	for _, other := range d.fleet.active {
		if other != d {
			other.queue.addWork(d.hosts[next.Host], 1)
		}
	}
	d.work.Go(func() { d.done(next.Host, d.operator.Work(next.Host, wave)) })
	return next, true
}

func (d *driver) done(host int, o Outcome) {
	d.fleet.mu.Lock()
	defer d.fleet.mu.Unlock()
	name := d.hosts[host]
	d.Done(host, o, time.Now())
	if delete(d.Unfit, name); o.Unfit != "" {
		if d.Unfit == nil {
			d.Unfit = map[string]string{}
		}
		d.Unfit[name] = o.Unfit
	}
	for _, other := range d.fleet.active {
		if other != d {
			other.queue.end(name, o)
		}
		select {
		case other.wake <- struct{}{}:
		default:
		}
	}
	d.fleet.setDown(name, o.Down)
}

func (d *driver) admit(ctx context.Context, host int) bool {
	if again := d.operator.Gate(host); again > 0 {
		d.sleep(ctx, time.Now().Add(again))
		return false
	}
	if ctx.Err() == nil {
		d.survey(host)
	}
	return true
}

func (d *driver) survey(host int) {
	if len(d.Groups) == 0 {
		return
	}
	found := d.operator.Survey(host)
	d.locked(func() {
		for name, why := range found {
			d.queue.setCause(name, seenOut, why)
		}
	})
}

// sleep waits until any host of the fleet ends, or until a time that is not zero.
func (d *driver) sleep(ctx context.Context, until time.Time) {
	var due <-chan time.Time
	if !until.IsZero() {
		due = time.After(time.Until(until))
	}
	select {
	case <-d.wake:
	case <-due:
	case <-ctx.Done():
	}
}

func (d *driver) left(reason string) (left Left) {
	d.locked(func() { left = Left{Hosts: d.NotStarted(), Reason: reason} })
	return left
}

// blocked decides again, as another rollout may have changed the counts.
func (d *driver) blocked() (left Left, stillBlocked bool) {
	d.fleet.mu.Lock()
	defer d.fleet.mu.Unlock()
	if d.Next(time.Now()).Action != Blocked {
		return left, false
	}
	left = Left{Hosts: d.NotStarted(), Blocked: map[int]string{}}
	for _, host := range left.Hosts {
		left.Blocked[host] = d.queue.whyBlocked(host)
	}
	left.Reason = "the limits block " + english.Count(len(left.Hosts), "host")
	return left, true
}
