package output

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/result/resulttest"
	"github.com/sshplan/sshplan/internal/value"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

func golden(t *testing.T, name, got string) {
	t.Helper()
	got = strings.ReplaceAll(got, "\x1b", `\e`)
	path := filepath.Join("testdata", name+".txt")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil || got != string(want) {
		t.Errorf("%v\n%s", err, udiff.Unified(path, "got", string(want), got))
	}
}

func printed(t *testing.T, s *resulttest.Script, o Options) string {
	t.Helper()
	var out strings.Builder
	if err := Print(&out, s.Report(), o); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// mixedRun has a state of each kind on one host, an empty run and a compile error.
func mixedRun() *resulttest.Script {
	named := resulttest.State("file", "managed", "config", result.True, "File updated\nin two lines\n", "diff", "-old\n+new\n", "mode", "0644")
	named.Name, named.Duration = "/etc/app.conf", 2*time.Second
	named.Warnings = []string{"This argument is ignored, and the words that say so are too many for one line of output.", "A second."}
	invalid := resulttest.State("no", "such", "invalid", result.False, "State 'no.such' was not found")
	invalid.Invalid = true
	s := resulttest.Begin(result.Job{Command: "apply"}).Rollout(resulttest.JID, result.Rollout{Function: "state.apply", Hosts: []string{"data", "empty", "retcode"}})
	s.Run("data", resulttest.State("test", "nop", "clean", result.True, "Success!"), named, invalid,
		resulttest.State("cmd", "run", "pending", result.WouldChange, "Would run"))
	s.Run("empty")
	return s.Return(result.FromErrors("retcode", "state.apply", []string{"First error", "Second\nerror"}, 1)).End("")
}

func manyValues() *resulttest.Script {
	data := value.MapOf("z", value.NewList("two\r\nlines", "", 1.0, nil, value.NewList(1, value.NewList(2)), value.MapOf("k", true), value.NewMap()),
		"numbers", value.MapOf(10, "ten", 9, "nine"), "mixed", value.MapOf(10, 1, 9, 2, "a", 3), "empty", "", "né", "a\n\nb\n")
	return resulttest.Exec(result.Job{}, result.FromValue("data", "f", data, 0), result.FromValue("jid", "f", value.NewList(value.MapOf("a", 1)), 1))
}

// innerPlan has a plan inside a step, with a host's states inside that.
func innerPlan() *resulttest.Script {
	step := resulttest.State("salt", "state", "deploy", result.True, "States ran")
	step.Highstate = []result.Return{result.FromStates("web1", "state.sls", []result.State{resulttest.State("cmd", "run", "work", result.True, "Ran", "stdout", "done")})}
	runner := resulttest.State("salt", "runner", "inner", result.True, "Runner ran", "return", result.Orchestration(result.FromStates(result.Controller, "", []result.State{step})))
	runner.Name = "state.orchestrate"
	return resulttest.Begin(result.Job{Command: "run"}).EndStep("0", runner).End("")
}

func TestText(t *testing.T) {
	for name, test := range map[string]struct {
		script *resulttest.Script
		Options
	}{
		"full":         {mixedRun(), Options{StateVerbose: true}},
		"full-color":   {mixedRun(), Options{StateVerbose: true, Color: true}},
		"not-verbose":  {mixedRun(), Options{}},
		"terse":        {mixedRun(), Options{StateVerbose: true, StateOutput: "terse"}},
		"mixed-id":     {mixedRun(), Options{StateVerbose: true, StateOutput: "mixed_id"}},
		"changes":      {mixedRun(), Options{StateVerbose: true, StateOutput: "changes"}},
		"nested":       {manyValues(), Options{Verbose: true, Summary: true}},
		"nested-color": {manyValues(), Options{Color: true}},
		"inner-plan":   {innerPlan(), Options{StateVerbose: true}},
		"plan":         {resulttest.Patch(5, 2), Options{StateOutput: "mixed", Summary: true, Verbose: true}},
	} {
		t.Run(name, func(t *testing.T) { golden(t, name, printed(t, test.script, test.Options)) })
	}
}

func TestStreamedDocumentsEqualWholeOnes(t *testing.T) {
	long := resulttest.State("salt", "function", strings.Repeat("a long key ", 20), result.True, strings.Repeat("a long comment ", 20)+"\n\nmore", "ret", value.NewMap())
	for _, s := range []*resulttest.Script{mixedRun(), manyValues(), innerPlan().EndStep("1", long), resulttest.Patch(5, 2), resulttest.Exec(result.Job{})} {
		report := s.Report()
		whole := result.ByHost(report.Returns(resulttest.JID))
		if report.Course().IsPlan() {
			whole = result.Orchestration(report.Controller())
		}
		var stderr strings.Builder
		want, _ := value.AppendJSON(nil, whole, value.JSONOptions{Indent: 4})
		if got := printed(t, s, Options{Format: JSON, Summary: true, Verbose: true, Stderr: &stderr}); got != string(want)+"\n" {
			t.Error(udiff.Unified("want", "got", string(want)+"\n", got))
		}
		if strings.Contains(stderr.String(), "# of minions targeted") == report.NoMatch() {
			t.Errorf("summary: %q", stderr.String())
		}
		text := printed(t, s, Options{Format: YAML, Summary: true, Stderr: io.Discard})
		if got, err := saltyaml.Load(text, saltyaml.Options{}); err != nil || !value.Equal(got, whole) {
			t.Errorf("%v in\n%s", err, text)
		}
		var nested strings.Builder
		p := printer{out: newBuffer(&nested)}
		p.nestedDocument(whole, 0)
		p.end()
		if err := p.out.Flush(); err != nil || printed(t, s, Options{Format: Nested}) != nested.String() {
			t.Errorf("nested: %v, want\n%s", err, nested.String())
		}
	}
}

func assertSafe(t *testing.T, what, text string) {
	t.Helper()
	if strings.ContainsFunc(text, words.Unsafe) || !utf8.ValidString(text) || (!strings.Contains(text, "owned") && !strings.Contains(text, "!!binary")) {
		t.Errorf("%s: %q", what, text)
	}
}

func TestControlCharactersNeverGetOut(t *testing.T) {
	values := resulttest.Exec(result.Job{}, result.FromValue(resulttest.Hostile, "f", value.MapOf(resulttest.Hostile, resulttest.Hostile), 1),
		result.FromValue("valid", "f", strings.ToValidUTF8(resulttest.Hostile, ""), 0))
	for _, s := range []*resulttest.Script{resulttest.Attack(), values} {
		for _, o := range []Options{{}, {StateOutput: "terse_id"}, {Format: Nested}, {Format: YAML}, {Format: JSON}, {Format: Txt}, {Format: Fold}, {Format: Table}, {Format: JUnit}, {Format: Markdown}} {
			o.Summary, o.Verbose = true, true
			assertSafe(t, o.Format+o.StateOutput, printed(t, s, o))
		}
		if text := printed(t, s, Options{Format: JSON}); !json.Valid([]byte(text)) || !strings.Contains(text, `\u009b`) {
			t.Errorf("JSON must keep what it escapes: %s", text)
		}
		var ending strings.Builder
		Ending(&ending, s.Report(), EndingOptions{})
		assertSafe(t, "ending", ending.String())
		assertSafe(t, "events", printedEvents(t, s, EventText))
	}
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestPrintReportsErrors(t *testing.T) {
	for _, format := range Formats {
		if err := Print(brokenWriter{}, mixedRun().Report(), Options{Format: format}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%q: %v", format, err)
		}
	}
	for _, o := range []Options{{Format: "tabel"}, {StateOutput: "short"}} {
		var out bytes.Buffer
		if err := Print(&out, mixedRun().Report(), o); err == nil || out.Len() > 0 {
			t.Errorf("%+v: %v, %q", o, err, out.String())
		}
	}
}

func BenchmarkThousandHosts(b *testing.B) {
	report := resulttest.Quiet(1000, 30).Report()
	for _, format := range Formats {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				if err := Print(io.Discard, report, Options{Format: format, StateVerbose: true}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
