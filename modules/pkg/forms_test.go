package pkg

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// These tests hold the forms of output that no host of the suite prints.

func wantText[T any](t *testing.T, got T, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func leftoverNames(t *testing.T, d driver, log, answer string) (names []string) {
	t.Helper()
	found, err := d.parseLeftovers(log, answer, scope{})
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range found {
		names = append(names, l.name+"/"+strings.Fields(l.why)[0])
	}
	return names
}

// Recorded from apk-tools 2.14.10 and 3.0.6.
func TestFormsOfApk(t *testing.T) {
	const policy = `demo-lib policy:
  1.0-r0:
    lib/apk/db/installed
    http://127.0.0.1:8990/demo
  2.0-r0:
    http://127.0.0.1:8990/demo
  9.0-r0:
    @vendor http://127.0.0.1:8990/vendor
`
	for world, want := range map[string]string{"demo-lib=1.0-r0\n": "2.0-r0", "demo-lib@vendor\n": "9.0-r0", "*@vendor\n": "9.0-r0", "other@vendor\n": "2.0-r0"} {
		answers, _ := splitOffers(apk{}, []string{"demo-lib"}, modules.Output{Stdout: policy + apkWorldMark + world})
		s := &system{inventory: newInventory(apkDatabase, "")}
		wantText(t, s.parseAvailability("demo-lib", answers[0].Stdout).candidate, want)
	}

	steps, _ := apk{}.parseUpgrades(`( 1/12) Installing demo-dep (1.5-r2)
( 2/12) Upgrading demo-lib@vendor (1.0-r0 -> 9.0-r0)
( 3/12) Purging demo-tool (2.0-r0)
OK: 16 KiB in 4 packages
`)
	wantText(t, steps, "[{demo-dep  1.5-r2 0} {demo-lib  9.0-r0 0}]")
	wantText(t, leftoverNames(t, apk{}, "", "Installed:                                Available:\n"+
		"demo-kernel-1.0-r0                      < 2.0-r0 \ndemo-3d-lib-1.0_rc1-r0                  < 2.0-r0 \n"), "[demo-kernel/held demo-3d-lib/held]")
	wantText(t, apk{}.parseHolds("a\nb=1.0-r0\nc@edge~1.2\nd>=1\n!e<2\nf><Q1v4OJ=\n"), "[b c f]")

	for output, want := range map[string]string{
		"WARNING: updating and opening http://h/dead: could not connect to server (check repositories file)\n2 unavailable, 0 stale; 14 distinct packages available\n": "[http://h/dead: could not connect to server (check repositories file)]",
		"WARNING: updating http://h/x86_64/APKINDEX.tar.gz: HTTP 404: Not Found\n0 unavailable, 1 stale; 4 distinct packages available\n":                              "[http://h/x86_64/APKINDEX.tar.gz: HTTP 404: Not Found]",
		"demo [http://h/demo]\nOK: 12 distinct packages available\n":                                                                                                   "[]",
	} {
		wantText(t, apk{}.parseRefresh(output).down, want)
	}
	for cause, want := range map[string]bool{"temporary error (try again later)": true, "Resource temporarily unavailable": true, "Permission denied": false} {
		if got := (apk{}).lockMessage(modules.Output{Status: 99, Stderr: "ERROR: Unable to lock database: " + cause}); (got != "") != want {
			t.Errorf("for %q, got %q", cause, got)
		}
	}
}

// Written from the source of yum 3.4.3.
func TestFormsOfYum(t *testing.T) {
	y := drivers[platform.Yum]
	const list = `Loaded plugins: fastestmirror

demo-lib.x86_64                     1:2.0-1.el7                     updates
demo-with-a-name-that-is-too-long-for-its-column.noarch
                                    2.0-1.el7                       updates
Obsoleting Packages
demo-new.noarch                     1.0-1.el7                       updates
    demo-old.noarch                 0.9-1.el7                       @base
` + someUpgrades + "\n"
	upgrades, _ := y.parseUpgrades(list)
	wantText(t, upgrades, "[{demo-lib x86_64 1:2.0-1.el7 0} {demo-with-a-name-that-is-too-long-for-its-column noarch 2.0-1.el7 0}]")
	if _, err := y.parseUpgrades(someUpgrades + "\n"); err == nil {
		t.Error("status 100 without rows passed for no upgrades")
	}

	const table = `Updating:
 demo-with-a-name-that-is-too-long-for-its-column
                  noarch      2.0-1.el7        updates      6.1 k
Installing for dependencies:
 demo-dep         noarch      1:1.5-2          base         6.0 k
Skipped (dependency problems):
 demo-lib         x86_64      1:2.0-1.el7      updates      6.0 k

Transaction Summary
`
	steps, _ := y.parseSimulation(table)
	wantText(t, steps, "[{demo-with-a-name-that-is-too-long-for-its-column noarch 2.0-1.el7 0} {demo-dep noarch 1:1.5-2 0}]")
	wantText(t, leftoverNames(t, y, table, list)[0], "demo-lib/skipped")

	fixes, _ := y.(advisor).parseFixes("i RHSA-2020:1 Important/Sec. demo-lib-1:1.0-1.el7.x86_64\n  ALAS2-2 medium/Sec.    demo-dep-2-3.amzn2.noarch\nupdateinfo list done\n")
	wantText(t, fixes, "[{demo-lib x86_64 1:1.0-1.el7 0} {demo-dep noarch 2-3.amzn2 0}]")
	wantText(t, y.parseHolds("0:demo-lib-1.0-1.el7.*\n!0:demo-bad-1.0-1.*\n"), "[demo-lib]")
	wantText(t, y.parseRefresh("failure: repodata/repomd.xml from dead: [Errno 256] No more mirrors to try.\n").down, "[failure: repodata/repomd.xml from dead: [Errno 256] No more mirrors to try.]")

	if script := y.install([]item{{name: "demo-dep", version: "1:1.5-2", downgrade: true}}, options{NoRecommends: true}); !strings.HasSuffix(script, "' downgrade demo-dep-1.5-2") || strings.Contains(script, "weak") {
		t.Errorf("yum would be run as %s", script)
	}
	if script := askOffers(y, []string{"a"}, options{UpdateHolds: new(true)}); strings.Count(script, withoutHolds) != 2 {
		t.Errorf("holds would hide the offers of %s", script)
	}
}

func TestFormsOfOtherReleases(t *testing.T) {
	// Written from the source of apt 2.7 and 3.
	wantText(t, leftoverNames(t, apt{}, `The following upgrades have been deferred due to phasing:
  demo-app demo-lib:i386
The following packages have been kept back:
   demo-kernel (1.0 => 2.0)
Not upgrading yet due to phasing:
  demo-conf

Not upgrading:
  demo-tool
The following packages will be upgraded:
  demo-dep
`, ""), "[demo-app/deferred demo-lib/deferred demo-kernel/kept demo-conf/deferred demo-tool/kept]")

	// The notice of Amazon Linux 2023.
	wantText(t, leftoverNames(t, drivers[platform.Dnf], "      dnf upgrade --releasever=2023.6.1\n\n      dnf upgrade --releasever=2023.7.2\nNothing to do.\n", ""), "[release 2023.7.2/in]")

	// pacman names each mirror that fails, also if the next one answers.
	const mirror = "error: failed retrieving file 'core.db' from a.example : Connection refused\n"
	wantText(t, len(pacman{}.parseRefresh(mirror).down), "0")
	wantText(t, len(pacman{}.parseRefresh(mirror+mirror+"error: failed to synchronize all databases\n").down), "1")
}

func FuzzNoOutputPanicsADriver(f *testing.F) {
	f.Add("a policy:\n  1:\n    @\n" + apkWorldMark + "= @ !" + partMark + "Installing:\n a b 1-1 \n")
	f.Fuzz(func(_ *testing.T, output string) {
		for _, d := range drivers {
			d.parseRefresh(output)
			d.parseHolds(output)
			_, _ = readOffers(d, output)
			_, _ = d.parseUpgrades(output)
			_, _ = d.parseSimulation(output)
			_, _ = d.parseLeftovers(output, output, scope{})
			if a, advises := d.(advisor); advises {
				a.parseFixes(output)
			}
		}
	})
}
