package requisite

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/result"
)

// findings is the set of things that a state's requisites say about it. The
// rules are those of Salt's State.check_requisite.
type findings uint

const (
	met findings = 1 << iota
	failed
	watchedChange
	nothingFailed  // an onfail target succeeded
	nothingChanged // an onchanges target has no changes
	changed        // an onchanges target has some
	wouldChange    // a prereq target is about to change
	wouldNotChange
)

func (f findings) has(oneOf findings) bool { return f&oneOf != 0 }

func find(kind string, target *ending, hasChange bool) findings {
	verdict := target.verdict
	if target.excused {
		verdict = result.True
	}
	handles := isOnfail(kind)
	switch {
	case handles && verdict == result.True:
		return nothingFailed
	case !handles && verdict == result.False:
		return failed
	case strings.HasPrefix(kind, "onchanges") && hasChange:
		return changed
	case strings.HasPrefix(kind, "onchanges"):
		return nothingChanged
	case strings.HasPrefix(kind, "watch") && hasChange:
		return watchedChange
	case kind == prereq && verdict == result.WouldChange:
		return wouldChange
	case kind == prereq:
		return wouldNotChange
	case target.notRun:
		return 0
	}
	return met
}

// settle applies "one target is enough" to the findings of one kind.
func settle(kind string, f findings) findings {
	if !strings.HasSuffix(kind, "_any") && kind != "onfail" {
		return f
	}
	if f.has(met | watchedChange | changed) {
		f &^= failed
	}
	if f.has(met) {
		f &^= nothingFailed
	}
	return f
}

// judgement is what becomes of a state whose requisites have all run.
type judgement struct {
	// instead is the result of a state that does not run.
	instead *result.State
	// watched holds the watched states that changed.
	watched []int
	// failures holds the states whose failure fires an onfail, and changes those whose change fires an onchanges.
	failures, changes []int
}

func (w *walk) judge(state int, edges []edge) judgement {
	var all findings
	var failedIDs []string
	var fired judgement
	var watched []int
	byKind := map[string]findings{}
	failures := failureList{walk: w}
	for _, e := range edges {
		s := w.summarize(e)
		byKind[e.kind] |= s.findings
		for _, target := range s.notable {
			r := w.resultOf(e, target)
			f := find(e.kind, r, w.changed(e, target, Call{State: state, Mode: Apply}))
			byKind[e.kind] |= f
			if r.failed() && !r.excused {
				failedIDs = append(failedIDs, w.States[target].SLS+"."+w.States[target].ID)
			}
			if f.has(watchedChange) {
				watched = append(watched, target)
			}
			if f.has(changed) {
				fired.changes = append(fired.changes, target)
			} else if isOnfail(e.kind) {
				failures.add(target)
			}
		}
	}
	fired.failures = failures.states
	for kind, f := range byKind {
		all |= settle(kind, f)
	}
	switch {
	case all.has(failed):
		slices.Sort(failedIDs)
		return w.refuse(state, "One or more requisite failed: "+strings.Join(slices.Compact(failedIDs), ", "))
	case all.has(wouldNotChange) && !all.has(wouldChange):
		return w.skip(state, "No changes detected", prereq)
	case all.has(nothingFailed) && !all.has(changed):
		return w.skip(state, "State was not run because onfail req did not change", onfail)
	case all.has(nothingChanged) && !all.has(changed):
		return w.skip(state, "State was not run because none of the onchanges reqs changed", onchanges)
	case all.has(watchedChange) && w.runner.Watches(state):
		fired.watched = watched
	case all.has(nothingFailed):
		return w.skip(state, "State was not run because onfail req did not change", onfail)
	}
	return fired
}

// failureList collects failed states, each once.
type failureList struct {
	walk   *walk
	states []int
	has    map[int]bool
	// searched holds the lists whose failures are all there.
	searched map[*Targets]bool
}

// add adds a state if it has failed, and likewise those that it needs, as they may be why.
func (l *failureList) add(state int) {
	if !l.walk.hasFailed(state) || l.has[state] {
		return
	}
	if l.has == nil {
		l.has, l.searched = map[int]bool{}, map[*Targets]bool{}
	}
	l.states, l.has[state] = append(l.states, state), true
	for _, needs := range l.walk.Needs(state) {
		if l.searched[needs] {
			continue
		}
		for _, need := range needs.States {
			l.add(need)
		}
		l.searched[needs] = true
	}
}

func (w *walk) refuse(state int, comment string) judgement {
	r := w.Blank(state)
	r.Verdict, r.Comment = result.False, comment
	return judgement{instead: &r}
}

// skip is for a state that a family of requisites does not call for.
func (w *walk) skip(state int, comment, family string) judgement {
	r := w.Blank(state)
	r.Verdict, r.Comment, r.NotRun = result.True, comment, family != prereq
	r.Skipped, r.Why = true, w.whySkipped(state, family)
	return judgement{instead: &r}
}
