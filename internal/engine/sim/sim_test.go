package sim

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/scenario"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first scenario")
	faults    = flag.Int("faults", 100, "how many random faults must strike")
	full      = flag.Bool("full", false, "sweep every request and every byte, and not only a sample")
)

// schedulesPerScenario is how many jobs with faults share one run without.
const schedulesPerScenario = 6

// TestRandomFaults takes seed after seed, on every core, until enough faults have struck.
func TestRandomFaults(t *testing.T) {
	t.Parallel()
	count := newCount()
	var taken atomic.Uint64
	work := func(t *testing.T) {
		r := newRunner(t)
		for n := taken.Add(1); n == 1 || count.wants(*faults); n = taken.Add(1) {
			seed := *firstSeed + n - 1
			s := scenario.Generate(seed, hostCount)
			for i := range uint64(schedulesPerScenario) {
				variant := seed*schedulesPerScenario + i
				v := r.judge(s, variant, random(variant))
				count.add(v)
				r.check(v, fmt.Sprintf("seed %d; repeat it with: go test ./internal/engine/sim -run TestRandomFaults -seed %[1]d -faults 0", seed))
			}
		}
	}
	var workers sync.WaitGroup
	for i := range runtime.GOMAXPROCS(0) {
		workers.Go(func() { t.Run(fmt.Sprint("worker", i), work) })
	}
	workers.Wait()
	t.Logf("from seed %d: %v", *firstSeed, count)
}

// TestRegressions repeats the shrunk trials of violations that were found.
func TestRegressions(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/*.json")
	if len(files) == 0 {
		t.Fatal("there are no stored trials", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			var stored trial
			if err := json.Unmarshal(text, &stored); err != nil {
				t.Fatal(err)
			}
			if v := newRunner(t).repeat(stored); len(v.violations) > 0 {
				t.Error(v)
			}
		})
	}
}

// check fails the test with the smallest trial that shows a violation.
func (r *runner) check(v verdict, origin string) {
	r.t.Helper()
	if len(v.violations) > 0 {
		small := r.shrink(v, shrinkBudget)
		r.t.Fatalf("%s\n%v\nShrunk from %d faults to %d:\n%v\nTo keep it, save this in testdata as a .json file:\n%s",
			origin, v.violations[0], len(v.Faults), len(small.Faults), small, small.JSON())
	}
}

// count adds up what a test did.
type count struct {
	mu                               sync.Mutex
	violated                         bool
	faults                           scenario.Tally
	jobs, processes, unknown, groups int
}

func newCount() *count { return &count{faults: scenario.Tally{}} }

func (c *count) wants(faults int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.violated && c.faults.Total() < faults
}

func (c *count) add(v verdict) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.violated = c.violated || len(v.violations) > 0
	c.jobs++
	c.groups += v.groups
	c.processes += len(v.history.Runs)
	c.unknown += v.findings.Unknown
	for _, f := range v.Faults {
		c.faults[string(f.Kind)]++
	}
}

func (c *count) String() string {
	return fmt.Sprintf("%d faults struck %d jobs, which took %d processes, sent %d groups and left %d outcomes unknown\n%v", c.faults.Total(), c.jobs, c.processes, c.groups, c.unknown, c.faults)
}
