package pkg

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

func TestConditions(t *testing.T) {
	versions := []string{"1.0~rc1", "1.0", "1.10-2", "2.0", "1:0.5"}
	for _, c := range []struct {
		how        matching
		text, want string
	}{
		{matching{}, "=1.0", "1.0"},
		{matching{}, "1.*", "1.0~rc1 1.0 1.10-2"},
		{matching{}, ">= 1.0, << 2", "1.0 1.10-2"},
		{matching{}, "!=1.*", "2.0 1:0.5"},
		{matching{}, "0.5", "1:0.5"},
		{matching{}, "<1.0", "1.0~rc1"},
		{matching{IgnoreEpoch: new(true)}, "<1.0", "1.0~rc1 1:0.5"},
		{matching{IgnoreEpoch: new(false)}, "0.5", ""},
		{matching{AllowUpdates: true}, "1.9", "1.10-2 2.0 1:0.5"},
	} {
		if got := strings.Join(c.how.satisfying(dpkg, versions, c.text), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.text, got, c.want)
		}
	}
}

// rpm keeps several kernels, and lists signing keys as packages.
func TestChangesOfSeveralVersions(t *testing.T) {
	d := delta{before: newInventory(rpm, "x86_64"), after: newInventory(rpm, "x86_64")}
	d.parse(changesMark + strings.ReplaceAll(`<install ok installed|kernel|x86_64|5.14-9
+install ok installed|kernel|x86_64|5.14-10
+install ok installed|kernel|x86_64|5.14-9
+install ok installed|gpg-pubkey|(none)|1-1
+install ok installed|glibc|i686|0:2.34-1
`, "|", "\t"))
	const want = "{'glibc.i686': {'old': '', 'new': '2.34-1'}, 'kernel': {'old': '5.14-9', 'new': '5.14-9,5.14-10'}}"
	if got := value.Repr(d.changes()); got != want {
		t.Errorf("got %s", got)
	}
}

// Red Hat's kernels provide each symbol that they export. The host filters them out, but need not.
func TestManyProvidedNamesCostLittle(t *testing.T) {
	var apart, inOneColumn strings.Builder
	for version := range 3 {
		fmt.Fprintf(&apart, "install ok installed\tkernel-core\tx86_64\t%d-1\n", version)
		fmt.Fprintf(&inOneColumn, "\ninstall ok installed\tkernel-%d\tall\t1\t", version)
		for symbol := range 25000 {
			fmt.Fprintf(&apart, "provides kernel-core x86_64 %d-1\tkernel(s%d)\t\n", version, symbol)
			fmt.Fprintf(&inOneColumn, "kernel(s%d), ", symbol)
		}
	}
	for _, reply := range []string{"dnf x86_64\n" + apart.String(), "apt-get" + inOneColumn.String()} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		answers, _ := splitRecords([]string{"tar", "kernel(s7)", everything}, modules.Output{Stdout: reply})
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 50<<20 {
			t.Errorf("a reply of %d bytes cost %d", len(reply), allocated)
		}
		for i, wantLines := range []int{1, 4, 4} {
			if got := answers[i].Stdout; strings.Count(got, "\n") != wantLines || len(got) > 300 {
				t.Errorf("got the answer %.400q", got)
			}
		}
	}
}

// rpm may succeed though it could not read all of its database.
func TestAComplaintOfRPMFailsTheList(t *testing.T) {
	answers, _ := splitRecords([]string{"tar"}, modules.Output{Stdout: "yum x86_64\n", Stderr: "error: cannot open Packages database\n"})
	if err := answers[0].Err(); err == nil || !strings.Contains(err.Error(), "cannot open") {
		t.Errorf("got %v", err)
	}
}

func FuzzAnAnswerIsTheSameAloneAndMerged(f *testing.F) {
	f.Add("a", "b:i386", "apt-get\ninstall ok installed\tdpkg\tamd64\t1\t\nhold ok installed\tb\ti386\t1\ta (= 1), c\n")
	f.Add("a.noarch", "*", "dnf x86_64\ninstall ok installed\ta\tnoarch\t1-1\ta,/bin/sh,\n\t\t\t")
	f.Add("b", "a", "apk\ninstall ok installed\ta\tany\t1-r0\nprovides a any 1-r0\tb\t\n")
	f.Fuzz(func(t *testing.T, first, second, stdout string) {
		out := modules.Output{Stdout: stdout}
		alone, _ := splitRecords([]string{first}, out)
		merged, _ := splitRecords([]string{second, first}, out)
		if !slices.Equal(alone, merged[1:]) {
			t.Errorf("%v alone, and %v merged", alone, merged[1])
		}
	})
}
