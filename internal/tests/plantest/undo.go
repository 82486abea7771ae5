package plantest

import (
	_ "embed"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
)

//go:embed sh/describe.sh
var describeScript string

// describe returns the lines that stand for Host: its files, packages and units, and what a script adds.
func (p *Project) describe(more string) []string {
	p.t.Helper()
	return strings.Split(p.Sh("("+describeScript+") || exit\n"+more), "\n")
}

// Undo takes back the job of the last ApplyUndoable, and returns Host's results.
func (p *Project) Undo(flags ...string) (States, Result) {
	p.t.Helper()
	result := p.Plan(append([]string{"undo", "--out", "json", p.undoable}, flags...)...)
	return statesIn(p.returnIn(result)), result
}

// ApplyUndoable is Apply with --undoable, for Undo.
func (p *Project) ApplyUndoable(sls string, flags ...string) States {
	p.t.Helper()
	states := p.Apply(sls, append([]string{"--undoable"}, flags...)...)
	jobs, err := os.ReadDir(filepath.Join(p.StateDir, "jobs"))
	if err != nil || len(jobs) == 0 {
		p.t.Fatalf("no job was stored: %v", err)
	}
	p.undoable = jobs[len(jobs)-1].Name()
	return states
}

// ApplyAndUndo applies a Lifecycle's states with --undoable, undoes them, and wants Host as it was. It returns the
// results of applying them, which may have failed.
func (p *Project) ApplyAndUndo(l Lifecycle) States {
	p.t.Helper()
	before := p.describe(l.Snapshot)
	applied := p.ApplyUndoable(l.SLS, l.Flags...)
	if l.Verify != "" {
		if out, err := p.Host.Sh(strict(l.Verify)); err != nil {
			p.t.Fatalf("with --undoable, Verify fails: %s%v\nafter%v", out, err, applied)
		}
	}
	undone, result := p.Undo()
	if result.Status != 0 {
		p.t.Fatalf("the undo failed:%v\nafter%v\n%s", undone, applied, result.Stderr)
	}
	after := p.describe(l.Snapshot)
	if differences := slices.Concat(lacking("- ", before, after, l.Stays), lacking("+ ", after, before, l.Stays)); len(differences) > 0 {
		p.t.Fatalf("the undo has left the host different:\n%s\nThe job:%v\nThe undo:%v", strings.Join(differences, "\n"), applied, undone)
	}
	var warnings string
	for _, state := range undone {
		if given, found := state.All.Get("warnings"); found {
			warnings += value.Repr(given)
		}
	}
	for _, path := range l.Stays {
		if !strings.Contains(warnings, path) {
			p.t.Fatalf("the undo does not say that %s stays:%v\n%s", path, undone, warnings)
		}
	}
	if len(l.Stays) == 0 && warnings != "" {
		p.t.Fatalf("the host is as it was, but the undo warns: %s", warnings)
	}
	return applied
}

// lacking returns the lines that others lack, after a sign, but for those that name one of the paths.
func lacking(sign string, lines, others, paths []string) (lacked []string) {
	known := map[string]bool{}
	for _, line := range others {
		known[line] = true
	}
	for _, line := range lines {
		if !known[line] && !slices.ContainsFunc(paths, func(path string) bool { return strings.Contains(line, path) }) {
			lacked = append(lacked, sign+line)
		}
	}
	return lacked
}

// CheckUndo is a Lifecycle's first pass.
func (p *Project) CheckUndo(l Lifecycle) {
	p.t.Helper()
	applied := p.ApplyAndUndo(l)
	for function := range strings.FieldsSeq(l.Undoes) {
		if !slices.ContainsFunc(applied.Changed(), func(id string) bool { return applied[id].Function == function }) {
			p.t.Fatalf("Undoes names %s, but no such state has changed anything:%v", function, applied)
		}
	}
	for _, path := range l.Stays {
		p.Sh("rm -rf -- " + shell.Quote(path))
	}
}
