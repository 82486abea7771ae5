package job

import (
	"sync"
	"sync/atomic"

	"github.com/sshplan/sshplan/internal/engine/record"
	hostgrains "github.com/sshplan/sshplan/internal/grains"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

// Node is what a job knows of one machine, across all its sessions.
type Node struct {
	*inventory.Host
	IsController bool
	// StateRun is held by a top-level state run, and NestedStep by a step from a host's state file.
	StateRun, NestedStep Lock
	Mine                 Mine
	// Logged is set once the job's line is in the host's system log.
	Logged atomic.Bool
	// GrainsWanted is set when a check has had to do without the machine's grains.
	GrainsWanted atomic.Bool

	// changes counts what may have changed the machine, and so outdates probes' answers.
	changes atomic.Int64

	mu           sync.Mutex
	grains       *value.Map
	grainsAnswer *modules.Output // what they were read from
	marks        map[string]bool
	reboot       *record.DueReboot
	newBoot      sshexec.Boot // the last that was announced
}

// Mine holds what a host's mine functions have returned in this job.
type Mine struct {
	// Lock guards Values.
	Lock   Lock
	Values map[string]Mined
	// Stale is set if the values are to be got anew.
	Stale atomic.Bool
	// Sent holds what mine.send has sent, once this process has changed that.
	Sent atomic.Pointer[value.Map]
}

// Mined is a host's answer to the question for one value.
type Mined struct {
	Value value.Value
	Has   bool
	Err   error
}

// Lock is a mutex that may be held while a host works. Unlike a wait for a
// sync.Mutex, a wait for it lets the fake clock of testing/synctest advance.
type Lock chan struct{}

func newLock() Lock { return make(Lock, 1) }

func (l Lock) Lock() { l <- struct{}{} }

func (l Lock) Unlock() { <-l }

// TryLock takes the lock if it is free.
func (l Lock) TryLock() bool {
	select {
	case l <- struct{}{}:
		return true
	default:
		return false
	}
}

func newNode(host *inventory.Host) *Node {
	return &Node{Host: host, StateRun: newLock(), NestedStep: newLock(), Mine: Mine{Lock: newLock()}}
}

func newController() *Node {
	n := newNode(&inventory.Host{Endpoint: sshexec.Endpoint{Name: result.Controller}})
	n.IsController = true
	return n
}

// Node returns the job's one Node for a host.
func (j *Job) Node(id string) *Node {
	if known, found := j.nodes.Load(id); found {
		return known.(*Node)
	}
	var host *inventory.Host
	if j.Inventory != nil {
		host = j.Inventory.Host(id)
	}
	if host == nil {
		host = &inventory.Host{Endpoint: sshexec.Endpoint{Name: id, Down: "it is no longer in the inventory"}}
	}
	n := newNode(host)
	n.reboot = j.Record.DueReboot(id)
	n.Logged.Store(j.Record.Logged(id))
	known, _ := j.nodes.LoadOrStore(id, n)
	return known.(*Node)
}

// Changes returns a number that grows whenever the machine may have changed.
func (n *Node) Changes() int64 { return n.changes.Load() }

// MayHaveChanged outdates all that probes have found, and returns the new value of Changes.
func (n *Node) MayHaveChanged() int64 { return n.changes.Add(1) }

// Mark sets a module's flag for the rest of the job.
func (n *Node) Mark(flag string, on bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.marks == nil {
		n.marks = map[string]bool{}
	}
	n.marks[flag] = on
}

// Marked returns what Mark has set.
func (n *Node) Marked(flag string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.marks[flag]
}

// KnownGrains returns the grains, or nil if they must be read.
func (n *Node) KnownGrains() *value.Map {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.grains
}

// GrainsAndAnswer returns KnownGrains, and the host's answer that they were read from, if any.
func (n *Node) GrainsAndAnswer() (*value.Map, *modules.Output) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.grains == nil {
		return nil, nil
	}
	return n.grains, n.grainsAnswer
}

// SetGrains keeps grains, after it has laid the host's ID and the inventory's grains over them.
func (n *Node) SetGrains(grains *value.Map, answer *modules.Output) {
	if !grains.Has("server_id") {
		grains.Set("server_id", hostgrains.ServerID(n.ID()))
	}
	for name, grain := range n.Grains.All() {
		grains.Set(name, value.Clone(grain))
	}
	grains.Set("id", n.ID())
	n.mu.Lock()
	defer n.mu.Unlock()
	n.grains, n.grainsAnswer = grains, answer
}

// ForgetGrains has the next use read them again.
func (n *Node) ForgetGrains() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.grains = nil
}

// DueReboot returns the reboot that all work on the host must wait for, or nil.
func (n *Node) DueReboot() *record.DueReboot {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.reboot
}

// SetDueReboot records that a reboot is due on a host or, with nil, that none is.
func (j *Job) SetDueReboot(n *Node, due *record.DueReboot) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.reboot = due
	j.Record.SaveDueReboot(n.ID(), due)
}

// SawBoot takes note of a boot that has finished starting, and reports whether that is news.
func (n *Node) SawBoot(boot sshexec.Boot) (isNews bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	isNews = n.newBoot != boot
	n.newBoot, n.grains = boot, nil
	return isNews
}

// HasBootedSince reports whether SawBoot was last given another boot than one that an earlier process knew.
func (n *Node) HasBootedSince(boot sshexec.Boot) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.newBoot != "" && n.newBoot != boot
}
