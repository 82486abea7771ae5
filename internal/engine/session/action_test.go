package session_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/enginetest"
	"github.com/sshplan/sshplan/modules"
)

func logging(r *enginetest.Rig, name string, repeatable bool) modules.Action {
	return modules.Action{Name: name, Script: fmt.Sprintf("echo %s | tee -a %s/log", name, r.Dir), Repeatable: repeatable}
}

func TestAnActionOnRecordIsPlayedBackAndNotRun(t *testing.T) {
	r := enginetest.New(t)
	for range 2 {
		f := r.Frame()
		out, err := f.Host.Act(t.Context(), logging(r, "once", false))
		enginetest.Equal(t, "the result", []any{out.Stdout, err, f.Session.Commit()}, "[once\n <nil> <nil>]")
	}
	enginetest.Equal(t, "the log", r.Words("log"), "once")
}

func TestWhatAStateSawIsSafeBeforeItActs(t *testing.T) {
	r := enginetest.New(t)
	count := modules.Probe{Name: "lines", Script: "cat " + r.Dir + "/log | wc -l"}
	for range 2 {
		f := r.Frame()
		seen, err := f.Module().Look(t.Context(), count)
		enginetest.Equal(t, "what it saw", []any{strings.TrimSpace(seen.Stdout), err}, "[0 <nil>]")
		enginetest.Equal(t, "the action", f.Module().Do(t.Context(), logging(r, "write", true)), nil)
		r.Lines = r.Lines[:r.Synced] // a power cut
	}
}

func TestOnlyNewAnswersCostARepeatableActionASync(t *testing.T) {
	r := enginetest.New(t)
	c := r.Frame().Module()
	var synced []bool
	for _, looks := range []bool{true, false, true} {
		before := r.Synced
		if looks {
			_, _ = c.Look(t.Context(), modules.Probe{Script: ":"})
		}
		enginetest.Equal(t, "the action", c.Do(t.Context(), logging(r, "write", true)), nil)
		synced = append(synced, r.Synced > before)
	}
	enginetest.Equal(t, "syncs", synced, "[true false true]")
}

func TestNothingActsOnceTheRecordCannotBeWritten(t *testing.T) {
	for _, repeatable := range []bool{false, true} {
		r := enginetest.New(t)
		f := r.Frame()
		r.Full = true
		_, _ = f.Module().Look(t.Context(), modules.Probe{Script: ":"})
		if err := f.Module().Do(t.Context(), logging(r, "ran", repeatable)); err == nil {
			t.Error("the action succeeded")
		}
		enginetest.Equal(t, "the log, the status and the job", []any{r.Words("log"), f.Session.Fate().Verdict(false).Status, f.Job().Stopping()}, "[ interrupted true]")
	}
}

func TestLookingAheadTouchesNothing(t *testing.T) {
	r := enginetest.New(t)
	s := r.Frame().Session
	probe, host := modules.Probe{Script: "echo answer"}, s.Lookahead()
	_, lookErr := host.Look(t.Context(), probe)
	_, actErr := host.Act(t.Context(), logging(r, "ran", true))
	enginetest.Equal(t, "without answers", []any{lookErr != nil, actErr != nil, len(host.Wanted), host.Blocked, r.Words("log")}, "[true true 1 true ]")

	s.Prefetch(t.Context(), host.Wanted)
	answers, err := s.Lookahead().Look(t.Context(), probe)
	enginetest.Equal(t, "with them", []any{answers[0].Stdout, err}, "[answer\n <nil>]")
	s.Node.MayHaveChanged()
	_, err = s.Lookahead().Look(t.Context(), probe)
	enginetest.Equal(t, "an outdated answer is refused", err != nil, true)
}
