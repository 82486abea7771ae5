package rollout

import (
	"cmp"
	"container/heap"
	"fmt"
	"slices"
	"strings"
)

// cause is a kind of reason for which a host that is not at work counts toward its groups' limits.
type cause int

const (
	// unfit: it has failed, or is skipped.
	unfit cause = iota
	// leftDown: it may be down or in mid-work.
	leftDown
	// seenOut: when it was last asked, it was dead or locked by another job.
	seenOut
	causes
)

// queue holds the hosts that have yet to start, and finds the first that no limit blocks.
//
// Hosts with the same groups form a class, of which only the first need be looked at. A
// class that a full group blocks is parked there until the group has room again.
type queue struct {
	members map[string]*member
	// hosts holds the members that are to start, by index. They are nil for a host in no group.
	hosts []*member
	taken []bool
	left  int
	// atWork counts the members that any rollout works on.
	atWork int

	ready classHeap
	// counting holds, in order, the waiting hosts that count already. Starting one adds nothing, so its class may be blocked while it is not.
	counting []int
}

type member struct {
	name   string
	index  int // among the hosts to start, or -1
	groups []*group
	work   int
	causes [causes]string
}

func (m *member) counts() bool { return m.work > 0 || m.causes != [causes]string{} }

type group struct {
	Group
	count  int
	parked []*class
}

type class struct {
	groups  []*group
	waiting []int
}

func newQueue(hosts []string, groups []Group) *queue {
	q := &queue{members: map[string]*member{}, hosts: make([]*member, len(hosts)), taken: make([]bool, len(hosts)), left: len(hosts)}
	keys := map[string]string{}
	for i := range groups {
		g := &group{Group: groups[i]}
		for _, name := range g.Members {
			if q.members[name] == nil {
				q.members[name] = &member{name: name, index: -1}
			}
			q.members[name].groups = append(q.members[name].groups, g)
			keys[name] += fmt.Sprint(i, " ")
		}
	}
	classes := map[string]*class{}
	for i, name := range hosts {
		c := classes[keys[name]]
		if c == nil {
			c = &class{}
			classes[keys[name]], q.ready = c, append(q.ready, c) // in order, and so a heap
		}
		if m := q.members[name]; m != nil {
			m.index, q.hosts[i], c.groups = i, m, m.groups
		}
		c.waiting = append(c.waiting, i)
	}
	return q
}

// fullGroup returns a group that has no room for one more, apart from so many that count already.
func fullGroup(groups []*group, apartFrom int) *group {
	for _, g := range groups {
		if g.count-apartFrom >= g.Limit {
			return g
		}
	}
	return nil
}

// first returns the first host that may start.
func (q *queue) first() (host int, found bool) {
	for len(q.ready) > 0 && !found {
		c := q.ready[0]
		switch full := fullGroup(c.groups, 0); {
		case q.taken[c.waiting[0]] && len(c.waiting) == 1:
			heap.Pop(&q.ready)
		case q.taken[c.waiting[0]]:
			c.waiting = c.waiting[1:]
			heap.Fix(&q.ready, 0)
		case full != nil:
			full.parked = append(full.parked, heap.Pop(&q.ready).(*class))
		default:
			host, found = c.waiting[0], true
		}
	}
	for _, i := range q.counting {
		if found && i >= host {
			break
		}
		if fullGroup(q.hosts[i].groups, 1) == nil {
			return i, true
		}
	}
	return host, found
}

func (q *queue) take(host int) {
	q.taken[host] = true
	q.left--
	q.setCounting(host, false)
}

func (q *queue) setCounting(host int, on bool) {
	switch at, found := slices.BinarySearch(q.counting, host); {
	case on && !found:
		q.counting = slices.Insert(q.counting, at, host)
	case !on && found:
		q.counting = slices.Delete(q.counting, at, at+1)
	}
}

// change edits a member, and keeps its groups' counts right.
func (q *queue) change(name string, edit func(*member)) {
	m := q.members[name]
	if m == nil {
		return
	}
	counted := m.counts()
	if edit(m); m.counts() == counted {
		return
	}
	if m.index >= 0 && !q.taken[m.index] {
		q.setCounting(m.index, !counted)
	}
	for _, g := range m.groups {
		if !counted {
			g.count++
			continue
		}
		g.count--
		for _, c := range g.parked {
			heap.Push(&q.ready, c)
		}
		g.parked = g.parked[:0]
	}
}

func (q *queue) setCause(name string, c cause, why string) {
	q.change(name, func(m *member) { m.causes[c] = why })
}

func (q *queue) addWork(name string, n int) {
	q.change(name, func(m *member) { m.work, q.atWork = m.work+n, q.atWork+n })
}

// end takes the outcome of a host's work for the latest word on it.
func (q *queue) end(name string, o Outcome) {
	q.change(name, func(m *member) { m.causes = [causes]string{unfit: o.Unfit} })
	q.addWork(name, -1)
}

// whyBlocked names the limit that keeps a host from starting, and the hosts that fill it.
func (q *queue) whyBlocked(host int) string {
	const mostNamed = 5
	m, apartFrom := q.hosts[host], 0
	if m.counts() {
		apartFrom = 1
	}
	g := fullGroup(m.groups, apartFrom)
	var others []string
	for _, name := range g.Members {
		if other := q.members[name]; other != m && other.counts() {
			others = append(others, name+" "+cmp.Or(cmp.Or(other.causes[:]...), "is at work"))
		}
		if len(others) == mostNamed {
			break
		}
	}
	return fmt.Sprintf("at most %d of %s %s may be down, and %s", g.Limit, g.Grain, g.Value, strings.Join(others, "; "))
}

type classHeap []*class

func (h classHeap) Len() int           { return len(h) }
func (h classHeap) Less(i, j int) bool { return h[i].waiting[0] < h[j].waiting[0] }
func (h classHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *classHeap) Push(c any)        { *h = append(*h, c.(*class)) }

func (h *classHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
