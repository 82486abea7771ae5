//go:build unix

package released

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

// A rig is an empty project and fresh hosts, set up for one sample.
type rig struct {
	*plantest.Project
	t     *testing.T
	hosts []host // the first is the one that plan was killed on
}

func startFleet(t *testing.T) *testenv.Fleet { return testenv.System(t, testenv.Options{Hosts: 2}) }

func newRig(t *testing.T, fleet *testenv.Fleet, s sample) rig {
	t.Helper()
	r := rig{Project: plantest.New(t, fleet), t: t}
	var resets sync.WaitGroup
	for _, h := range fleet.Hosts[:len(s.want.traces)] {
		r.hosts = append(r.hosts, host{h, t})
		resets.Go(h.Reset)
	}
	resets.Wait()
	for _, h := range r.hosts {
		h.sh(baseSetup + s.setup)
	}
	switch s.login {
	case asRoot:
	case withSudo:
		r.AsSudo()
	case withoutSudo:
		r.Roster = filepath.Join(t.TempDir(), "roster.yaml")
		writeFile(t, r.Roster, strings.ReplaceAll(readFile(t, fleet.SudoRoster), "  sudo: true\n", ""))
	}
	return r
}

// localPaths gives, by the placeholder that a sample has for it, each path that differs from run to run.
func (r rig) localPaths() map[string]string {
	return map[string]string{"@ROOT@": r.Root, "@ROSTER@": r.Roster, "@SSH_CONFIG@": r.SSHConfig}
}

func (r rig) journalFiles() []string {
	paths, err := filepath.Glob(filepath.Join(r.StateDir, "jobs", "*", "*"))
	check(r.t, err)
	return paths
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), 0o644))
}
