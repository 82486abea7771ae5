package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/result/resulttest"
	"github.com/sshplan/sshplan/internal/secret/mask"
	"github.com/sshplan/sshplan/internal/value"
)

const jid = resulttest.JID

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func record(t testing.TB, s Store, jid string, events ...result.Event) *Job {
	t.Helper()
	job, err := s.Create(jid)
	check(t, err)
	t.Cleanup(func() { _ = job.Close(false) })
	for _, e := range events {
		check(t, job.Append(e, nil))
	}
	return job
}

// kill frees a job as the end of its process would.
func kill(t *testing.T, job *Job) {
	job.closed.Store(true)
	check(t, errors.Join(job.events.close(), job.printed.close(), job.kept.plain.close(), job.lock.Close()))
}

func scribble(t *testing.T, path, text string) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
	check(t, err)
	_, err = file.WriteString(text)
	check(t, errors.Join(err, file.Close()))
}

func tags(t *testing.T, s Store) []string {
	t.Helper()
	var all []string
	for entry, err := range s.Entries(jid) {
		check(t, err)
		all = append(all, entry.Tag)
	}
	return all
}

func document(r *result.Report) string { return value.Repr(result.Orchestration(r.Controller())) }

func TestReportIsThatOfTheRun(t *testing.T) {
	for _, script := range []*resulttest.Script{resulttest.Patch(5, 2), resulttest.Attack()} {
		s := Store{Dir: t.TempDir()}
		record(t, s, jid, script.Events...)
		report, err := s.Report("")
		check(t, err)
		if got, want := document(report), document(script.Report()); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestVersion1OpensWhole(t *testing.T) {
	s := Store{Dir: "testdata/version1"}
	report, err := s.Report(jid)
	check(t, err)
	want, err := os.ReadFile("testdata/version1/document.txt")
	check(t, err)
	if got := document(report); got != strings.TrimSpace(string(want)) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	text, err := os.ReadFile(s.path(jid, eventsFile))
	check(t, err)
	all := tags(t, s)
	if len(all) != strings.Count(string(text), "\n") {
		t.Errorf("%d events were read", len(all))
	}
	for _, tag := range []string{
		"salt/run/" + jid + "/new", "salt/job/" + resulttest.StepJID + "/new", "salt/minion/web1/start", "salt/job/" + resulttest.StepJID + "/ret/web1",
		"plan/job/" + resulttest.StepJID + "/host_finished/web4", "plan/job/" + jid + "/step_started", "salt/run/" + jid + "/ret",
	} {
		if !slices.Contains(all, tag) {
			t.Errorf("no tag %s", tag)
		}
	}
	fresh := Store{Dir: t.TempDir()}
	job := record(t, fresh, jid)
	for entry, err := range s.Entries(jid) {
		check(t, err)
		check(t, job.Append(entry.Event, nil))
	}
	if got := tags(t, fresh); !slices.Equal(got, all) {
		t.Errorf("the tags are now %v", got)
	}
}

func TestPillarStaysOutOfEvents(t *testing.T) {
	s := Store{Dir: filepath.Join(t.TempDir(), "state")}
	script := resulttest.Exec(result.Job{}, result.FromValue("a", "cmd.run", "is hunter22", 0), result.FromValue("b", "test.arg", value.MapOf("pin", "hunter22"), 0))
	job := record(t, s, jid)
	for _, e := range script.Events {
		if public, changed := e.Masked(mask.New("hunter22").Apply); changed {
			check(t, job.Append(public, &e))
		} else {
			check(t, job.Append(e, nil))
		}
	}
	check(t, job.Append(result.Event{Kind: result.Printed, Text: "hunter22"}, nil))
	check(t, errors.Join(job.Keep([]byte(`{}`)), job.Close(false)))

	text, err := os.ReadFile(s.path(jid, eventsFile))
	if err != nil || strings.Contains(string(text), "hunter22") {
		t.Errorf("%v: %s", err, text)
	}
	shown := func() string {
		report, err := s.Report(jid)
		check(t, err)
		return value.Repr(result.ByHost(report.Returns(jid)))
	}
	if got := shown(); got != "{'a': 'is hunter22', 'b': {'pin': 'hunter22'}}" {
		t.Errorf("as printed: %s", got)
	}
	check(t, filepath.Walk(s.Dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
	check(t, os.Remove(s.path(jid, printedFile)))
	if got := shown(); got != "{'a': 'is **********', 'b': {'pin': '**********'}}" {
		t.Errorf("without the printed file: %s", got)
	}
}

func TestTornLinesAreDropped(t *testing.T) {
	s, events := Store{Dir: t.TempDir()}, resulttest.Quiet(1, 1).Events
	job := record(t, s, jid, events[:3]...)
	check(t, job.Keep([]byte(`1`), []byte("2\n")))
	kill(t, job)
	scribble(t, s.path(jid, eventsFile), `{"v":1,"text":"`+strings.Repeat("x", 200_000))
	scribble(t, s.path(jid, resumeFile), `"to`)
	if got := tags(t, s); len(got) != 3 {
		t.Fatalf("read %v", got)
	}

	job, err := s.Reopen(jid)
	check(t, err)
	for _, e := range events[3:] {
		check(t, job.Append(e, nil))
	}
	check(t, job.Keep([]byte(`3`)))
	var kept string
	for record, err := range job.Kept() {
		check(t, err)
		kept += string(record)
	}
	if got := tags(t, s); len(got) != len(events) || kept != "123" {
		t.Errorf("read %v and %q", got, kept)
	}
	check(t, job.Close(true))
	if _, err := os.Stat(s.path(jid, resumeFile)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the resume file outlived success: %v", err)
	}
}

func TestBadJournalsAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		`{"v":2,"kind":["of a new type"]}`: "events.jsonl:1: the journal has format version 2",
		`{"v":1,"ki`:                       "events.jsonl:1: the journal is damaged",
		`{}`:                               "events.jsonl:1: the journal is damaged",
	} {
		s := Store{Dir: t.TempDir()}
		kill(t, record(t, s, jid))
		scribble(t, s.path(jid, eventsFile), line+"\n")
		_, readErr := s.Report(jid)
		_, resumeErr := s.Reopen(jid)
		if !strings.Contains(fmt.Sprint(readErr), want) || !strings.Contains(fmt.Sprint(resumeErr), want) {
			t.Errorf("%s: %v; %v", line, readErr, resumeErr)
		}
		if jobs, err := s.List(); err != nil || jobs[0].Status != Unreadable {
			t.Errorf("%s: listed as %v, %v", line, jobs, err)
		}
	}
}

func TestResolve(t *testing.T) {
	s := Store{Dir: t.TempDir()}
	for jid, want := range map[string]string{"": "no jobs", "../../etc": "not a job ID", jid: "no job " + jid} {
		if _, err := s.Resolve(jid); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: %v", jid, err)
		}
	}
	last := ""
	for range 1000 {
		next := NewJID()
		if next <= last || checkJID(next) != nil {
			t.Fatalf("%s after %s", next, last)
		}
		last = next
	}
	record(t, s, last)
	record(t, s, "20000101000000000000")
	if got, err := s.Resolve(""); got != last {
		t.Errorf("the last job is %s, %v", got, err)
	}
}

func TestStatusLockingAndPruning(t *testing.T) {
	t.Parallel()
	s, events := Store{Dir: t.TempDir()}, resulttest.Quiet(1, 1).Events
	check(t, record(t, s, NewJID(), events...).Close(true))
	check(t, record(t, s, NewJID(), events...).Close(false))
	check(t, record(t, s, NewJID(), events[:2]...).Close(false))
	kill(t, record(t, s, NewJID(), events[:2]...))
	untouched, err := s.Reopen("")
	check(t, err)
	check(t, untouched.Close(false))
	running := record(t, s, NewJID(), events[:2]...)
	listed := func() string {
		jobs, err := s.List()
		check(t, err)
		var text string
		for _, job := range jobs {
			text += job.Command + " " + string(job.Status) + ";"
		}
		return text
	}
	if got := listed(); got != "apply succeeded;apply failed;apply stopped;apply died;apply running;" {
		t.Error(got)
	}
	if _, err := s.Reopen(running.jid); !errors.Is(err, ErrRunning) {
		t.Errorf("a second writer: %v", err)
	}
	if pruned, err := s.Prune(time.Now().Add(-time.Hour)); len(pruned) != 0 || err != nil {
		t.Errorf("pruned new jobs: %v, %v", pruned, err)
	}
	if pruned, err := s.Prune(time.Now().Add(time.Hour)); len(pruned) != 4 || err != nil || listed() != "apply running;" {
		t.Errorf("pruned %v, %v; left %s", pruned, err, listed())
	}
}

func TestNothingFollowsAFailedWrite(t *testing.T) {
	s, events := Store{Dir: t.TempDir()}, resulttest.Quiet(1, 1).Events
	job := record(t, s, jid, events[0])
	working := job.events.file
	readOnly, err := os.Open(working.Name())
	check(t, err)
	defer readOnly.Close()
	job.events.file = readOnly
	first := job.Append(events[1], nil)
	job.events.file = working
	if !strings.Contains(fmt.Sprint(first), "cannot write the job's journal") || job.Append(events[2], nil) == nil || job.Sync() == nil {
		t.Errorf("first error: %v", first)
	}
}

func TestFollowSeesEveryEventOnce(t *testing.T) {
	t.Parallel()
	for _, follow := range []string{jid, ""} {
		s, events := Store{Dir: t.TempDir()}, resulttest.Quiet(8, 3).Events
		check(t, record(t, s, "20000101000000000000", events...).Close(true))
		job := record(t, s, jid, events[0])
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		var writers sync.WaitGroup
		seen := 0
		err := s.Follow(ctx, follow, func(from string, _ Entry) error {
			if seen++; from != jid {
				t.Errorf("an event of the old job %s", from)
			}
			if seen == 1 {
				writers.Go(func() { appendAtOnce(t, job, events[1:]) })
			}
			if seen == len(events) && follow == "" {
				cancel()
			}
			return nil
		})
		writers.Wait()
		cancel()
		if seen != len(events) || (follow == "") != errors.Is(err, context.Canceled) {
			t.Errorf("following %q: saw %d of %d; %v", follow, seen, len(events), err)
		}
	}
}

func appendAtOnce(t *testing.T, job *Job, events []result.Event) {
	var all sync.WaitGroup
	for _, e := range events {
		all.Go(func() {
			if err := errors.Join(job.Append(e, nil), job.Sync()); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if err := job.Close(true); err != nil {
		t.Error(err)
	}
}

func TestDefaultDir(t *testing.T) {
	home := t.TempDir()
	for _, test := range [][3]string{{"/own", home, "/own"}, {"", home, filepath.Join(home, "plan")}, {"", "relative", filepath.Join(home, ".local/state/plan")}} {
		t.Setenv("HOME", home)
		t.Setenv("PLAN_STATE_DIR", test[0])
		t.Setenv("XDG_STATE_HOME", test[1])
		if got, err := DefaultDir(); got != test[2] {
			t.Errorf("%v: %s, %v", test, got, err)
		}
	}
}

func BenchmarkThousandHosts(b *testing.B) {
	s, events := Store{Dir: b.TempDir()}, resulttest.Quiet(1000, 30).Events
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			check(b, record(b, s, NewJID(), events...).Close(true))
		}
	})
	b.Run("read", func(b *testing.B) {
		record(b, s, NewJID(), events...)
		for b.Loop() {
			_, err := s.Report("")
			check(b, err)
		}
	})
}
