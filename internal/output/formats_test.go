package output

import (
	"encoding/xml"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/result/resulttest"
	_ "github.com/sshplan/sshplan/internal/tests/seeded"
	"github.com/sshplan/sshplan/internal/value"
)

// everyStatus has hosts that agree, one that differs, and each way of giving no answer.
func everyStatus() *resulttest.Script {
	var returns []result.Return
	for i, host := range resulttest.Hosts(10) {
		returns = append(returns, result.FromValue(host, "cmd.run", "6.1.0-18\nx86_64", 0))
		if i >= 8 {
			returns[i] = result.Absent(host, "cmd.run", result.Unreachable, fmt.Sprintf("dial tcp 192.0.2.%d:22: connection refused", i))
		}
	}
	returns[0], returns[3] = result.FromValue("web01", "cmd.run", "6.1.0-9\nx86_64", 0), result.FromValue("web04", "cmd.run", "no | such ``` file", 2)
	return resulttest.Exec(result.Job{Subject: "* cmd.run"}, append(returns,
		result.Absent("x", "cmd.run", result.Unknown, "it rebooted"), result.Absent("y", "cmd.run", result.NotStarted, "3 hosts failed"))...)
}

func dryRun() *resulttest.Script {
	conf := resulttest.State("file", "managed", "conf", result.WouldChange, "Would change", "diff", "--- \n+++ \n@@ -1 +1 @@\n-old\n+new\n")
	restart := resulttest.State("service", "running", "app", result.WouldChange, "Would restart")
	restart.Why = "fired by the change of conf (file.managed)"
	clean, check := resulttest.State("test", "nop", "clean", result.True, "Success!"), resulttest.State("http", "query", "up", result.WouldChange, "Would be sent")
	s := resulttest.Begin(result.Job{Command: "apply", Subject: "* site", Test: true})
	s.Rollout(resulttest.JID, result.Rollout{Function: "state.apply", Hosts: []string{"db1", "db2", "web1", "web2"}})
	s.Run("db1", clean, clean)
	s.Return(result.Refused("db2", "state.apply", "job 1 is running states"))
	s.Run("web1", conf, restart, check, clean)
	s.Run("web2", conf, restart, check, clean)
	return s.End("")
}

func TestFormatsForFleets(t *testing.T) {
	disks := func(free int) value.Value {
		return value.MapOf("/", value.MapOf("free", free, "type", "ext4"), "/srv", value.MapOf("free", 7))
	}
	maps := resulttest.Exec(result.Job{}, result.FromValue("a", "disk.usage", disks(1), 0), result.FromValue("b", "disk.usage", disks(2), 0))
	for _, format := range []string{Txt, Fold, Table, JUnit, Markdown} {
		scripts := []*resulttest.Script{everyStatus(), maps, dryRun(), resulttest.Patch(5, 2)}
		if format == Txt {
			scripts = scripts[:2]
		}
		var all []string
		for _, s := range scripts {
			all = append(all, printed(t, s, Options{Format: format, StateVerbose: true}))
		}
		golden(t, "out-"+format, strings.Join(all, "\n=====\n"))
	}
	if text := printed(t, dryRun(), Options{}); !strings.Contains(text, "db2:\n    Refused:\n") {
		t.Errorf("a refusal is headed as something else:\n%s", text)
	}
}

func TestALaterAttemptOfAStepReplacesTheEarlier(t *testing.T) {
	step := resulttest.State("salt", "function", "repair", result.True, "Ran", "ret", "anything")
	step.Why = "fired by the failure of deploy (salt.state)"
	s := resulttest.Begin(result.Job{Command: "run"}).BeginStep("0", step)
	s.Rollout("1", result.Rollout{Hosts: []string{"a1", "a2"}}).Return(result.FromValue("a1", "f", "fine", 0)).Return(result.FromValue("a2", "f", "broken", 1))
	s.Rollout("2", result.Rollout{Hosts: []string{"a2"}}).Return(result.FromValue("a2", "f", "fine", 0))
	s.EndStep("0", step).EndStep("1", resulttest.State("salt", "wait_for_event", "wait", result.False, "Timeout value reached.")).End("")
	const want = "== repair ==\nWhy: fired by the failure of deploy (salt.state)\na[1-2] (2 hosts):\n    fine\n\n" +
		"== wait ==\nplan_master: failed\n    wait (salt.wait_for_event): failed\n        Timeout value reached.\n"
	if got := printed(t, s, Options{Format: Fold}); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestJUnitIsRedWheneverTheJobIs(t *testing.T) {
	whole := resulttest.Patch(5, 2).Events
	scripts := []*resulttest.Script{resulttest.Attack(), resulttest.Exec(result.Job{}), resulttest.Begin(result.Job{Command: "run"}).End("it is locked")}
	for n := 1; n <= len(whole); n++ {
		scripts = append(scripts, &resulttest.Script{Events: whole[:n]})
	}
	for _, s := range scripts {
		var doc struct {
			junitCounts
			Cases []struct {
				Class string `xml:"classname,attr"`
				Name  string `xml:"name,attr"`
			} `xml:"testsuite>testcase"`
		}
		text := printed(t, s, Options{Format: JUnit})
		if err := xml.Unmarshal([]byte(text), &doc); err != nil || doc.Failures+doc.Errors == 0 || doc.Tests != len(doc.Cases) {
			t.Fatalf("%v, %+v in\n%s", err, doc.junitCounts, text)
		}
		for i, c := range doc.Cases {
			if slices.Contains(doc.Cases[:i], c) {
				t.Fatalf("%v comes twice in\n%s", c, text)
			}
		}
	}
}

func TestDetailedExitStatus(t *testing.T) {
	plan := func(steps ...result.State) *resulttest.Script {
		s := resulttest.Begin(result.Job{Command: "run"})
		for i, step := range steps {
			s.EndStep(strconv.Itoa(i), step)
		}
		return s
	}
	acted := func(data value.Value) *resulttest.Script {
		ret := result.FromValue("a", "f", data, 0)
		ret.Acted = true
		return resulttest.Exec(result.Job{}, ret)
	}
	asking := plan().BeginStep("0", result.State{}).Rollout(resulttest.StepJID, result.Rollout{Hosts: []string{"a"}}).Return(result.FromValue("a", "test.ping", true, 0))
	asking.EndStep("0", resulttest.State("salt", "function", "ping", result.True, "", "ret", value.MapOf("a", true)))
	for name, test := range map[string]struct {
		script *resulttest.Script
		want   int
	}{
		"quiet":                   {resulttest.Quiet(2, 2), 0},
		"drift beside a refusal":  {dryRun(), 1},
		"a function that acted":   {acted("done"), 2},
		"an upgrade of nothing":   {acted(value.NewMap()), 0},
		"a step that only asks":   {asking.End(""), 0},
		"a pending health check":  {plan(resulttest.State("http", "query", "up", result.WouldChange, "")).End(""), 0},
		"a pending function step": {plan(resulttest.State("salt", "function", "f", result.WouldChange, "")).End(""), 2},
		"not finished":            {plan(), 1},
		"paused":                  {plan().Add(result.Event{Kind: result.JobFinished, Text: "waits", Code: diag.AwaitsApproval}), result.ExitPaused},
	} {
		if got := DetailedExitStatus(test.script.Report()); got != test.want {
			t.Errorf("%s: %d, want %d", name, got, test.want)
		}
	}
}

// unlikeHosts is a fleet in which no two hosts answer alike, and the last one fails.
func unlikeHosts(n int) *resulttest.Script {
	var returns []result.Return
	for i, host := range resulttest.Hosts(n) {
		returns = append(returns, result.FromValue(host, "cmd.run", strings.Repeat("up on "+host+"\n", 20), (i+1)/n))
	}
	return resulttest.Exec(result.Job{}, returns...)
}

func TestMarkdownFitsACommentAndKeepsFailures(t *testing.T) {
	text := printed(t, unlikeHosts(400), Options{Format: Markdown})
	if len(text) > 65536 || !strings.Contains(text, "up on web400") || !strings.Contains(text, "There is no room for ") || strings.Count(text, "<details") != strings.Count(text, "</details>") {
		t.Errorf("%d bytes, which end in\n%s", len(text), text[len(text)-300:])
	}
}

func TestRanges(t *testing.T) {
	for names, want := range map[string]string{
		"web01 web02 web03 web05 db1 lb":     "db1,lb,web[01-03,05]",
		"web9 web10 web11 x099 x100":         "web[9-11],x[099-100]",
		"w1.dc1 w2.dc1 w3.dc1 w1.dc2 w2.dc2": "w[1-2].dc2,w[1-3].dc1",
		"10.0.0.1 10.0.0.2 a1 a01":           "10.0.0.[1-2],a[1,01]",
	} {
		if got := words.Ranges(strings.Fields(names)); got != want {
			t.Errorf("%s: %s, want %s", names, got, want)
		}
	}
}

func TestRangesStandForTheirNames(t *testing.T) {
	part := regexp.MustCompile(`([^,\[]+|)(?:\[(.*?)\]([^,]*))?,`)
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfNDistinct(rapid.StringMatching(`[ab]?[019]{1,3}(x[01])?`), 1, 30, rapid.ID).Draw(t, "names")
		var got []string
		for _, m := range part.FindAllStringSubmatch(words.Ranges(names)+",", -1) {
			if m[2] == "" {
				got = append(got, m[1])
				continue
			}
			for run := range strings.SplitSeq(m[2], ",") {
				ends := strings.Split(run, "-")
				first, _ := strconv.Atoi(ends[0])
				last, _ := strconv.Atoi(ends[len(ends)-1])
				for n := first; n <= last; n++ {
					got = append(got, fmt.Sprintf("%s%0*d%s", m[1], len(ends[0]), n, m[3]))
				}
			}
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(names))) {
			t.Fatalf("%s stands for %v", words.Ranges(names), got)
		}
	})
}

func BenchmarkTenThousandHosts(b *testing.B) {
	for name, script := range map[string]*resulttest.Script{"patch": resulttest.Patch(10000, 100), "unlike": unlikeHosts(10000)} {
		report := script.Report()
		for _, format := range []string{Txt, Fold, Table, JUnit, Markdown} {
			b.Run(name+"/"+format, func(b *testing.B) {
				for b.Loop() {
					if err := Print(io.Discard, report, Options{Format: format, StateVerbose: true}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
