package job_test

import (
	"errors"
	"testing"

	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/tests/enginetest"
	"github.com/sshplan/sshplan/internal/value"
)

func finished(function string, data value.Value) result.Event {
	return result.Event{Kind: result.HostFinished, Host: "web1", Return: new(result.FromValue("web1", function, data, 0))}
}

func TestWhatIsStoredHoldsNoPillar(t *testing.T) {
	r := enginetest.New(t)
	j := r.Job()
	j.Secrets.HidePillar(value.MapOf("password", "hunter22"))
	j.Emit(j.Secrets, finished("cmd.run", "is hunter22"))
	j.Emit(j.Secrets, finished("pillar.items", value.MapOf("pin", "zq7")))
	step := result.State{Name: "pillar.get", Changes: value.MapOf("ret", value.MapOf("web1", "zq7"))}
	j.Emit(j.Secrets, result.Event{Kind: result.StepFinished, State: &step})
	stored := []value.Value{r.Events[0].Return.Data, r.Events[1].Return.Data, r.Events[2].State.Changes}
	enginetest.Equal(t, "stored", stored, "[is ********** ********** {'ret': '**********'}]")
}

func TestEventsNeverGetAheadOfTheRecord(t *testing.T) {
	r := enginetest.New(t)
	j := r.Job()
	r.Full = true
	j.Record.SaveSource(sls.Read{})
	j.Emit(j.Secrets, finished("test.ping", true))
	enginetest.Equal(t, "events, stopping, cause", []any{len(r.Events), j.Stopping(), errors.Is(j.Stopped(), enginetest.ErrFull)}, "[0 true true]")
}

func TestAfterLeavingOnlyWhatDidNotRunIsAnnounced(t *testing.T) {
	r := enginetest.New(t)
	j := r.Job()
	j.Leave()
	j.Emit(j.Secrets, finished("test.ping", false))
	j.Emit(j.Secrets, result.Event{Kind: result.NotRun, Names: []string{"undrain"}})
	var kinds []result.Kind
	for _, e := range r.Events {
		kinds = append(kinds, e.Kind)
	}
	enginetest.Equal(t, "events", kinds, "[interrupted not_run]")
}
