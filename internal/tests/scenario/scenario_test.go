package scenario

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/result"
)

func TestSeedsCoverTheLanguage(t *testing.T) {
	d := Dialect{
		File:    func(Mark) (string, []string) { return "file.managed", nil },
		Service: func(Mark, bool) (string, []string) { return "service.running", nil },
	}
	var text strings.Builder
	for seed := range uint64(300) {
		s := Generate(seed, 4)
		text.WriteString(strings.Join(slices.Collect(maps.Values(s.Files(d, nil))), "") + " command=" + s.Command + " ")
	}
	for word := range strings.FieldsSeq(`command=run command=apply command=exec require: require_any: require_in: watch: watch_any: watch_in:
		listen: listen_in: onchanges: onchanges_any: onchanges_in: onfail: onfail_any: onfail_all: onfail_in: prereq: prereq_in: use:
		onlyif: unless: creates: check_cmd: retry: failhard: expect_reboot: if_required: system.rebooted salt.wait_for_event salt.runner
		salt.parallel_runners highstate: [1,2] batch_wait: subset: max_fail: allow_fail: queue: grains unmended twice fails`) {
		if !strings.Contains(text.String(), word) {
			t.Errorf("no scenario has %q", word)
		}
	}
}

// story builds the history of "exec" of one command on web1 and web2, in a batch of one.
type story struct {
	History
	now time.Time
}

func (s *story) tick() time.Time {
	s.now = s.now.Add(time.Second)
	return s.now
}

func (s *story) announce(e result.Event) {
	e.Time, e.JID = s.tick(), "1"
	s.last().Events = append(s.last().Events, e)
	s.last().Report.Add(e)
}

// play takes words such as "start:web1".
func (s *story) play(word string) {
	verb, host, _ := strings.Cut(word, ":")
	m := Mark{Name: "s1_1"}
	runs := len(slices.DeleteFunc(slices.Clone(s.Entries), func(e Entry) bool { return e.Host != host }))
	finish := func(ret result.Return) { s.announce(result.Event{Kind: result.HostFinished, Host: host, Return: &ret}) }
	switch verb {
	case "process":
		run := &Run{Started: s.tick(), Report: &result.Report{}}
		if len(s.Runs) > 0 {
			run.Report = s.last().Report
		}
		s.Runs = append(s.Runs, run)
		s.announce(result.Event{Kind: result.RolloutStarted, Rollout: &result.Rollout{Hosts: []string{"web1", "web2"}}})
	case "start":
		s.announce(result.Event{Kind: result.HostStarted, Host: host})
	case "run", "fail":
		s.Entries = append(s.Entries, Entry{Mark: m, Host: host, Number: runs + 1, Start: s.tick(), End: s.tick(), Failed: verb == "fail"})
	case "linger":
		s.Entries[len(s.Entries)-1].End = s.now.Add(time.Hour)
	case "crash":
		s.Losses = append(s.Losses, Loss{Host: host, From: s.tick(), To: s.tick()})
	case "succeeded":
		finish(result.FromValue(host, "", m.Output(host, runs), 0))
	case "failed":
		finish(result.FromValue(host, "", m.Output(host, runs), 1))
	case "unknown":
		finish(result.Absent(host, "", result.Unknown, "pass --rerun-unknown"))
	case "omitted":
		finish(result.Absent(host, "", result.NotStarted, ""))
	}
}

func TestAuditOfOneCommand(t *testing.T) {
	s := &Scenario{Command: "exec", Steps: []*Step{{
		ID: "s1", Kind: Call, Hosts: []string{"web1", "web2"}, Rollout: Rollout{Batch: []int{1}},
		States: []*State{{ID: "s1_1", Kind: Command, Outcome: FailsAlways}},
	}}}
	for words, want := range map[string]Rule{
		"start:web1 run:web1 succeeded:web1":                                           "",
		"start:web1 fail:web1 failed:web1 process start:web1 fail:web1 failed:web1":    "",
		"start:web1 run:web1 crash:web1 unknown:web1":                                  "",
		"start:web1 run:web1 process start:web1 run:web1 succeeded:web1":               AtMostOnce,
		"start:web1 fail:web1 process start:web1 fail:web1 failed:web1":                AtMostOnce,
		"start:web1 succeeded:web1":                                                    SuccessHappened,
		"start:web1 fail:web1 succeeded:web1":                                          SuccessHappened,
		"start:web1 run:web1 failed:web1":                                              FailureHappened,
		"start:web1 run:web1 unknown:web1":                                             UnknownHasCause,
		"start:web1 run:web1":                                                          NothingLost,
		"start:web1 run:web1 omitted:web1":                                             AllReported,
		"start:web1 run:web1 linger succeeded:web1 start:web2 run:web2 succeeded:web2": WithinBatch,
	} {
		told := &story{now: time.Unix(0, 0)}
		for word := range strings.FieldsSeq("process " + words) {
			told.play(word)
		}
		var got Rule
		violations := s.Audit(&told.History).Violations
		if len(violations) > 0 {
			got = violations[0].Rule
		}
		if got != want {
			t.Errorf("%s: got %v, want %q", words, violations, want)
		}
	}
}
