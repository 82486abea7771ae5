//go:build unix

package released

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"go.yaml.in/yaml/v3"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
)

func TestReleasedJobsResume(t *testing.T) {
	fleet := startFleet(t)
	for _, s := range samples {
		dirs, err := filepath.Glob(filepath.Join("testdata", "*", s.name))
		check(t, err)
		if len(dirs) == 0 {
			t.Errorf("no release has the sample %s", s.name)
		}
		for _, dir := range dirs {
			name := filepath.Base(filepath.Dir(dir)) + "/" + s.name + "/"
			for _, m := range s.moments {
				t.Run(name+string(m), func(t *testing.T) {
					r := newRig(t, fleet, s)
					r.restore(s, dir, m)
					r.verify(s, r.resume(m), s.want)
				})
			}
			for choice, want := range s.choices {
				t.Run(name+choice, func(t *testing.T) {
					r := newRig(t, fleet, s)
					r.restore(s, dir, ended)
					r.verifyRefusal(s, r.resume(ended))
					r.verify(s, r.resume(ended, choice), want)
				})
			}
		}
	}
}

func TestEveryStoredJobIsTested(t *testing.T) {
	dirs, err := filepath.Glob(filepath.Join("testdata", "*", "*"))
	check(t, err)
	for _, dir := range dirs {
		if !slices.ContainsFunc(samples, func(s sample) bool { return s.name == filepath.Base(dir) }) {
			t.Errorf("no sample describes %s", dir)
		}
	}
}

// restore puts back the project, the hosts and the journal. Only local paths, boots and times are replaced.
func (r rig) restore(s sample, dir string, m moment) {
	check(r.t, os.CopyFS(r.Root, os.DirFS(filepath.Join(dir, "project"))))
	check(r.t, os.CopyFS(filepath.Join(r.StateDir, "jobs"), os.DirFS(filepath.Join(dir, "jobs"))))
	replacements := r.localPaths()
	hostsDir := filepath.Join(dir, "killed")
	if m == ended {
		hostsDir = filepath.Join(dir, "ended")
	}
	var snapshots []snapshot
	for _, h := range r.hosts {
		var stored snapshot
		check(r.t, yaml.Unmarshal([]byte(readFile(r.t, filepath.Join(hostsDir, h.Name+".yaml"))), &stored))
		// The fresh host's boot stands for the snapshot's. An earlier boot keeps its name, and so stays another.
		boot := h.sh(readBoot)
		replacements[stored.Boot] = boot
		for i, f := range stored.Files {
			stored.Files[i].Text = strings.ReplaceAll(f.Text, stored.Boot, boot)
		}
		stored.Boot = boot
		h.restore(stored)
		snapshots = append(snapshots, stored)
	}
	r.localizeJournal(replacements)
	switch {
	case m == running && s.detached != "":
		r.hosts[0].sh(s.detached)
	case m == running:
		r.hosts[0].revive(snapshots[0])
	}
}

var timeToTheSecond = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)

// localizeJournal also moves the times, so that the job stopped just now. They keep their length.
func (r rig) localizeJournal(replacements map[string]string) {
	parse := func(text string) time.Time {
		at, err := time.Parse(time.RFC3339, text+"Z")
		check(r.t, err)
		return at
	}
	last := ""
	for _, path := range r.journalFiles() {
		last = slices.Max(append(timeToTheSecond.FindAllString(readFile(r.t, path), -1), last))
	}
	age := time.Since(parse(last)) - time.Second
	for _, path := range r.journalFiles() {
		text := timeToTheSecond.ReplaceAllStringFunc(readFile(r.t, path), func(at string) string {
			return parse(at).Add(age).Format("2006-01-02T15:04:05")
		})
		for stored, local := range replacements {
			text = strings.ReplaceAll(text, stored, local)
		}
		writeFile(r.t, path, text)
	}
}

func (r rig) resume(m moment, flags ...string) plantest.Result {
	openGates := func() {
		for _, h := range r.hosts {
			h.sh(openGate)
		}
	}
	args := append([]string{"resume", "--out", "json"}, flags...)
	if m != running {
		openGates()
		return r.Plan(args...)
	}
	run := r.Start(args...)
	result := make(chan plantest.Result, 1)
	go func() { result <- run.Wait() }()
	expect.Eventually(r.t, "plan's shell on the host", func() bool {
		_, err := r.hosts[0].Sh("pgrep -f 'sh -s plan-'")
		return err == nil || len(result) > 0
	})
	// If plan takes longer than this to ask for the command, it finds it ended, which must work too.
	select {
	case early := <-result:
		r.t.Fatalf("plan did not wait for the host: %v", early)
	case <-time.After(500 * time.Millisecond):
	}
	openGates()
	return <-result
}

func (r rig) verify(s sample, printed plantest.Result, want outcome) {
	if printed.Status != want.status {
		r.t.Errorf("want status %d, got %v", want.status, printed)
	}
	for i, h := range r.hosts {
		r.same("the trace of "+h.Name, h.sh(readTrace), want.traces[i])
		r.same("plan's files on "+h.Name, h.sh(listPlanFiles), "")
	}
	r.same("the output of "+want.inspect, r.hosts[0].sh(want.inspect), want.found)
	r.same("the results", r.summary(s, printed), want.results)

	jid := filepath.Base(filepath.Dir(r.journalFiles()[0]))
	stored := r.Plan("jobs", jid, "--out", "json")
	r.same("the results of plan jobs", stored.Stdout, printed.Stdout)
	r.same("the status of plan jobs", fmt.Sprint(stored.Status), fmt.Sprint(want.status))
}

// verifyRefusal wants plan to have run nothing, named the first host alone, and offered each choice.
func (r rig) verifyRefusal(s sample, printed plantest.Result) {
	if printed.Status != 1 || strings.Contains(printed.Stderr, r.hosts[1].Name) {
		r.t.Errorf("want a refusal that does not name %s, got %v", r.hosts[1].Name, printed)
	}
	for _, phrase := range append(slices.Sorted(maps.Keys(s.choices)), r.hosts[0].Name) {
		if !strings.Contains(printed.Stderr, phrase) {
			r.t.Errorf("%q is missing from:\n%s", phrase, printed.Stderr)
		}
	}
	for i, h := range r.hosts {
		r.same("the trace of "+h.Name+" after the refusal", h.sh(readTrace), s.want.traces[i])
	}
}

func (r rig) same(what, got, want string) {
	r.t.Helper()
	if diff := udiff.Unified("want", "got", strings.TrimSpace(want)+"\n", strings.TrimSpace(got)+"\n"); diff != "" {
		r.t.Errorf("%s:\n%s", what, diff)
	}
}

// summary has a line for each step, and for each state or function on each host, in the order in which they ran.
func (r rig) summary(s sample, printed plantest.Result) string {
	var text strings.Builder
	if s.command[0] == "run" {
		summarizeStates(&text, "", r.Steps(printed))
	} else {
		summarizeReturns(&text, "", r.Returns(printed))
	}
	return text.String()
}

func summarizeReturns(text *strings.Builder, prefix string, returns plantest.Returns) {
	for _, host := range returns.Hosts() {
		if states := returns.States(host); states != nil {
			summarizeStates(text, prefix+host+"/", states)
		} else {
			fmt.Fprintf(text, "%s%s: %s\n", prefix, host, value.Repr(returns[host]))
		}
	}
}

// A command's process ID differs from run to run, and its usual values say nothing.
var commandNoise = regexp.MustCompile(`'pid': \d+, |, 'stdout': ''|, 'stderr': ''`)

func summarizeStates(text *strings.Builder, prefix string, states plantest.States) {
	runNumber := func(id string) int {
		number, _ := states[id].All.Get("__run_num__")
		return number.(int)
	}
	for _, id := range slices.SortedFunc(maps.Keys(states), func(a, b string) int { return cmp.Compare(runNumber(a), runNumber(b)) }) {
		state := states[id]
		fmt.Fprintf(text, "%s%s: %s", prefix, id, value.Repr(state.Result))
		returns := state.Returns()
		if nested, found := value.Traverse(state.Changes, "return:data", ":"); found {
			returns = plantest.Returns{}
			for name, steps := range nested.(*value.Map).All() {
				returns[value.Str(name)] = steps
			}
		}
		if len(returns) == 0 && state.Changed() {
			text.WriteString(" " + commandNoise.ReplaceAllString(value.Repr(state.Changes), ""))
		}
		text.WriteString("\n")
		summarizeReturns(text, prefix+id+"/", returns)
	}
}
