//go:build unix

package released

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/sshplan/sshplan/internal/tests/expect"
)

var (
	recordWith = flag.String("record", "", "the plan `binary` with which TestRecord makes samples")
	recordAs   = flag.String("as", "", "the `folder` of testdata that gets them, such as version2")
)

// TestRecord makes those samples that the folder lacks.
func TestRecord(t *testing.T) {
	if *recordWith == "" {
		t.Skip("skipped: it needs -record")
	}
	if *recordAs == "" {
		t.Fatal("-record needs -as")
	}
	fleet := startFleet(t)
	for _, s := range samples {
		t.Run(s.name, func(t *testing.T) {
			dir := filepath.Join("testdata", *recordAs, s.name)
			if _, err := os.Stat(dir); err == nil {
				t.Skip("skipped: it has been recorded")
			}
			made := t.TempDir()
			newRig(t, fleet, s).record(s, made)
			check(t, os.CopyFS(dir, os.DirFS(made)))
		})
	}
}

func (r rig) record(s sample, dir string) {
	for name, text := range s.files {
		r.Write(name, strings.TrimPrefix(text, "\n")+"\n")
	}
	check(r.t, os.CopyFS(filepath.Join(dir, "project"), os.DirFS(r.Root)))
	plan := exec.CommandContext(r.t.Context(), *recordWith, r.Args(s.command...)...)
	plan.Stdout, plan.Stderr = r.t.Output(), r.t.Output()
	check(r.t, plan.Start())
	if s.fails {
		if plan.Wait() == nil {
			r.t.Fatal("the job succeeded")
		}
	} else {
		r.killAtGate(s, plan)
		if slices.Contains(s.moments, running) || slices.Contains(s.moments, cutShort) {
			r.saveHosts(filepath.Join(dir, "killed"))
		}
		r.letCommandEnd(s)
	}
	r.saveHosts(filepath.Join(dir, "ended"))
	r.saveJournal(dir)
}

func (r rig) killAtGate(s sample, plan *exec.Cmd) {
	r.hosts[0].await(atGate)
	expect.Eventually(r.t, s.killAfter+" in the journal", func() bool {
		return slices.ContainsFunc(r.journalFiles(), func(path string) bool { return strings.Contains(readFile(r.t, path), s.killAfter) })
	})
	check(r.t, plan.Process.Kill())
	if plan.Wait(); plan.ProcessState.Exited() { //nolint:errcheck // the state says it all
		r.t.Fatal("plan ended before it was killed")
	}
}

func (r rig) letCommandEnd(s sample) {
	h := r.hosts[0]
	h.sh(openGate)
	if s.reboots {
		h.await("grep -qx boot /var/log/trace")
	}
	h.await(`! pgrep -f 'sh -s plan-|\.plan-job-'`)
}

func (r rig) saveHosts(dir string) {
	controller, err := os.Hostname()
	check(r.t, err)
	for _, h := range r.hosts {
		s := h.snapshot()
		for i, f := range s.Files {
			s.Files[i].Text = strings.ReplaceAll(f.Text, "%40"+controller+"/", "%40controller/") // a lease has USER@MACHINE/JID, escaped
		}
		var text strings.Builder
		encoder := yaml.NewEncoder(&text)
		encoder.SetIndent(2)
		check(r.t, encoder.Encode(s))
		writeFile(r.t, filepath.Join(dir, h.Name+".yaml"), text.String())
	}
}

func (r rig) saveJournal(dir string) {
	for _, path := range r.journalFiles() {
		original := readFile(r.t, path)
		text := original
		for placeholder, local := range r.localPaths() {
			text = strings.ReplaceAll(text, local, placeholder)
		}
		if filepath.Base(path) == "printed.jsonl" && text != original {
			r.t.Fatal("printed.jsonl holds a local path, and replacing it would spoil the offsets in events.jsonl")
		}
		writeFile(r.t, filepath.Join(dir, strings.TrimPrefix(path, r.StateDir)), text)
	}
}
