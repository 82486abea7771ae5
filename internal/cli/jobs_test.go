package cli

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/result/resulttest"
	"github.com/sshplan/sshplan/internal/secret/mask"
)

// recordedJob is a state folder with one job, in which "openssl" is a pillar value.
type recordedJob struct {
	*journal.Job
	dir string
}

func recordJob(t *testing.T, events []result.Event) recordedJob {
	dir := t.TempDir()
	job, err := journal.Store{Dir: dir}.Create(resulttest.JID)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = job.Close(false) })
	for _, e := range events {
		public, _ := e.Masked(mask.New("openssl").Apply)
		err = errors.Join(err, job.Append(public, &e))
	}
	if err != nil {
		t.Fatal(err)
	}
	return recordedJob{job, dir}
}

// expect runs a command, checks its status and that one of its streams has the text, and returns stdout.
func (j recordedJob) expect(t *testing.T, line string, status int, text string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	got := Main(t.Context(), Process{Args: append(strings.Fields(line), "--state-dir", j.dir), Stdout: &stdout, Stderr: &stderr})
	if got != status || !strings.Contains(stdout.String()+stderr.String(), text) {
		t.Errorf("plan %s: status %d, want %d and %q\n%s\n%s", line, got, status, text, &stdout, &stderr)
	}
	return stdout.String()
}

func TestCommandsOnAnEndedJob(t *testing.T) {
	script := resulttest.Patch(5, 2)
	job := recordJob(t, script.Events)
	if err := job.Close(false); err != nil {
		t.Fatal(err)
	}
	job.expect(t, "jobs", 0, "failed  run site.yaml")
	job.expect(t, "jobs --out json", 0, `"status": "failed"`)
	for _, format := range output.Formats {
		var want strings.Builder
		err := output.Print(&want, script.Report(), output.Options{Format: format, StateVerbose: true})
		if got := job.expect(t, "jobs "+resulttest.JID+" --out "+format, 1, "plan resume "+resulttest.JID); err != nil || got != want.String() {
			t.Errorf("%s: %v\n%s", format, err, got)
		}
	}
	public := job.expect(t, "events", 0, "salt/minion/web1/start\t{") + job.expect(t, "report", 0, "<h2>Timeline</h2>") +
		job.expect(t, "events --follow "+resulttest.JID, 0, "salt/run/"+resulttest.JID+"/ret\t")
	if strings.Contains(public, "openssl") {
		t.Error("a pillar value is in the events or the report")
	}
	if text := job.expect(t, "events --out json", 0, `"tag"`); !json.Valid([]byte(text)) {
		t.Errorf("not one document: %s", text)
	}

	job.expect(t, "events --out yaml", 1, "use --out json")
	job.expect(t, "jobs 123", 1, "not a job ID")
	job.expect(t, "report 20000101000000000000", 1, "there is no job")
	job.expect(t, "jobs --prune 0 "+resulttest.JID, 1, "takes no job ID")
	for _, bad := range []string{"30", "-1h", "200000d", "soon"} {
		job.expect(t, "jobs --prune="+bad, exitUsage, "not an age")
	}
	job.expect(t, "jobs --prune 1d", 0, "Deleted 0 jobs")
	job.expect(t, "jobs --prune 0", 0, "Deleted 1 job.")
	job.expect(t, "jobs --out json", 0, "{}\nThere are no jobs")
}

func TestAClosedPipeIsSilent(t *testing.T) {
	job := recordJob(t, resulttest.Exec(result.Job{}, result.FromValue("web1", "test.ping", true, 0)).Events)
	reader, writer, err := os.Pipe()
	if err != nil || reader.Close() != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	for line, want := range map[string]int{"jobs": exitClosedPipe, "events": exitClosedPipe, "report": exitClosedPipe, "doc": exitClosedPipe, "--help": exitClosedPipe, "jobs last": 0} {
		var stderr strings.Builder
		got := Main(t.Context(), Process{Args: append(strings.Fields(line), "--state-dir", job.dir), Stdout: writer, Stderr: &stderr})
		if got != want || strings.Contains(stderr.String(), "plan:") {
			t.Errorf("plan %s: status %d, want %d\n%s", line, got, want, &stderr)
		}
	}
}

func TestHistoryFailsForAJobThatCannotBeRead(t *testing.T) {
	job := recordJob(t, resulttest.Patch(5, 2).Events)
	job.expect(t, "jobs --host web3", 0, "web3  changed  upgrade (pkg.uptodate): ********** 3.0.1 -> 3.0.2")
	if out := job.expect(t, "jobs --host web[1-2,4],*5", 0, "web5  not started"); strings.Contains(out, "web3") || !strings.Contains(out, "web4  unreachable") {
		t.Errorf("not those hosts:\n%s", out)
	}
	damaged, err := journal.Store{Dir: job.dir}.Create(resulttest.StepJID)
	if err != nil || errors.Join(damaged.Append(result.Event{}, nil), damaged.Close(false)) != nil {
		t.Fatal("cannot write a job", err)
	}
	if out := job.expect(t, "jobs --host web3", 1, "job "+resulttest.StepJID+" is left out"); !strings.Contains(out, "exit status 3") {
		t.Errorf("the other job is missing:\n%s", out)
	}
}

func TestCommandsOnARunningJob(t *testing.T) {
	job := recordJob(t, resulttest.Patch(5, 2).Events[:9])
	job.expect(t, "jobs", 0, "running")
	job.expect(t, "jobs "+resulttest.JID, 1, "Running now:\n  upgrade (pkg.uptodate): web1")
	job.expect(t, "report", 0, ">still running<")
	job.expect(t, "jobs --prune 0", 0, "Deleted 0 jobs")

	interrupts := make(chan os.Signal, 1)
	interrupts <- os.Interrupt
	var out strings.Builder
	status := Main(t.Context(), Process{Args: []string{"events", "--follow", "--state-dir", job.dir}, Stdout: &out, Stderr: &out, Interrupts: interrupts})
	if status != 0 || !strings.HasPrefix(out.String(), "salt/run/") {
		t.Errorf("following until Ctrl-C: status %d\n%s", status, &out)
	}
}
