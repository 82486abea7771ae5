package chaos

import (
	"flag"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/tests/scenario"
	"github.com/sshplan/sshplan/testenv"
)

var (
	firstSeed      = flag.Uint64("seed", 1, "the seed of the first scenario")
	embeddedFaults = flag.Int("embedded-faults", 40, "how many faults to inject into embedded hosts")
	systemFaults   = flag.Int("system-faults", 10, "how many faults to inject into system hosts")
	embeddedFleets = flag.Int("embedded-fleets", 1, "how many fleets of embedded hosts run side by side")
	systemFleets   = flag.Int("system-fleets", 1, "how many fleets of system hosts run side by side")
	sshCommand     = flag.String("ssh-command", "", "reach the hosts through this command, such as ssh")
	sshFaults      = flag.Int("ssh-faults", 8, "how many more faults to inject into embedded hosts that are reached through ssh")
)

func TestMain(m *testing.M) { plantest.Main(m) }

func TestEmbeddedHosts(t *testing.T) {
	t.Parallel()
	runJobs(t, *embeddedFleets, *embeddedFaults, *sshCommand, func() *testenv.Fleet { return testenv.Embedded(t, testenv.Options{Names: scenario.Names(4)}) })
}

func TestSystemHosts(t *testing.T) {
	t.Parallel()
	runJobs(t, *systemFleets, *systemFaults, *sshCommand, func() *testenv.Fleet { return testenv.System(t, testenv.Options{Names: scenario.Names(3)}) })
}

func TestThroughSSH(t *testing.T) {
	t.Parallel()
	const quickSSH = "ssh -o KexAlgorithms=ecdh-sha2-nistp256" // it spares the CPU a post-quantum key exchange
	runJobs(t, 1, *sshFaults, quickSSH, func() *testenv.Fleet { return testenv.Embedded(t, testenv.Options{Names: scenario.Names(4)}) })
}

// totals is what the fleets of one kind have done together.
type totals struct {
	mu                       sync.Mutex
	faults                   scenario.Tally
	jobs, processes, unknown int
}

// runJobs runs scenarios on fleets, side by side since they mostly wait, until that many faults have struck.
func runJobs(t *testing.T, fleets, faults int, sshCommand string, start func() *testenv.Fleet) {
	total, began := &totals{faults: scenario.Tally{}}, time.Now()
	var running sync.WaitGroup
	defer func() {
		running.Wait()
		t.Logf("%d faults struck %d jobs in %v, which took %d processes and left %d outcomes unknown\n%v",
			total.faults.Total(), total.jobs, time.Since(began).Round(time.Second), total.processes, total.unknown, total.faults)
	}()
	for i := 0; i < fleets && faults > 0; i++ {
		fleet := start()
		prepare(t, fleet)
		running.Go(func() {
			for seed, more := total.next(faults); more && !t.Failed(); seed, more = total.next(faults) {
				t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { runJob(t, fleet, seed, sshCommand, total) })
			}
		})
	}
}

func (t *totals) next(faults int) (seed uint64, more bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.faults.Total() >= faults {
		return 0, false
	}
	t.jobs++
	return *firstSeed + uint64(t.jobs) - 1, true
}

func runJob(t *testing.T, fleet *testenv.Fleet, seed uint64, sshCommand string, total *totals) {
	j := newJob(t, fleet, seed)
	j.sshCommand = sshCommand
	history := j.scenario.Operate(j)
	history.Losses, history.Edited, history.Slack = j.faults.losses, j.edited, time.Second
	findings := j.scenario.Audit(history)
	for _, violation := range findings.Violations {
		t.Error(violation)
	}
	j.checkLeftovers()
	if t.Failed() {
		t.Logf("repeat the scenario with -seed %d\n%v\nfaults: %v\n%v\n%s", seed, j.scenario.Files(j.dialect, nil), j.faults.log, history, &j.transcript)
	}
	total.mu.Lock()
	defer total.mu.Unlock()
	total.processes += len(history.Runs)
	total.unknown += findings.Unknown
	for kind, count := range j.faults.struck {
		total.faults[kind] += count
	}
}
