package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// step is one part of an update.
type step struct {
	// subject and action read as "SUBJECT would be ACTION" and "SUBJECT was ACTION".
	subject, action string
	script          string
	changes         *modules.Map
	// advice goes with git's error.
	advice string
}

func (l latest) decideUpdate(ctx context.Context) (modules.Decision, error) {
	if l.goal.commit == "" && l.local.head != "" && !l.Bare {
		return modules.Decision{}, errors.New("Remote repository is empty, cannot update from a non-empty to an empty repository")
	}
	if tag := l.local.refs[l.goal.ref]; strings.HasPrefix(l.goal.ref, tags) && tag != "" && tag != l.goal.commit && !l.ForceReset.onUpdate {
		return modules.Decision{}, fmt.Errorf("The tag '%s' is at %s on the remote, but at %s here. Set 'force_reset' to True to force this update.", l.Rev, short(l.goal.commit), short(tag))
	}
	relation, moves, err := l.planMoves(ctx)
	if err != nil {
		return modules.Decision{}, err
	}
	fetches := l.planFetches(relation)
	if len(fetches)+len(moves) == 0 {
		return decide.Settled("%s", l.unchangedComment())
	}
	prediction := modules.Outcome{Changes: modules.MapOf()}
	for _, s := range slices.Concat(fetches, moves) {
		s.report(&prediction, "would be")
	}
	return modules.Decision{Outcome: prediction, Act: func(ctx context.Context) (done modules.Outcome, err error) {
		done.Changes = modules.MapOf()
		if err := l.runSteps(ctx, fetches, &done); err != nil {
			return done, err
		}
		// Only now can the goal be compared with what is checked out.
		relation, moves, err := l.planMoves(ctx)
		if err == nil && relation == unfetched {
			err = fmt.Errorf("Fetch did not successfully retrieve rev '%s' from %s", l.Rev, l.url())
		}
		if err == nil {
			err = l.runSteps(ctx, moves, &done)
		}
		return done, err
	}}, nil
}

func (l latest) unchangedComment() string {
	switch {
	case !strings.HasPrefix(l.local.head, l.goal.commit) && !l.UpdateHead:
		return fmt.Sprintf("%s is already present, but update_head=False. HEAD stays at %s.", l.goal.label, short(l.local.head))
	case l.local.dirty:
		return "Repository " + l.Target + " is up-to-date, but with uncommitted changes. Set 'force_reset' to True to purge uncommitted changes."
	}
	return "Repository " + l.Target + " is up-to-date"
}

func (s step) report(to *modules.Outcome, verb string) {
	to.Comment = strings.TrimSpace(fmt.Sprintf("%s %s %s %s.", to.Comment, s.subject, verb, s.action))
	for key, change := range s.changes.All() {
		to.Changes.Set(key, change)
	}
}

func (l latest) runSteps(ctx context.Context, steps []step, done *modules.Outcome) error {
	for _, s := range steps {
		if err := l.do(ctx, l.call, "update", l.access+enter(l.Target)+s.script); err != nil {
			return fmt.Errorf("%s could not be %s: %w%s", s.subject, s.action, err, s.advice)
		}
		s.report(done, "was")
	}
	return nil
}

// planFetches lists what is to be done before the work tree is touched.
func (l latest) planFetches(relation ancestry) []step {
	var steps []step
	key := "remote." + l.Remote + ".url"
	if stored := l.local.settings[key]; stored == "" {
		script := "git remote add -- " + shell.Join(l.Remote, l.url())
		steps = append(steps, step{subject: "Remote '" + l.Remote + "'", action: "set to " + l.url(), script: script, changes: modules.MapOf("new", l.url()+" => "+l.Remote)})
	} else if stored != l.url() {
		script := "git config -- " + shell.Join(key, l.url())
		steps = append(steps, step{subject: "Remote '" + l.Remote + "'", action: "changed from " + stored + " to " + l.url(), script: script})
	}
	if gone := l.local.refs.namesLackingIn(l.remote, tags); l.SyncTags && len(gone) > 0 {
		script := "git tag -d -- " + shell.Join(gone...)
		steps = append(steps, step{subject: "Each tag that the remote lacks", action: "removed", script: script, changes: modules.MapOf("deleted_tags", value.Strings(gone))})
	}
	fetch := step{
		subject: l.url(), action: "fetched", script: l.fetchScript(), changes: modules.MapOf(),
		advice: "\nIf its history was rewritten, set 'force_fetch' to True.",
	}
	if added := l.remote.namesLackingIn(l.local.refs, tags); l.fetchesAllTags() && len(added) > 0 {
		fetch.changes.Set("new_tags", value.Strings(added))
	}
	if l.Bare && l.goal.commit != l.local.head && l.goal.commit == l.remote[heads+l.local.branch] {
		fetch.changes.Set("revision", oldAndNew(l.local.head, l.goal.commit))
	}
	if relation == unfetched || fetch.changes.Len() > 0 || l.lagsBehind() {
		steps = append(steps, fetch)
	}
	return steps
}

func (l latest) fetchesAllTags() bool { return l.FetchTags && l.Depth == 0 }

// lagsBehind reports whether the local copy of a reference that matters differs from the remote's.
func (l latest) lagsBehind() bool {
	switch {
	case l.Mirror:
		wanted := maps.Clone(l.remote)
		delete(wanted, "HEAD")
		return !maps.Equal(wanted, l.local.refs)
	case l.Bare:
		for name, commit := range l.remote {
			if strings.HasPrefix(name, heads) && l.local.refs[name] != commit {
				return true
			}
		}
	case strings.HasPrefix(l.goal.ref, "refs/"):
		return l.local.refs[l.copyOf(l.goal.ref)] != l.goal.commit
	}
	return false
}

// copyOf names the local copy of a remote's reference.
func (l latest) copyOf(ref string) string {
	if branch, isBranch := strings.CutPrefix(ref, heads); isBranch && !l.Bare {
		return "refs/remotes/" + l.Remote + "/" + branch
	}
	return ref
}

func (l latest) fetchScript() string {
	refspec := func(ref string) string {
		if l.ForceFetch || strings.HasPrefix(ref, tags) {
			return "+" + ref + ":" + l.copyOf(ref)
		}
		return ref + ":" + l.copyOf(ref)
	}
	var refspecs []string
	switch {
	case l.Mirror:
		return "online fetch -q --prune -- " + shell.Join(l.url(), "+refs/*:refs/*")
	case l.Depth == 0 || l.Bare:
		refspecs = append(refspecs, refspec(heads+"*"))
	}
	if l.fetchesAllTags() {
		refspecs = append(refspecs, refspec(tags+"*"))
	}
	switch {
	case l.Bare || l.goal.ref == "" || l.goal.commit == "":
	case l.goal.ref == "HEAD":
		refspecs = append(refspecs, "HEAD")
	case l.Depth > 0 || (!l.FetchTags && !l.goal.isBranch()):
		refspecs = append(refspecs, refspec(l.goal.ref))
	}
	// Without -q, since only then does git say which reference it rejected.
	return "online fetch --no-recurse-submodules -- " + shell.Quote(l.url()) + " " + shell.Join(refspecs...)
}

// namesLackingIn lists the references below prefix that other does not have.
func (r refs) namesLackingIn(other refs, prefix string) []string {
	var names []string
	for _, ref := range slices.Sorted(maps.Keys(r)) {
		if name, below := strings.CutPrefix(ref, prefix); below && other[ref] == "" {
			names = append(names, name)
		}
	}
	return names
}

// planMoves lists what brings the work tree to the goal, or says which force that would take.
func (l latest) planMoves(ctx context.Context) (ancestry, []step, error) {
	if l.Bare || l.goal.commit == "" {
		return descendant, nil, nil
	}
	branch := cmp.Or(l.Branch, l.local.branch)
	switches, base := branch != l.local.branch, l.local.head
	if switches {
		base = l.local.refs[heads+branch]
	}
	relation, commit := descendant, base
	if !strings.HasPrefix(base, l.goal.commit) {
		var err error
		if relation, commit, err = l.compareCommits(ctx, l.call, l.Target, base, l.goal.commit); err != nil {
			return "", nil, err
		}
	}
	if !l.UpdateHead && !switches {
		return relation, nil, nil
	}
	var steps []step
	if switches || commit != base || (l.local.dirty && l.ForceReset.always) {
		move, err := l.planMove(relation, commit, switches)
		if err != nil {
			return "", nil, err
		}
		steps = append(steps, move)
	}
	if upstream := l.wantedUpstream(); branch != "" && l.goal.ref != "HEAD" && upstream != l.local.upstream(branch) {
		steps = append(steps, step{subject: "Tracking branch", action: "set to " + cmp.Or(upstream, "none"), script: l.trackScript()})
	}
	if update := (step{subject: "Each submodule", action: "updated", script: l.modulesScript()}); l.Submodules && commit != l.local.head {
		steps = append(steps, update)
	} else if l.Submodules && l.local.staleModules {
		update.changes = modules.MapOf("submodules", "updated")
		steps = append(steps, update)
	}
	return relation, steps, nil
}

func (l latest) wantedUpstream() string {
	if l.goal.isBranch() {
		return l.Remote + "/" + l.Rev
	}
	return ""
}

func (l latest) planMove(relation ancestry, commit string, switches bool) (step, error) {
	const refusal = "Repository would be updated from %s to %s, but %s. Set 'force_reset' to True to force this update."
	switch {
	case l.local.dirty && switches && !l.ForceCheckout:
		return step{}, fmt.Errorf("Local branch '%s' has uncommitted changes. Set 'force_checkout' to True to discard them and proceed.", l.local.branch)
	case l.local.dirty && !switches && !l.ForceReset.onUpdate:
		return step{}, fmt.Errorf(refusal, short(l.local.head), short(commit), "there are uncommitted changes")
	case relation == diverged && !l.ForceReset.onUpdate:
		return step{}, fmt.Errorf(refusal, short(l.local.head), short(commit), "this is not a fast-forward merge")
	}
	move := step{subject: "Repository", action: "fast-forwarded to " + l.goal.label, script: "git merge -q --ff-only " + commit, changes: modules.MapOf()}
	if relation == diverged || (l.local.dirty && !switches) {
		move.action, move.script = "hard-reset to "+l.goal.label, "git reset -q --hard "+commit+" --"
		move.changes.Set("forced update", true)
	} else if relation == unfetched {
		move.action = "updated to " + l.goal.label
	}
	if switches {
		force := ""
		if l.ForceCheckout {
			force = "-f "
		}
		move.subject, move.action = "Branch '"+l.Branch+"'", "checked out at "+l.goal.label
		move.script = "git checkout -q " + force + "-B " + shell.Quote(l.Branch) + " " + commit + " --"
	}
	if commit != l.local.head {
		move.changes.Set("revision", oldAndNew(l.local.head, commit))
	}
	return move, nil
}
