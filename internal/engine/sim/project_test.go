package sim

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/tests/scenario"
)

const (
	hostCount  = 4
	rosterFile = "roster.yaml"
)

// project is the operator's folder. The engine reads it from the real disk.
type project struct {
	t   *testing.T
	dir string
	// written is what the folder holds.
	written map[string]string

	scenario *scenario.Scenario
	editions scenario.Editions
	deleted  string
	edited   time.Time

	noGrouping bool
	lockout    time.Duration
}

func newProject(t *testing.T) *project {
	// Paths go into the journal. With one length of path, a byte of a write is the same byte in every run.
	dir := t.TempDir()
	dir = filepath.Join(dir, strings.Repeat("x", max(160-len(dir), 1)))
	p := &project{t: t, dir: dir}
	p.check(os.Mkdir(dir, 0o700))
	roster := ""
	for _, name := range scenario.Names(hostCount) {
		roster += name + ": {host: 127.0.0.1}\n"
	}
	roster = strings.TrimSuffix(roster, "}\n") + ", pillar: {word: of-the-last-host}}\n"
	p.check(os.WriteFile(filepath.Join(dir, rosterFile), []byte(roster), 0o600))
	return p
}

func (p *project) check(err error) {
	if err != nil {
		p.t.Fatal(err)
	}
}

// load makes the folder that of a scenario, before any edit.
func (p *project) load(s *scenario.Scenario) {
	isLoaded := p.scenario == s && p.edited.IsZero()
	p.scenario, p.editions, p.deleted, p.edited = s, scenario.Editions{}, "", time.Time{}
	if !isLoaded {
		p.write()
		p.writePython()
	}
}

func (p *project) write() {
	files := p.scenario.Files(dialect, p.editions)
	delete(files, p.deleted)
	for name := range p.written {
		if files[name] == "" {
			p.check(os.Remove(filepath.Join(p.dir, name)))
		}
	}
	for name, text := range files {
		if p.written[name] != text {
			p.check(os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
		}
	}
	p.written = files
}

// change edits or deletes one of the files.
func (p *project) change(how kind, which uint64) bool {
	names := p.scenario.FileNames(dialect)
	if len(names) == 0 {
		return false
	}
	if name := names[which%uint64(len(names))]; how == deletedFile {
		p.deleted = name
	} else {
		p.editions[name]++
	}
	if p.edited.IsZero() {
		p.edited = time.Now()
	}
	p.write()
	return true
}

// restore brings a deleted file back.
func (p *project) restore() {
	if p.deleted != "" {
		p.deleted = ""
		p.write()
	}
}

func (p *project) request() engine.Request {
	in := p.scenario.Invocation(dialect)
	// Some jobs come upon a secret when they are under way, and must seal their record then.
	var secrets []string
	if len(p.scenario.FileNames(dialect))%3 == 0 {
		secrets = []string{"word"}
	}
	return engine.Request{Command: in.Command, Target: in.Target, Subject: in.Subject, Words: in.Words, Options: engine.Options{
		Inventory: []string{filepath.Join(p.dir, rosterFile)}, Roots: []string{p.dir}, SSHConfig: "none", Timeout: patience,
		NoGrouping: p.noGrouping, UndoOnLockout: p.lockout, Secrets: secrets, Batch: in.Batch, MaxFail: in.MaxFail, BatchWait: time.Duration(in.BatchWait * float64(time.Second)),
	}}
}
