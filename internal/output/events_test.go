package output

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/result/resulttest"
)

func printedEvents(t *testing.T, s *resulttest.Script, format EventFormat) string {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	store := journal.Store{Dir: t.TempDir()}
	job, err := store.Create(resulttest.JID)
	check(err)
	for _, e := range s.Events {
		check(job.Append(e, nil))
	}
	check(job.Close(true))
	var out strings.Builder
	printer := EventPrinter{Out: &out, Format: format}
	for entry, err := range store.Entries(resulttest.JID) {
		check(err)
		check(printer.Print(resulttest.JID, entry))
	}
	check(printer.Close())
	return out.String()
}

func TestEventsHaveSaltsTagsAndKeys(t *testing.T) {
	var events []struct {
		Tag  string
		Data map[string]any
	}
	if err := json.Unmarshal([]byte(printedEvents(t, resulttest.Patch(5, 2), EventJSON)), &events); err != nil {
		t.Fatal(err)
	}
	keys := map[string]string{}
	for _, e := range events {
		tag := strings.NewReplacer(resulttest.JID, "RUN", resulttest.StepJID, "JID").Replace(e.Tag)
		keys[tag] = strings.Join(slices.Sorted(maps.Keys(e.Data)), " ")
	}
	for tag, want := range map[string]string{
		"salt/run/RUN/new":                      "_stamp fun fun_args jid user",
		"salt/run/RUN/args":                     "_stamp args name tgt type",
		"salt/job/JID/new":                      "_stamp arg fun jid minions missing tgt tgt_type user",
		"salt/job/JID/ret/web1":                 "_stamp cmd fun fun_args id jid out retcode return success user",
		"salt/job/JID/sub/web3/error/state.sls": "__id__ __run_num__ __sls__ _stamp changes comment duration fun id jid name result retcode return start_time success user",
		"salt/job/JID/ret/web4":                 "",
		"plan/job/JID/host_finished/web4":       "_stamp cause id jid status step",
		"salt/minion/web1/start":                "_stamp cmd data id pretag tag",
		"salt/run/RUN/ret":                      "_stamp fun fun_args jid return success user",
	} {
		if keys[tag] != want {
			t.Errorf("%s has the keys %q, want %q", tag, keys[tag], want)
		}
	}
	if last := events[len(events)-1].Data; last["success"] != false || last["return"].(map[string]any)["retcode"] != 1.0 {
		t.Errorf("the plan's return: %v", last)
	}
}

func TestEventLines(t *testing.T) {
	for format, want := range map[EventFormat]string{
		EventText:      "salt/run/RUN/new\t" + `{"fun": "runner.state.orchestrate", "jid": "RUN", "user": "ann", "fun_args": ["site.yaml", {"orchestration_jid": "RUN"}], "_stamp": "2026-03-01T09:00:00.000000"}`,
		EventJSONLines: `{"tag":"salt/run/RUN/new","data":{"fun":"runner.state.orchestrate","jid":"RUN","user":"ann","fun_args":["site.yaml",{"orchestration_jid":"RUN"}],"_stamp":"2026-03-01T09:00:00.000000"}}`,
	} {
		first, _, _ := strings.Cut(printedEvents(t, resulttest.Patch(5, 2), format), "\n")
		if got := strings.ReplaceAll(first, resulttest.JID, "RUN"); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}
