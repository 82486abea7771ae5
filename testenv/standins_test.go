package testenv_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

var dangerous = strings.Fields("reboot shutdown poweroff halt systemctl systemd-run service apt-get apt-mark dpkg sudo logger")

// Each step runs only if those before it have shown it to be harmless, and a
// command that got past the stand-ins would find a decoy, not the real program.
func TestPlanCannotReachTheMachineUnderAnEmbeddedHost(t *testing.T) {
	requireNoAbsolutePaths(t)
	decoys, calls := plantDecoys(t)
	fleet := testenv.Embedded(t, testenv.Options{DemoApp: true})
	p := plantest.New(t, fleet)
	if p.Sh("id -u") == "0" {
		t.Fatal("an embedded host runs commands as root")
	}
	lookUp := "for program in " + strings.Join(dangerous, " ") + "; do command -v $program; done"
	requireAllIn(t, decoys, p.Sh("PATH=${PATH#*:}; "+lookUp))

	for _, p.Roster = range []string{fleet.Roster, fleet.SudoRoster} {
		for _, options := range [][]string{nil, {"env={A: b}", "cwd=/", "shell=/bin/sh"}} {
			found, _ := p.Exec("cmd.run", append([]string{lookUp}, options...)...)
			requireAllIn(t, fleet.Dir, value.Str(found))
		}
		p.Host.Reset()
		boot := p.Sh(readBoot)
		if result := p.Plan("apply", "web1", "patch", "--root", "../examples"); result.Status != 0 {
			t.Errorf("the example failed: %v", result)
		}
		if p.Sh(readBoot) == boot || p.Sh(`dpkg-query -W -f '${Version}' demo-lib`) != "2.0" {
			t.Error("the example did not upgrade and reboot the simulated host")
		}
		for _, call := range []string{"pkg.install demo-tool", "pkg.remove demo-tool", "service.restart demo-app", "system.reboot at_time=30 wait_for_reboot=False"} {
			words := strings.Fields(call)
			if got, status := p.Exec(words[0], words[1:]...); status != 0 {
				t.Errorf("%s gave %s", call, value.Repr(got))
			}
		}
	}
	if reached, err := os.ReadFile(calls); len(reached) > 0 || err != nil {
		t.Errorf("commands got past the stand-ins (%v):\n%s", err, reached)
	}
}

func requireNoAbsolutePaths(t *testing.T) {
	t.Helper()
	absolute := regexp.MustCompile(`/s?bin/(` + strings.Join(dangerous, "|") + `)\b`)
	read := 0
	for _, dir := range []string{"../internal", "../modules", "../plan", "../sshexec"} {
		must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if ext := filepath.Ext(path); err != nil || (ext != ".go" && ext != ".sh") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			text, err := os.ReadFile(path)
			if read++; absolute.Match(text) {
				t.Fatalf("%s names %s, which would get past PATH", path, absolute.Find(text))
			}
			return err
		}))
	}
	if read == 0 {
		t.Fatal("found no source to check")
	}
}

// plantDecoys hides the real programs behind ones that only note the call, in the file calls.
func plantDecoys(t *testing.T) (dir, calls string) {
	t.Helper()
	dir, err := os.MkdirTemp("", "decoys") // the hosts' user cannot enter t.TempDir
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	calls = filepath.Join(dir, "calls")
	plant := func(path, text string, mode os.FileMode) {
		must(t, os.WriteFile(path, []byte(text), mode))
		must(t, os.Chmod(path, mode))
	}
	must(t, os.Chmod(dir, 0o755))
	plant(calls, "", 0o666)
	for _, program := range dangerous {
		plant(filepath.Join(dir, program), "#!/bin/sh\necho \"$0 $*\" >>"+shell.Quote(calls)+"\nexit 1\n", 0o755)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return dir, calls
}

func requireAllIn(t *testing.T, dir, paths string) {
	t.Helper()
	if strings.Count("\n"+paths, "\n"+dir+"/") != len(dangerous) {
		t.Fatalf("not all of %v are found in %s:\n%s", dangerous, dir, paths)
	}
}
