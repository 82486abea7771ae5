package record_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/tests/enginetest"
	"github.com/sshplan/sshplan/modules"
)

var (
	equal = enginetest.Equal
	probe = modules.Probe{Name: "thing.state", Script: "cat thing"}
	key   = record.CallKey{State: "cmd_|-a_|-a_|-run", Mode: "apply"}
)

// next returns the tape of web1 as the next process has it.
func next(t *testing.T, file *enginetest.File) *record.Tape {
	j := file.Open(t)
	j.SaveRequest(project.Request{})
	return j.Rollout().Try("web1").Tape
}

func runAction(t *testing.T, s *record.Scope) *record.Action {
	t.Helper()
	a, err := s.Action("run", false)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func isDeparture(err error) bool {
	_, is := errors.AsType[*record.DepartureError](err)
	return is
}

// halfDone returns a record in which a call has looked, and has sent the action "run".
func halfDone(t *testing.T) *enginetest.File {
	file := &enginetest.File{}
	tape := next(t, file)
	s := tape.Function()
	s.NoteAnswer(probe, modules.Output{Stdout: "old\xff"})
	s.Marked("fresh", true)
	runAction(t, s).NoteSending(record.Sending{At: time.Now(), Boot: "boot"})
	equal(t, "the commit", tape.Commit(), nil)
	equal(t, "lines that are safe", file.Synced, len(file.Lines))
	return file
}

func TestAReplayComesToTheSameAction(t *testing.T) {
	s := next(t, halfDone(t)).Function()
	answer, found := s.Answer(modules.Probe{Name: probe.Name, Script: "cat thing # edited"})
	equal(t, "the answer", []any{found, answer.Stdout}, []any{true, "old\xff"})
	equal(t, "the mark", s.Marked("fresh", false), true)
	equal(t, "the action's boot", runAction(t, s).Sent.Boot, "boot")
	_, found = s.Answer(probe)
	equal(t, "a second answer", found, false)
	equal(t, "the rest", []error{s.MayAsk(probe), s.Finish()}, "[<nil> <nil>]")
}

func TestADepartureIsAnError(t *testing.T) {
	for name, depart := range map[string]func(*record.Scope) error{
		"another action":  func(s *record.Scope) error { _, err := s.Action("renamed", false); return err },
		"a reboot":        func(s *record.Scope) error { _, err := s.Reboot(); return err },
		"another probe":   func(s *record.Scope) error { return s.MayAsk(modules.Probe{Name: "other"}) },
		"no action":       (*record.Scope).Finish,
		"another version": func(s *record.Scope) error { return s.CheckVersion("thing.present", 1) },
	} {
		if err := depart(next(t, halfDone(t)).Function()); !isDeparture(err) {
			t.Errorf("%s gives %v", name, err)
		}
	}

	file := &enginetest.File{}
	tape := next(t, file)
	tape.Steps().Call(key).NoteResult(record.Result{})
	tape.Save()
	run := next(t, file).Steps()
	equal(t, "the same states", run.CheckCalls(slices.Values([]record.CallKey{key})), nil)
	equal(t, "other states", isDeparture(run.CheckCalls(slices.Values([]record.CallKey{{State: "other", Mode: "apply"}}))), true)
}

func TestAReplayNeedNotRepeatOptionalActions(t *testing.T) {
	file := &enginetest.File{}
	tape := next(t, file)
	poll, _ := tape.Function().Action("request", true)
	poll.NoteOutput(modules.Output{Status: 127})
	tape.Save()
	equal(t, "ending without it", next(t, file).Function().Finish(), nil)
	_, err := next(t, halfDone(t)).Function().Action("request", true)
	equal(t, "one more", err, nil)
}

func TestATryThatWasTakenUpAfterAllHasNotDeparted(t *testing.T) {
	file := halfDone(t)
	file.Open(t).Rollout().Try("web1").SaveEnding(record.EndedDeparted)
	try := file.Open(t).Rollout().Try("web1")
	equal(t, "at first", try.Ending, record.EndedDeparted)
	runAction(t, try.Tape.Function()).NoteOutput(modules.Output{})
	try.Tape.Save()
	equal(t, "then", file.Open(t).Rollout().Try("web1").Ending, record.NotEnded)
}

func TestAJobsFilesMayGoOnlyOnceItsOutcomeIsOnRecord(t *testing.T) {
	file := &enginetest.File{}
	tape := next(t, file)
	for i, end := range []func(*record.Call, *record.Action){
		func(_ *record.Call, a *record.Action) { a.NoteOutput(modules.Output{}) },
		func(_ *record.Call, a *record.Action) { a.NoteUnknown("it crashed") },
		func(c *record.Call, a *record.Action) { a.NoteOutput(modules.Output{}); c.NoteResult(record.Result{}) },
	} {
		c := tape.Steps().Call(record.CallKey{State: strconv.Itoa(i)})
		a := runAction(t, c.Attempt().Scope)
		a.NoteSending(record.Sending{At: time.Now()})
		tape.Save()
		end(c, a)
	}
	tape.Save()
	var counts []int
	for cut := range file.Lines {
		counts = append(counts, len(next(t, &enginetest.File{Lines: slices.Clone(file.Lines[:cut+1])}).Collectable()))
	}
	equal(t, "jobs that may go, after each line", counts, "[0 0 1 1 2 2 3]")
}

func TestNothingIsWrittenAfterAFailure(t *testing.T) {
	file := &enginetest.File{Full: true}
	j := file.Open(t)
	var told []error
	j.OnFailure(func(err error) { told = append(told, err) })
	j.SaveRequest(project.Request{})
	file.Full = false
	j.SaveSource(sls.Read{Path: "a"})
	equal(t, "the commit", errors.Is(j.Plan().Commit(), enginetest.ErrFull), true)
	equal(t, "lines and failures", []int{len(file.Lines), len(told)}, "[0 1]")
}

func TestALaterVersionAndADamagedEntryAreRefused(t *testing.T) {
	later := func(yield func([]byte, error) bool) {
		yield([]byte(`{"tape":"job","key":"request","data":{"version":99}}`), nil)
	}
	if _, err := record.Load("jid", nil, later); err == nil || !strings.Contains(err.Error(), "later release") {
		t.Errorf("a later version gives %v", err)
	}
	j := (&enginetest.File{Lines: [][]byte{[]byte(`{"tape":"job","key":"reboot/web1","data":7}`)}}).Open(t)
	j.DueReboot("web1")
	equal(t, "a commit after a damaged entry", errors.Is(j.Plan().Commit(), record.ErrDamaged), true)
}

func TestAStepsHistory(t *testing.T) {
	file := &enginetest.File{}
	step := func(do func(*record.Call)) {
		tape := next(t, file)
		do(tape.Steps().Call(key))
		tape.Save()
	}
	var firstRollout, secondRollout string
	step(func(c *record.Call) {
		c.NoteStart(record.Start{FirstAttempt: 1})
		firstRollout = c.Attempt().Rollout().Key()
		c.NoteRetry(record.Retry{Comment: "first"})
		secondRollout = c.Attempt().Rollout().Key()
	})
	step(func(c *record.Call) {
		equal(t, "after a kill", []any{c.Open(), c.Spent, c.Retries[0].Comment, c.TriedAt()}, "[true 1 first 0]")
		c.SaveTried()
		c.NoteResult(record.Result{Calls: 2})
	})
	step(func(c *record.Call) {
		equal(t, "after its end", []any{c.Open(), c.Result.Calls, c.TriedAt() > c.FiredAt}, "[false 2 true]")
		equal(t, "the rollout that is taken up", c.Attempt().Rollout().Key(), secondRollout)
		c.FireAnew()
		c.NoteStart(record.Start{FirstAttempt: 1})
	})
	step(func(c *record.Call) {
		equal(t, "in its next firing", []any{c.Open(), c.Result, c.Spent, c.TriedAt() < c.FiredAt}, "[true <nil> 0 true]")
		equal(t, "distinct rollouts", len(map[string]bool{firstRollout: true, secondRollout: true, c.Attempt().Rollout().Key(): true}), 3)
	})
}

func TestAnswersOfVersion1AreFoundThoughTheirScriptsWereEdited(t *testing.T) {
	file := &enginetest.File{}
	for _, line := range []string{
		`{"tape":"job","key":"request","data":{"version":1}}`,
		`{"tape":"plan","key":"call/look:6bd4e172d4c25c48a0ff","data":{"status":1}}`, // grains
		`{"tape":"plan","key":"call/look:ffffffffffffffffffff","data":{"status":2}}`,
		`{"tape":"plan","key":"call/look:4227ee031163c9d87eb7","data":{"status":3}}`, // system.reboot_required
		`{"tape":"plan","key":"call/look:00000000000000000000","data":{"status":4}}`,
	} {
		file.Lines = append(file.Lines, []byte(line))
	}
	s := file.Open(t).Plan().Function()
	var got []int
	for _, name := range []string{"git.query", "system.reboot_required", "git.query", "git.query"} {
		answer, _ := s.Answer(modules.Probe{Name: name, Script: "edited"})
		got = append(got, answer.Status)
	}
	equal(t, "the answers", got, "[2 3 4 0]")
}
