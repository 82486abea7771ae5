package chaos

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/tests/scenario"
	"github.com/sshplan/sshplan/testenv"
)

// These are short, so that a freeze can outlast them.
const (
	loginTimeout = 4 * time.Second
	patience     = 4 * time.Second
)

// job is one scenario on a fleet. It is the operator's scenario.Fleet.
type job struct {
	*plantest.Project
	t        *testing.T
	scenario *scenario.Scenario
	dialect  scenario.Dialect
	random   *rand.Rand
	faults   *injector
	// sshCommand is passed to the first process only: a resume must remember it.
	sshCommand string

	editions scenario.Editions
	edited   time.Time
	// seen counts the journal's events of earlier processes.
	seen int
	// untidy holds the hosts that a process was cut off from while it had files there.
	untidy     map[string]bool
	transcript strings.Builder
}

func newJob(t *testing.T, fleet *testenv.Fleet, seed uint64) *job {
	j := &job{
		Project: plantest.New(t, fleet), t: t, scenario: scenario.Generate(seed, len(fleet.Hosts)-1),
		random: rand.New(rand.NewPCG(seed, 1)), editions: scenario.Editions{}, untidy: map[string]bool{},
	}
	j.faults = newInjector(fleet, j.random)
	if j.random.IntN(2) == 0 {
		j.AsSudo()
	}
	j.Roster = j.Write("roster", strings.ReplaceAll(read(t, j.Roster), "  user:", fmt.Sprintf("  timeout: %d\n  user:", loginTimeout/time.Second)))
	j.Write("large", strings.Repeat("x", 400_000)) // it is uploaded on its own
	j.dialect = scenario.Dialect{Prefix: "sh " + workDir + "/", Pause: 0.05, File: fileState, Service: serviceState}
	j.writeFiles()
	j.resetHosts()
	return j
}

func fileState(m scenario.Mark) (string, []string) {
	content := "contents: small"
	if strings.HasSuffix(m.Name, "_2") {
		content = "source: 'salt://large'"
	}
	return "file.managed", []string{fmt.Sprintf("name: '%s/%s.file'", workDir, m.Name), content}
}

// serviceState is a watch action that notes its runs, which a real service would not.
func serviceState(m scenario.Mark, _ bool) (string, []string) {
	return "cmd.wait", []string{"name: " + strconv.Quote("sh "+workDir+"/"+m.String())}
}

func (j *job) writeFiles() {
	for name, text := range j.scenario.Files(j.dialect, j.editions) {
		j.Write(name, text)
	}
}

func (j *job) Run(order scenario.Order) *scenario.Run {
	j.awaitHosts()
	if !order.Resume {
		j.StateDir, j.seen = j.t.TempDir(), 0
	} else if j.faults.left > 0 && j.random.IntN(10) == 0 {
		j.editFile()
	}
	run, args := &scenario.Run{Order: order, Started: time.Now()}, j.arguments(order)
	process := j.Spawn(args...)
	run.Disturbed = j.faults.injectInto(process)
	printed := process.Wait()
	fmt.Fprintf(&j.transcript, "--- plan %s: status %d\n%s", strings.Join(args, " "), printed.Status, printed.Stderr)
	says := func(text string) bool { return strings.Contains(printed.Stderr, text) }
	if printed.Status == plantest.StatusLeaked || says("DATA RACE") || says("panic:") {
		j.t.Error("the controller crashed, raced or left a goroutine")
	}
	run.Succeeded = printed.Status == 0
	j.readJournal(run)
	switch {
	case run.Report == nil || says("run its command again"):
		run.Refusal = scenario.NothingToResume
	case says("has since acted on hosts that had succeeded"):
		run.Refusal = scenario.Handled
	}
	return run
}

func (j *job) editFile() {
	names := j.scenario.FileNames(j.dialect)
	if len(names) == 0 {
		return
	}
	name := names[j.random.IntN(len(names))]
	j.editions[name]++
	j.writeFiles()
	j.faults.count("edited file", name)
	if j.edited.IsZero() {
		j.edited = time.Now()
	}
}

func (j *job) arguments(order scenario.Order) []string {
	in := j.scenario.Invocation(j.dialect)
	args := slices.Concat([]string{in.Command, in.Target, in.Subject}, in.Words, []string{"--timeout=" + patience.String()})
	flags := map[string]bool{
		"--batch=" + in.Batch: in.Batch != "", "--max-fail=" + in.MaxFail: in.MaxFail != "", fmt.Sprint("--batch-wait=", in.BatchWait): in.BatchWait > 0,
		"--ssh-command=" + j.sshCommand: j.sshCommand != "",
	}
	if order.Resume {
		args, flags = []string{"resume"}, map[string]bool{
			"--accept-changes": !j.edited.IsZero(), "--rerun-unknown": order.RerunUnknown, "--rerun-step": order.RerunStep, "--keep-succeeded": order.KeepSucceeded,
		}
	}
	for flag, isSet := range flags {
		if isSet {
			args = append(args, flag)
		}
	}
	return slices.DeleteFunc(args, func(arg string) bool { return arg == "" })
}

var lockStays = regexp.MustCompile(`^the lock (?:stays|may stay) on (.*), which`)

// readJournal leaves the report nil if the process was killed before it had a journal.
func (j *job) readJournal(run *scenario.Run) {
	store := journal.Store{Dir: j.StateDir}
	jid, err := store.Resolve("")
	if err != nil {
		return
	}
	var events []result.Event
	run.Report = &result.Report{}
	for entry, err := range store.Entries(jid) {
		if err != nil {
			j.t.Fatal(err)
		}
		run.Report.Add(entry.Event)
		events = append(events, entry.Event)
		// A host that is out of reach at the end of its work cannot be cleaned up.
		if (entry.Return != nil && entry.Return.Status == result.Unreachable) || strings.Contains(entry.Text, "files are left") {
			j.untidy[entry.Host] = true
		}
		if named := lockStays.FindStringSubmatch(entry.Text); named != nil && entry.Kind == result.Warned {
			for host := range strings.SplitSeq(named[1], ", ") {
				j.untidy[host] = true
			}
		}
	}
	run.Events, j.seen = events[j.seen:], len(events)
}
