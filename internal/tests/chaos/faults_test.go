package chaos

import (
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/tests/scenario"
	"github.com/sshplan/sshplan/testenv"
)

// secondSignalAfter keeps two interrupts from counting as one.
const secondSignalAfter = 400 * time.Millisecond

// injector aims faults at the hosts that are being worked on. It counts a fault only if it struck an open link or a live process.
type injector struct {
	fleet  *testenv.Fleet
	random *rand.Rand
	left   int

	targets  []*target
	underway sync.WaitGroup
	struck   scenario.Tally
	log      []string

	mu     sync.Mutex
	losses []scenario.Loss
}

type target struct {
	*testenv.Host
	bytes  int64
	active time.Time
	// cutAt is the count of bytes at which the link will be cut, or 0.
	cutAt int64
	// busy is held while a fault lasts.
	busy sync.Mutex
}

func newInjector(fleet *testenv.Fleet, random *rand.Rand) *injector {
	in := &injector{fleet: fleet, random: random, left: 10 + random.IntN(25), struck: scenario.Tally{}}
	for _, host := range fleet.Hosts {
		in.targets = append(in.targets, &target{Host: host, bytes: carried(host)})
	}
	return in
}

func carried(host *testenv.Host) int64 {
	traffic := host.Traffic()
	return traffic.Sent + traffic.Received
}

// injectInto injects faults until the process ends, and reports whether any struck.
func (in *injector) injectInto(process *plantest.Process) bool {
	before := in.struck.Total()
	for running := true; running; {
		select {
		case <-process.Done():
			running = false
		case <-time.After(in.upTo(250 * time.Millisecond)):
		}
		if host := in.pick(); running && host != nil && in.left > 0 {
			in.strike(host, process)
		}
	}
	for _, host := range in.targets {
		host.CutAfter(-1)
		host.cutAt = 0
	}
	in.underway.Wait()
	return in.struck.Total() > before
}

func (in *injector) upTo(d time.Duration) time.Duration {
	return time.Duration(in.random.Int64N(int64(d)))
}

// pick counts the cuts that have gone off, and picks one of the two hosts that spoke last, if it is connected.
func (in *injector) pick() *target {
	for _, host := range in.targets {
		if bytes := carried(host.Host); bytes != host.bytes {
			host.bytes, host.active = bytes, time.Now()
		}
		if host.cutAt > 0 && host.bytes >= host.cutAt {
			host.cutAt = 0
			in.count("cut at a random byte", host.Name)
		}
	}
	slices.SortStableFunc(in.targets, func(a, b *target) int { return b.active.Compare(a.active) })
	if host := in.targets[in.random.IntN(2)]; time.Since(host.active) < time.Second && host.Traffic().Open > 0 {
		return host
	}
	return nil
}

func (in *injector) count(kind, subject string) {
	in.left--
	in.struck[kind]++
	in.log = append(in.log, time.Now().Format("04:05.000 ")+kind+" "+subject+";")
}

func (in *injector) strike(host *target, process *plantest.Process) {
	switch roll := in.random.IntN(100); {
	case roll < 35:
		bytes := 1 + in.random.IntN(1<<(6+in.random.IntN(10)))
		host.cutAt = carried(host.Host) + int64(bytes)
		host.CutAfter(bytes)
	case roll < 50:
		host.Cut()
		in.count("cut", host.Name)
	case roll < 60:
		in.freeze("freeze short of the timeout", host, in.upTo(time.Second))
	case roll < 61:
		in.freeze("freeze past the timeout", host, 2*loginTimeout+patience)
	case roll < 67:
		in.lasting(scenario.Crash, host, func() { in.lose(scenario.Crash, host, func() bool { host.Crash(); return true }) })
	case roll < 70:
		in.runOn("deleted job folders", host, deleteJobs)
	case roll < 86:
		if process.Kill() == nil {
			in.count("kill -9", "")
			<-process.Done()
		}
	case roll < 91:
		in.interrupt(process, roll < 89)
	case in.fleet.Kind != testenv.SystemHosts: // only these have processes of their own
	case roll < 95:
		in.runOn("killed wrapper", host, `pkill -KILL --oldest --echo -f '^[^ ]*sh [^ ]*/[.]plan-job'`)
	default:
		// The signal ends the sessions too, which a restart spares.
		if _, err := host.Sh("pkill -x sshd; systemctl restart --no-block ssh"); err == nil {
			in.count("sshd restart", host.Name)
		}
	}
}

func (in *injector) interrupt(process *plantest.Process, twice bool) {
	if process.Signal(os.Interrupt) != nil {
		return
	}
	in.count("interrupt", "")
	if twice {
		time.Sleep(secondSignalAfter)
		if process.Signal(os.Interrupt) == nil {
			in.count("interrupt", "")
		}
	}
}

func (in *injector) freeze(kind string, host *target, length time.Duration) {
	in.lasting(kind, host, func() {
		host.Freeze()
		time.Sleep(length)
		host.Thaw()
	})
}

// runOn runs a script that prints something if it met its target.
func (in *injector) runOn(kind string, host *target, script string) {
	if in.lose(kind, host, func() bool { printed, _ := host.Sh(script); return printed != "" }) {
		in.count(kind, host.Name)
	}
}

// lose runs a fault that may leave an outcome unknown, and notes when it struck.
func (in *injector) lose(kind string, host *target, fault func() (struck bool)) bool {
	from := time.Now()
	if !fault() {
		return false
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.losses = append(in.losses, scenario.Loss{Host: host.Name, Cause: kind, From: from, To: time.Now()})
	return true
}

// lasting runs a fault in the background, unless the host has one already.
func (in *injector) lasting(kind string, host *target, fault func()) {
	if !host.busy.TryLock() {
		return
	}
	in.count(kind, host.Name)
	in.underway.Go(func() {
		defer host.busy.Unlock()
		fault()
	})
}
