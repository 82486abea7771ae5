// Package enginetest gives the engine's packages a job to test in. Its record is
// in memory, and its hosts web1 and web2 are this machine's own sh.
package enginetest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/sshexec"
)

// File is a record.File in memory.
type File struct {
	mu    sync.Mutex
	Lines [][]byte
	// Synced counts the lines that would outlive a power cut.
	Synced int
	// Full makes every write fail.
	Full bool
}

// ErrFull is the failure of a write to a full File.
var ErrFull = errors.New("no space left on device")

func (f *File) Keep(lines ...[]byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.Full {
		return ErrFull
	}
	f.Lines = append(f.Lines, lines...)
	return nil
}

// Seal does nothing, as the lines are on no disk.
func (f *File) Seal() error { return nil }

func (f *File) SyncKept() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.Synced = len(f.Lines)
	return nil
}

// Open returns the record that the lines make, as a new process would.
func (f *File) Open(t testing.TB) *record.Job {
	t.Helper()
	j, err := record.Load("jid", f, func(yield func([]byte, error) bool) {
		for _, line := range f.Lines {
			if !yield(line, nil) {
				return
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return j
}

// Rig is a folder of state files, and the record of one job on them.
type Rig struct {
	File
	Dir string
	// Events holds what the job has stored.
	Events []result.Event

	t testing.TB
}

// New returns a Rig with no state files.
func New(t testing.TB) *Rig {
	r := &Rig{Dir: t.TempDir(), t: t}
	r.Write("inventory.yaml", "web1: {}\nweb2: {}")
	return r
}

// Write puts a file into the folder. In its text, $DIR stands for that folder.
func (r *Rig) Write(name, text string) {
	r.t.Helper()
	if err := os.WriteFile(filepath.Join(r.Dir, name), []byte(strings.ReplaceAll(text, "$DIR", r.Dir)), 0o600); err != nil {
		r.t.Fatal(err)
	}
}

// Words returns those of a file in the folder, with spaces between.
func (r *Rig) Words(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.Dir, name)) // a missing file has none
	return strings.Join(strings.Fields(string(text)), " ")
}

// Project loads a request, with the folder as its root.
func (r *Rig) Project(request project.Request) *project.Project {
	r.t.Helper()
	request.Options.Roots, request.Options.Inventory = []string{r.Dir}, []string{filepath.Join(r.Dir, "inventory.yaml")}
	p, err := project.Open(r.t.Context(), request, project.Setup{Registry: engine.NewRegistry(), Runners: engine.Runners()})
	if err != nil {
		r.t.Fatal(err)
	}
	return p
}

// Job returns the job as the next process to work on it has it.
func (r *Rig) Job() *job.Job {
	r.t.Helper()
	// This machine's own sh runs no groups.
	p := r.Project(project.Request{Command: project.CommandExec, Target: "*", Subject: "test.ping", Options: project.Options{NoGrouping: true}})
	j := job.New(job.Setup{
		Project: p, JID: "jid", Record: r.Open(r.t), Events: events{r}, Report: &result.Report{},
		Pool: localPool{}, Local: transport.Local, Resumed: len(r.Lines) > 0,
	})
	j.Record.SaveRequest(p.Request)
	r.t.Cleanup(j.Close)
	return j
}

// Frame returns that of a function on web1, in the next process.
func (r *Rig) Frame() *call.Frame {
	r.t.Helper()
	j := r.Job()
	s := session.Open(j, j.Node("web1"), session.Terms{Tape: j.Record.Rollout().Try("web1").Tape, Secrets: j.Secrets})
	r.t.Cleanup(s.Close)
	host := s.Live(s.Tape.Function(), nil)
	host.Allow(session.Rights{Act: true})
	return &call.Frame{Session: s, Host: host, View: &call.View{}}
}

type events struct{ rig *Rig }

func (e events) Append(public result.Event, _ *result.Event) error {
	e.rig.mu.Lock()
	defer e.rig.mu.Unlock()
	e.rig.Events = append(e.rig.Events, public)
	return nil
}

func (events) Sync() error { return nil }

type localPool struct{}

func (localPool) Open(sshexec.Endpoint, sshexec.Use) transport.Link { return transport.Local() }

func (localPool) Route(context.Context, sshexec.Endpoint) (sshexec.Route, error) {
	return sshexec.Route{}, errors.ErrUnsupported
}

func (localPool) Close() error { return nil }

// Equal compares values as they print.
func Equal(t testing.TB, what string, got, want any) {
	t.Helper()
	expect.Equal(t, what, got, want)
}
