package sim

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/sshplan/sshplan/internal/tests/scenario"
)

// kind is what a fault does.
type kind string

const (
	kill            kind = "kill -9"
	interrupt       kind = "first interrupt"
	secondInterrupt kind = "second interrupt"
	powerCut        kind = "power cut of the controller"
	diskFull        kind = "full disk"
	cut             kind = "cut"
	shortFreeze     kind = "freeze short of the timeout"
	longFreeze      kind = "freeze past the timeout"
	crash           kind = scenario.Crash
	killedWrapper   kind = "killed wrapper"
	deletedFolders  kind = "deleted job folders"
	changedLogin    kind = "changed login"
	editedFile      kind = "edited file"
	deletedFile     kind = "deleted file"
	rivalLease      kind = "another job's lease"
	unlockedByHand  kind = "a lock freed by hand"
	earlyResume     kind = "resume while a host is busy or away"
)

// phase says what a process is at, when a fault can strike.
type phase string

const (
	beforeRequest phase = "before a request arrives"
	afterRequest  phase = "after a request ran"
	midJob        phase = "in mid-job"
	diskWrite     phase = "in a write"
	diskChange    phase = "before a sync, creation or removal"
	beforeResume  phase = "before the process"
)

var atRequest = []kind{kill, interrupt, secondInterrupt, powerCut, cut, shortFreeze, longFreeze, crash, killedWrapper, deletedFolders, rivalLease}

// kindsAt lists the faults that can strike in each phase.
var kindsAt = map[phase][]kind{
	beforeRequest: atRequest, afterRequest: atRequest, midJob: atRequest,
	diskWrite:    {kill, powerCut, diskFull, interrupt, secondInterrupt},
	diskChange:   {kill, powerCut, diskFull},
	beforeResume: {powerCut, crash, deletedFolders, changedLogin, editedFile, deletedFile, rivalLease, earlyResume},
}

// point is a moment at which a fault can strike. Points are counted for each
// host, and for the disk, so the order of goroutines does not renumber them.
type point struct {
	Process int
	Host    string `json:",omitempty"`
	Phase   phase
	Number  int
}

type fault struct {
	point
	Kind kind
	// Byte is how much of a write is done. Detail picks the rest: how long the fault lasts, or which file it hits.
	Byte   int    `json:",omitempty"`
	Detail uint64 `json:",omitempty"`
}

func (f fault) String() string {
	return fmt.Sprintf("%s, %s %d %s of process %d (byte %d)", f.Kind, f.Phase, f.Number, f.Host, f.Process, f.Byte)
}

// lasts picks one of some lengths of time.
func (f fault) lasts(among ...time.Duration) time.Duration { return among[f.Detail%uint64(len(among))] }

// schedule returns the fault of a point, if it has one. size is that of a write.
type schedule func(at point, size int) (fault, bool)

func listed(faults ...fault) schedule {
	return func(at point, size int) (fault, bool) {
		i := slices.IndexFunc(faults, func(f fault) bool { return f.point == at })
		if i < 0 {
			return fault{}, false
		}
		f := faults[i]
		f.Byte = min(f.Byte, size)
		return f, true
	}
}

// random gives each seed its own mix: a few kinds of fault, at its own rate, in its first few processes.
// A run with all kinds at once would nearly always be killed before the rarer ones could meet.
func random(seed uint64) schedule {
	r := rand.New(rand.NewPCG(seed, 1))
	enabled := map[kind]bool{}
	for _, k := range slices.Concat(atRequest, kindsAt[diskChange], kindsAt[beforeResume]) {
		enabled[k] = enabled[k] || r.IntN(100) < 40
	}
	processes, percent := 2+r.IntN(8), []float64{2, 5, 10, 20}[r.IntN(4)]
	weights := map[phase]float64{beforeRequest: 1, afterRequest: 1, midJob: 2, diskWrite: 0.2, diskChange: 0.3, beforeResume: 4}
	// Faults that end a process would crowd out the others, and some seldom meet their target.
	kindWeights := map[kind]float64{powerCut: 0.5, rivalLease: 0.5, cut: 4, shortFreeze: 3, longFreeze: 2, killedWrapper: 4, deletedFolders: 2}
	return func(at point, size int) (fault, bool) {
		r := randomAt(seed, at)
		k := kindsAt[at.Phase][r.IntN(len(kindsAt[at.Phase]))]
		if at.Process >= processes || !enabled[k] || 100*r.Float64() > percent*weights[at.Phase]*cmp.Or(kindWeights[k], 1) {
			return fault{}, false
		}
		return fault{point: at, Kind: k, Byte: r.IntN(size + 1), Detail: r.Uint64N(1000)}, true
	}
}

// randomAt depends on nothing but its arguments, so not on the order in which goroutines ask.
func randomAt(seed uint64, at point) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(at.Host + string(at.Phase)))
	return rand.New(rand.NewPCG(seed^hash.Sum64(), uint64(at.Process)<<32|uint64(at.Number)))
}

// strike applies a fault, and reports whether it met anything to act on. The world is locked.
func (w *world) strike(p *process, f fault) bool {
	h, now := w.hosts[f.Host], time.Now()
	switch f.Kind {
	case kill:
		p.kill()
	case powerCut:
		p.kill()
		p.disk.losePower(rand.New(rand.NewPCG(f.Detail, 2)))
	case interrupt:
		return p.interrupt()
	case secondInterrupt:
		p.interrupt()
		return p.leave()
	case diskFull:
		if !p.diskFullAt.IsZero() {
			return false
		}
		p.diskFullAt = now
	case cut:
		h.cuts++
	case shortFreeze:
		h.stalledUntil = now.Add(f.lasts(time.Second, keepalive-time.Second))
		if f.Detail%3 == 0 { // the keepalive ends the link, and patience outlasts the rest
			h.goAway(keepalive + time.Second)
		}
	case longFreeze:
		h.goAway(f.lasts(patience+time.Second, 2*patience+time.Second, 20*time.Minute))
	case crash:
		h.crash(f.lasts(bootTime, bootTime, patience+bootTime, 20*time.Minute))
		w.lose(h, f.Kind, h.upAt)
	case killedWrapper:
		return h.killWrappers() && w.lose(h, f.Kind, now)
	case deletedFolders:
		return h.deleteJobs() && w.lose(h, f.Kind, now)
	case changedLogin:
		h.changeLogin()
		w.lose(h, f.Kind, now)
	case rivalLease:
		return h.lendLease(p, f.lasts(2*time.Second, 10*time.Second, 3*patience))
	case unlockedByHand:
		defer clear(h.locks)
		return len(h.locks) > 0
	case editedFile, deletedFile:
		return w.project.change(f.Kind, f.Detail)
	case earlyResume:
		return w.quietAt().After(now)
	}
	return true
}
