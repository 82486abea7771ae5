package archive

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/manifest"
)

// comparison is how the destination differs from an archive's members.
type comparison struct {
	needed     bool
	wrongOwner bool
	wrongType  []string // paths of another type than their member
	tops       []string // the archive's top-level paths that exist
}

func (e *extraction) compare(ctx context.Context, all manifest.Members) (comparison, error) {
	kinds, err := all.Paths(e.Options.Strip)
	if err != nil {
		return comparison{}, err
	}
	if tops, anyFile := all.Tops(e.Options.Strip); e.EnforceToplevel && (len(tops) > 1 || anyFile) {
		return comparison{}, fmt.Errorf("The archive is not all in one top-level directory. To extract it to %s anyway, set enforce_toplevel to false.", e.directory())
	}
	names := slices.Sorted(maps.Keys(kinds))
	listTypes := shell.Args(names...) + typesScript.With(shell.Vars{"dir": e.directory()})
	out, err := e.c.Look(ctx, modules.Probe{Name: "archive.extracted", Script: listTypes + e.ownership(all, false)})
	if err != nil {
		return comparison{}, err
	}
	types, ownerReport, _ := strings.Cut(out.Stdout, "\n")
	if len(types) != len(names) {
		return comparison{}, fmt.Errorf("Failed to look at %s: %s", e.Name, out.Stderr)
	}
	changed := e.SourceHashUpdate && e.record.Sum != "" && !e.record.Describes(e.archive.Sum)
	found := comparison{needed: e.Overwrite || e.record.Unfinished || changed, wrongOwner: ownerReport != ""}
	for i, name := range names {
		switch have, want := types[i], kinds[name]; {
		case have == absent:
			found.needed = true
			continue
		case !fits(have, want):
			found.needed, found.wrongType = true, append(found.wrongType, name)
		}
		if !strings.Contains(name, "/") {
			found.tops = append(found.tops, name)
		}
	}
	if found.wrongType != nil && !e.Force && !e.Clean && !e.CleanParent {
		return found, fmt.Errorf("These paths in %s have another type than in the archive. Set force to remove them first.\n\n- %s", e.directory(), strings.Join(found.wrongType, "\n- "))
	}
	return found, nil
}

// absent is the letter that types.sh prints for a missing path.
const absent = '0'

func fits(have, want byte) bool {
	return have == want || (want == manifest.NotADir && have != manifest.Dir)
}

func (e *extraction) topPaths(all manifest.Members) []string {
	tops, _ := all.Tops(e.Options.Strip)
	for i, top := range tops {
		tops[i] = e.directory() + top
	}
	return tops
}

// labels returns sh that gives new top-level paths the SELinux policy's labels, unless the members bring their own.
// In a directory that was there, such as usr, they inherit its label.
func (e *extraction) labels(all manifest.Members, found comparison) string {
	if slices.Contains(e.Options.Words, "--selinux") {
		return ""
	}
	kinds, _ := all.Paths(e.Options.Strip) // compare has accepted them
	existed := map[string]bool{}
	for _, name := range found.tops {
		existed[name] = !e.Clean && !e.CleanParent
	}
	var tops []string
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		if !strings.Contains(name, "/") && !existed[name] {
			tops = append(tops, e.directory()+name)
		}
	}
	return hostfile.Relabel(tops...)
}

// ownership returns sh that prints something if a file has the wrong owner, and mends that if asked to.
func (e *extraction) ownership(all manifest.Members, fix bool) string {
	var tests []string
	if e.User != "" {
		tests = append(tests, "! -user "+shell.Quote(e.User))
	}
	if e.Group != "" {
		tests = append(tests, "! -group "+shell.Quote(e.Group))
	}
	if tests == nil {
		return ""
	}
	roots := []string{e.EnforceOwnershipOn}
	if e.EnforceOwnershipOn == "" {
		roots = e.topPaths(all)
	}
	action := "echo owner"
	if fix {
		action += "; chown -hR -- " + e.owner().Word() + ` "$@" || exit`
	}
	var script strings.Builder
	for words := range hostfile.Words(roots) {
		fmt.Fprintf(&script, `set -- %s; if [ -n "$(find "$@" \( %s \) 2>&1 | head -n 1)" ]; then %s; fi`+"\n", words, strings.Join(tests, " -o "), action)
	}
	return script.String()
}

func (e *extraction) extract(ctx context.Context, all manifest.Members) (modules.Outcome, error) {
	found, err := e.compare(ctx, all)
	if err != nil {
		return modules.Outcome{}, err
	}
	script, err := e.open(ctx)
	if err != nil {
		return modules.Outcome{}, err
	}
	changes := value.NewMap()
	script += e.place().BeginRecord()
	removed := e.clearing(found, changes)
	for words := range hostfile.Words(removed) {
		script += "rm -rf " + words + " || exit\n"
	}
	script += hostfile.MakeDirs(e.Name, hostfile.Owner{User: e.User}, "") + "cd " + hostfile.Word(e.Name) + " || exit\n" +
		e.command() + " >&2 || exit\n" + e.ownership(all, true) + e.labels(all, found) + manifest.EndRecord
	out, err := hostfile.Act(ctx, e.c, modules.Action{
		Name: "extract", Script: script, Stdin: manifest.Record{Sum: e.archive.Sum.Hex, Members: all}.Encode(),
		Recovery: "Run the state again: it extracts the archive anew.", Keeps: e.keepsOfExtracting(all, removed),
	})
	if err != nil {
		return modules.Outcome{Changes: changes}, fmt.Errorf("Failed to extract %s: %w", e.archive.Name, err)
	}
	if out.Stdout != "" {
		changes.Set("updated ownership", true)
	}
	if !e.dirFound || e.CleanParent {
		changes.Set("directories_created", value.NewList(e.directory()))
	}
	changes.Set("extracted_files", e.reported(all))
	return modules.Outcome{Changes: changes, Comment: fmt.Sprintf("%s extracted to %s", e.archive.Name, e.directory())}, nil
}

func (e *extraction) command() string {
	switch {
	case e.entries != nil:
		return e.piecewise()
	case e.usesUnzip():
		return `unpack -oq "$a"`
	case e.Format == "zip":
		return "untar -x -o" // a zip has no owners
	}
	return "untar -x " + shell.Join(e.Options.Words...)
}

// clearing returns the paths to remove first, and adds them to changes.
func (e *extraction) clearing(found comparison, changes *modules.Map) []string {
	if e.CleanParent && e.dirFound {
		changes.Set("removed", fmt.Sprintf("Directory %s was removed prior to the extraction", e.directory()))
		return []string{e.Name}
	}
	names := found.wrongType
	if e.Clean {
		names = found.tops
	}
	var paths []string
	for _, name := range names {
		paths = append(paths, path.Join(e.Name, name))
	}
	if paths != nil {
		changes.Set("removed", value.Strings(paths))
	}
	return paths
}

// reported names the members as Salt does: by Python's tarfile, which drops final slashes, or else as they are.
func (e *extraction) reported(all manifest.Members) *modules.List {
	if e.TrimOutput > 0 {
		all = all[:min(len(all), int(e.TrimOutput))]
	}
	names := value.NewList()
	for _, m := range all {
		if e.Format == "tar" && !e.Options.Given {
			m.Name = strings.TrimRight(m.Name, "/")
		}
		if m.Stripped(e.Options.Strip) != "" {
			names.Append(m.Name)
		}
	}
	return names
}
