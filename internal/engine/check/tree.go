package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/engine/steps"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// TreeResult is what can be told of all files of the roots without connecting.
type TreeResult struct {
	// Files counts all that were read, and PillarFiles those of the pillar roots.
	Files, PillarFiles int
	// Each state file and plan is one of these: without a fault, sure not to run, or not checked in full.
	Sound, Failing, Unsure []string
	// Hosts are those that the files were rendered for. It is empty without an inventory.
	Hosts []string
	// WithoutPillar is set if pillar rendered for none of them.
	WithoutPillar bool
	// Groups holds what was found, by cause.
	Groups []Group
	// Warnings are those that a run would give.
	Warnings []string
}

// Group is all that was found of one cause, the most frequent first.
type Group struct {
	*Cause
	Findings []Finding
}

// Finding is one missing name, or one message, and where it comes up.
type Finding struct {
	Subject string
	Places  []value.Origin
}

// Stops reports whether something is sure not to run.
func (r *TreeResult) Stops() bool {
	return slices.ContainsFunc(r.Groups, func(g Group) bool { return g.Stops })
}

type treeChecker struct {
	*checker
	mu                sync.Mutex // guards the warnings and what was found
	tree              TreeResult
	imported          map[string]bool // the paths of .sls files that templates read as data
	found             map[*Cause]map[string][]value.Origin
	states, functions map[string]bool
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

// Tree checks each state file and plan on its own, and what the top file gives a sample of the hosts.
func Tree(ctx context.Context, p *project.Project) (*TreeResult, error) {
	t := &treeChecker{
		checker: newChecker(p, true), found: map[*Cause]map[string][]value.Origin{}, imported: map[string]bool{},
		states: setOf(p.Registry.StateNames()), functions: setOf(p.Registry.FunctionNames()),
	}
	defer t.job.Close()
	p.SendWarningsTo(func(message string) { t.warn(result.FirstLine(message)) })
	ctx = decrypt.WithGaps(ctx, &t.gaps)
	var files []sls.Surveyed
	if err := p.Tree.Survey(func(file sls.Surveyed) { files = t.read(file, files) }); err != nil {
		return nil, err
	}
	if len(files)+len(t.tree.Failing)+len(t.tree.Unsure) == 0 {
		return nil, fmt.Errorf("there is no .sls file to check in %s; name your tree's folder with --root, or pass --salt-config", strings.Join(p.Request.Options.Roots, ", "))
	}
	p.Tree.KeepPillars()
	p.Tree.PassOverUnknownGroups(func(name string, at value.Origin) { t.add(unknownGroup, name, at) })
	t.checkPillar(ctx)
	t.sample = preflightSample
	t.checkTop(ctx)
	t.sample = 1
	for _, file := range files {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		t.checkFile(ctx, file)
	}
	if t.conclude(); p.NoInventory != nil {
		t.tree.Hosts = nil
	}
	return &t.tree, nil
}

func (t *treeChecker) warn(message string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tree.Warnings = append(t.tree.Warnings, message)
}

func (t *treeChecker) add(cause *Cause, subject string, at value.Origin) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.found[cause] == nil {
		t.found[cause] = map[string][]value.Origin{}
	}
	t.found[cause][subject] = append(t.found[cause][subject], value.Origin{File: at.File, Line: at.Line})
}

// read scans a file, and adds it to those that are yet to be compiled.
func (t *treeChecker) read(file sls.Surveyed, compile []sls.Surveyed) []sls.Surveyed {
	if t.tree.Files++; file.IsPillar {
		t.tree.PillarFiles++
	}
	t.scan(file)
	if file.Fault != nil {
		t.classify(diag.Locate(file.Fault, value.Origin{File: file.Shown}), file.Shown, false)
	}
	switch {
	case file.Fault != nil && !file.IsPillar:
		t.tree.Failing = append(t.tree.Failing, file.Shown)
	case file.Name != "" && reaction.MatchString(file.Text):
		t.add(reactorFile, "a reaction to an event", value.Origin{File: file.Shown})
		t.tree.Unsure = append(t.tree.Unsure, file.Shown)
	case file.Name != "":
		return append(compile, file)
	}
	return compile
}

// checkTop checks each host's states together. Only there is a requisite that matches nothing sure to be a fault.
func (t *treeChecker) checkTop(ctx context.Context) {
	for _, host := range t.hosts(ctx) {
		t.reset()
		run, faults := t.compileStates(ctx, host, t.options(""), sls.Request{}, value.Origin{})
		if run != nil {
			t.checkHostStates(ctx, run, true)
		}
		for _, fault := range append(faults, t.Faults...) {
			if !errors.Is(fault, sls.ErrNoTopMatch) {
				t.classify(fault, "top.sls", t.tree.WithoutPillar || t.job.NoInventory != nil)
			}
		}
	}
}

func (t *treeChecker) options(env string) call.RenderOptions {
	return call.RenderOptions{Saltenv: env, Pillar: t.job.Command.Pillar}
}

// checkFile compiles a file for one host after another, until one has the data that it reads.
func (t *treeChecker) checkFile(ctx context.Context, file sls.Surveyed) {
	faults, unsure := t.checkFor(ctx, file, t.tree.Hosts[0])
	for _, host := range t.tree.Hosts[1:] {
		if !slices.ContainsFunc(slices.Concat(faults, unsure), lacksData) {
			break
		}
		if own, ownUnsure := t.checkFor(ctx, file, host); !slices.ContainsFunc(slices.Concat(own, ownUnsure), lacksData) {
			faults, unsure = own, ownUnsure
		}
	}
	if cause, subject := t.whyNoStates(file, faults); cause != nil {
		t.add(cause, subject, value.Origin{File: file.Shown})
		return
	}
	list := &t.tree.Sound
	for _, fault := range unsure {
		if missingFunction(fault) != "" {
			faults = append(faults, fault)
			continue
		}
		t.add(unchecked, doubtOf(fault), cmp.Or(fault.At, value.Origin{File: file.Shown}))
		list = &t.tree.Unsure
	}
	fails := false
	for _, fault := range faults {
		cause := t.classify(fault, file.Shown, true)
		if fails = fails || cause.Stops; cause == unchecked {
			list = &t.tree.Unsure
		}
	}
	if fails {
		list = &t.tree.Failing
	}
	*list = append(*list, file.Shown)
}

func (t *treeChecker) checkFor(ctx context.Context, file sls.Surveyed, host string) (faults, unsure diag.List) {
	t.reset()
	t.only = []string{host}
	if args := (steps.PlanArgs{Mods: staterun.Names{file.Name}, RenderOptions: t.options(file.Env)}); stepOrInclude.MatchString(file.Text) {
		t.file(ctx, args, AsItIs)
	} else {
		t.checkAlone(ctx, args, nil)
	}
	return t.Faults, t.unsure
}

// classify files a fault under its cause.
func (t *treeChecker) classify(fault *diag.Diagnostic, file string, alone bool) *Cause {
	cause, subject := causeOf(fault, alone)
	t.add(cause, subject, cmp.Or(fault.At, value.Origin{File: file}))
	return cause
}

// conclude sorts what was found, and hides the secrets in it.
func (t *treeChecker) conclude() {
	hide := t.job.Secrets.Mask
	for _, note := range t.gapNotes() {
		t.warn(note)
	}
	for i, warning := range t.tree.Warnings {
		t.tree.Warnings[i] = hide(warning)
	}
	for _, cause := range causes {
		group := Group{Cause: cause}
		for _, subject := range slices.Sorted(maps.Keys(t.found[cause])) {
			if places := t.placesOf(cause, subject); len(places) > 0 {
				group.Findings = append(group.Findings, Finding{hide(jinja.ShowUnknowns(subject)), places})
			}
		}
		slices.SortStableFunc(group.Findings, func(a, b Finding) int { return len(b.Places) - len(a.Places) })
		if len(group.Findings) > 0 {
			t.tree.Groups = append(t.tree.Groups, group)
		}
	}
}

// placesOf leaves out repeats, and the places that the scan has seen and a compilation has come to as well.
func (t *treeChecker) placesOf(cause *Cause, subject string) []value.Origin {
	places := t.found[cause][subject]
	slices.SortFunc(places, func(a, b value.Origin) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	reached := map[value.Origin]bool{}
	if cause == notReached || cause == needsOthers || cause == unchecked {
		for _, sure := range []*Cause{lackingState, lackingFunction, unknownName, otherFault} {
			for _, at := range t.found[sure][subject] {
				reached[at] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Compact(places), func(at value.Origin) bool { return reached[at] })
}
