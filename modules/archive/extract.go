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
)

// comparison is how the destination differs from an archive's members.
type comparison struct {
	needed     bool
	wrongOwner bool
	wrongType  []string // paths of another type than their member
	tops       []string // the archive's top-level paths that exist
}

func (e *extraction) compare(ctx context.Context, all members) (comparison, error) {
	kinds, err := all.paths(e.Options.strip)
	if err != nil {
		return comparison{}, err
	}
	if tops, anyFile := all.tops(e.Options.strip); e.EnforceToplevel && (len(tops) > 1 || anyFile) {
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
	changed := e.SourceHashUpdate && e.record.sum != "" && !e.record.describes(e.archive.Sum)
	found := comparison{needed: e.Overwrite || e.record.unfinished || changed, wrongOwner: ownerReport != ""}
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

func fits(have, want byte) bool { return have == want || (want == typeNotADir && have != typeDir) }

// ownership returns sh that prints something if a file has the wrong owner, and mends that if asked to.
func (e *extraction) ownership(all members, fix bool) string {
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
		roots, _ = all.tops(e.Options.strip)
		for i, top := range roots {
			roots[i] = e.directory() + top
		}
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

func (e *extraction) extract(ctx context.Context, all members) (modules.Outcome, error) {
	found, err := e.compare(ctx, all)
	if err != nil {
		return modules.Outcome{}, err
	}
	script, err := e.open(ctx)
	if err != nil {
		return modules.Outcome{}, err
	}
	changes := value.NewMap()
	script += e.beginRecord()
	for words := range hostfile.Words(e.clearing(found, changes)) {
		script += "rm -rf " + words + " || exit\n"
	}
	script += hostfile.MakeDirs(e.Name, hostfile.Owner{User: e.User}, "") + "cd " + hostfile.Word(e.Name) + " || exit\n" +
		e.command() + " >&2 || exit\n" + e.ownership(all, true) + endRecord
	out, err := hostfile.Act(ctx, e.c, modules.Action{
		Name: "extract", Script: script, Stdin: record{sum: e.archive.Sum.Hex, members: all}.encode(),
		Recovery: "Run the state again: it extracts the archive anew.",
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
	case e.usesUnzip():
		return `unpack -oq "$a"`
	case e.Format == "zip":
		return "untar -x -o" // a zip has no owners
	}
	return "untar -x " + shell.Join(e.Options.words...)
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
func (e *extraction) reported(all members) *modules.List {
	if e.TrimOutput > 0 {
		all = all[:min(len(all), int(e.TrimOutput))]
	}
	names := value.NewList()
	for _, m := range all {
		if e.Format == "tar" && !e.Options.given {
			m.name = strings.TrimRight(m.name, "/")
		}
		if m.stripped(e.Options.strip) != "" {
			names.Append(m.name)
		}
	}
	return names
}
