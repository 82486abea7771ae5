package chaos

import (
	"cmp"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

// injector aims faults at the hosts that are being worked on. It counts a fault only if it struck an open link or a live process.
type injector struct {
	t      *testing.T
	fleet  *testenv.Fleet
	batch  int
	random *rand.Rand
	left   int

	victims  []*victim
	underway sync.WaitGroup
	struck   tally
	history  []string
}

type victim struct {
	*testenv.Host
	crashes int
	bytes   int64
	active  time.Time
	// cutAt is the count of bytes at which the link will be cut, or 0.
	cutAt int64
	// busy is held while a fault lasts.
	busy sync.Mutex
}

func newInjector(t *testing.T, fleet *testenv.Fleet, batch int, random *rand.Rand) *injector {
	in := &injector{t: t, fleet: fleet, batch: batch, random: random, left: 6 + random.IntN(12), struck: tally{}}
	for _, host := range fleet.Hosts {
		in.victims = append(in.victims, &victim{Host: host, bytes: carried(host)})
	}
	return in
}

func carried(host *testenv.Host) int64 {
	traffic := host.Traffic()
	return traffic.Sent + traffic.Received
}

func (in *injector) crashes(host string) int {
	return in.victims[slices.IndexFunc(in.victims, func(v *victim) bool { return v.Name == host })].crashes
}

// harass injects faults until the process ends, and reports whether any struck.
func (in *injector) harass(process *plantest.Process) bool {
	before := in.struck.total()
	for running := true; running; {
		select {
		case <-process.Done():
			running = false
		case <-time.After(in.upTo(400 * time.Millisecond)):
		}
		if target := in.observe(); running && target != nil && in.left > 0 {
			in.strike(target, process)
		}
	}
	for _, v := range in.victims {
		v.CutAfter(-1)
		v.cutAt = 0
	}
	in.underway.Wait()
	return in.struck.total() > before
}

func (in *injector) upTo(d time.Duration) time.Duration {
	return time.Duration(in.random.Int64N(int64(d)))
}

// observe counts the cuts that have gone off, and picks one of the hosts that spoke last.
func (in *injector) observe() *victim {
	for _, v := range in.victims {
		if bytes := carried(v.Host); bytes != v.bytes {
			v.bytes, v.active = bytes, time.Now()
		}
		if v.cutAt > 0 && v.bytes >= v.cutAt {
			v.cutAt = 0
			in.count("cuts at a random byte", v)
		}
	}
	slices.SortStableFunc(in.victims, func(a, b *victim) int { return cmp.Compare(b.active.UnixNano(), a.active.UnixNano()) })
	if v := in.victims[in.random.IntN(in.batch)]; !v.active.IsZero() && v.Traffic().Open > 0 {
		return v
	}
	return nil
}

func (in *injector) count(kind string, v *victim) {
	in.left--
	in.struck[kind]++
	in.history = append(in.history, time.Now().Format("04:05.000 ")+kind+" "+v.Name)
}

func (in *injector) strike(v *victim, process *plantest.Process) {
	switch roll := in.random.IntN(100); {
	case roll < 40:
		bytes := 1 + in.random.IntN(1<<(6+in.random.IntN(10)))
		v.cutAt = carried(v.Host) + int64(bytes)
		v.CutAfter(bytes)
	case roll < 50:
		v.Cut()
		in.count("cuts", v)
	case roll < 62:
		length := in.upTo(time.Second)
		if roll < 53 {
			length += loginTimeout + time.Second
		}
		in.lasting("freezes", v, func() {
			v.Freeze()
			time.Sleep(length)
			v.Thaw()
		})
	case roll < 72:
		if in.lasting("crashes", v, v.Crash) {
			v.crashes++
		}
	case roll < 87:
		if process.Kill() == nil {
			in.count("controller kills", v)
			<-process.Done()
		}
	case roll < 90:
		if process.Signal(os.Interrupt) == nil {
			in.count("interrupts", v)
		}
	case in.fleet.Kind == testenv.SystemHosts:
		// The signal ends the sessions too, which a restart spares.
		if _, err := v.Sh("pkill -x sshd; systemctl restart --no-block ssh"); err == nil {
			in.count("sshd restarts", v)
		}
	}
}

// lasting runs a fault in the background, unless the host has one already.
func (in *injector) lasting(kind string, v *victim, fault func()) bool {
	if !v.busy.TryLock() {
		return false
	}
	in.count(kind, v)
	in.underway.Go(func() {
		defer v.busy.Unlock()
		fault()
	})
	return true
}
