package engine

import (
	"sync"
	"sync/atomic"

	"github.com/sshplan/sshplan/internal/engine/replay"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory"
	"github.com/sshplan/sshplan/sshexec"
)

// node is what a job knows of one host, across all its visits.
type node struct {
	*inventory.Host
	isController bool

	// changes counts what may have changed the host, and so outdates probes' answers.
	changes atomic.Int64
	// stateRun is held by a top-level state run, and nestedStep by a step from another host's state file.
	stateRun, nestedStep sync.Mutex
	mine                 mine

	mu      sync.Mutex
	grains  *value.Map
	marks   map[string]bool
	reboot  *dueReboot
	newBoot sshexec.Boot // the last that was announced
}

func newControllerNode() *node {
	return &node{Host: &inventory.Host{Endpoint: sshexec.Endpoint{Name: result.Controller}}, isController: true}
}

func (j *job) node(id string) *node {
	if known, found := j.nodes.Load(id); found {
		return known.(*node)
	}
	n := &node{}
	if j.inventory != nil {
		n.Host = j.inventory.Host(id)
	}
	if n.Host == nil {
		n.Host = &inventory.Host{Endpoint: sshexec.Endpoint{Name: id, Down: "it is no longer in the inventory"}}
	}
	n.reboot, _ = replay.Last[*dueReboot](j.tape, dueRebootKey+id)
	known, _ := j.nodes.LoadOrStore(id, n)
	return known.(*node)
}

func (n *node) Mark(flag string, on bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.marks == nil {
		n.marks = map[string]bool{}
	}
	n.marks[flag] = on
}

func (n *node) Marked(flag string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.marks[flag]
}

// withOwnGrains lays the host's ID and the inventory's grains over others.
func (n *node) withOwnGrains(grains *value.Map) *value.Map {
	for name, grain := range n.Grains.All() {
		grains.Set(name, value.Clone(grain))
	}
	grains.Set("id", n.ID())
	return grains
}

func (n *node) knownGrains() *value.Map {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.grains
}

func (n *node) setGrains(grains *value.Map) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.grains = grains
}
