package pkg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/pins"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// tested keeps an installation to the versions that an earlier job has tested.
type tested struct {
	*installation
	set *pins.Set
	// dragged holds the installed packages that go to an untested version, as a target needs that.
	dragged []string
}

// keepingToTested returns nil if the job is free to take any version. Otherwise it refreshes the indexes if that is due.
func (in *installation) keepingToTested(ctx context.Context) (*tested, error) {
	set := pins.From(ctx)
	if set == nil {
		return nil, nil
	}
	if _, err := in.dueRefresh(in.options, in.refreshByDefault, false).run(ctx, in.system); err != nil {
		return nil, err
	}
	return &tested{installation: in, set: set}, in.lookAtAll(ctx)
}

// withTestedVersions returns the targets as they are, unless the job keeps to tested versions.
func (in *installation) withTestedVersions(ctx context.Context, targets []wanted) ([]wanted, []string, error) {
	if len(targets) == 0 {
		return nil, nil, nil
	}
	t, err := in.keepingToTested(ctx)
	if t == nil || err != nil {
		return targets, nil, err
	}
	return t.resolve(ctx, targets)
}

// listed returns a package's tested versions, from new to old. Changes name a host's several kernels with commas.
func (t *tested) listed(name string) []string {
	versions := strings.FieldsFunc(strings.Join(t.set.Versions[name], ","), func(r rune) bool { return r == ',' })
	slices.SortFunc(versions, func(a, b string) int { return t.db.compare(b, a) })
	return slices.Compact(versions)
}

// ahead returns those of them that would be no downgrade, and no reinstallation.
func (t *tested) ahead(name string) []string {
	return only(t.listed(name), func(version string) bool { return t.newer(name, availability{candidate: version}) != "" })
}

// choose returns the version to go to for each listed package that has one ahead. It fails if those are gone.
func (t *tested) choose(ctx context.Context, names []string) ([]wanted, error) {
	names = only(names, func(name string) bool { return len(t.ahead(name)) > 0 })
	availabilities, err := t.availabilities(ctx, names, t.options, false, false)
	if err != nil {
		return nil, err
	}
	var chosen []wanted
	var gone []error
	for _, name := range names {
		offered := availabilities[name].versions
		there := only(t.ahead(name), func(version string) bool { return slices.Contains(offered, version) })
		switch {
		case len(there) > 0:
			chosen = append(chosen, wanted{name: name, version: there[0]})
		case !slices.ContainsFunc(t.versions(name), func(version string) bool { return slices.Contains(t.listed(name), version) }):
			gone = append(gone, fmt.Errorf("%s %s, which %s tested, is in none of this host's repositories.", name, strings.Join(t.ahead(name), " or "), t.set.From))
		}
	}
	if len(gone) > 0 {
		return nil, decide.NotReady(errors.Join(gone...))
	}
	return chosen, nil
}

// resolve gives the listed targets that have no version of their own the tested one, and adds what [tested.complete] does.
// An installed package that is not listed stays as it is.
func (t *tested) resolve(ctx context.Context, targets []wanted) (resolved []wanted, warnings []string, err error) {
	var open, unlisted []string
	for _, w := range targets {
		switch {
		case w.source != "" || (w.version != "" && w.version != latestVersion):
			resolved = append(resolved, w)
		case len(t.ahead(w.name)) > 0:
			open = append(open, w.name)
		case !t.has(w.name, record.installed):
			resolved = append(resolved, w)
		case t.Reinstall:
			resolved = append(resolved, wanted{name: w.name, version: slices.MaxFunc(t.versions(w.name), t.db.compare)})
		default:
			unlisted = append(unlisted, w.name)
		}
	}
	chosen, err := t.choose(ctx, open)
	if err != nil {
		return nil, nil, err
	}
	availabilities, err := t.availabilities(ctx, unlisted, t.options, false, false)
	if err != nil {
		return nil, nil, err
	}
	if left := only(unlisted, func(name string) bool { return t.newer(name, availabilities[name]) != "" }); len(left) > 0 {
		warnings = []string{notUpgraded(t.untested(), left)}
	}
	resolved, more, err := t.complete(ctx, append(resolved, chosen...))
	return resolved, append(warnings, more...), err
}

// untested is the reason why a package stays behind its newest version.
func (t *tested) untested() string { return "the newest version was not tested by " + t.set.From }

// complete adds the listed packages that the manager would bring along in another version than a tested one.
func (t *tested) complete(ctx context.Context, targets []wanted) (completed []wanted, warnings []string, err error) {
	if len(targets) == 0 || targets[0].source != "" {
		return targets, nil, nil
	}
	for {
		steps, out, err := t.simulated(ctx, targets)
		if err != nil {
			return nil, nil, err
		}
		isTarget := map[string]bool{}
		for _, w := range targets {
			isTarget[w.name] = true
		}
		var astray []string
		t.dragged = nil
		for _, step := range only(steps, func(w wanted) bool { return !isTarget[w.name] && !slices.Contains(t.listed(w.name), w.version) }) {
			if len(t.ahead(step.name)) > 0 {
				astray = append(astray, step.name)
			}
			if t.has(step.name, record.installed) {
				t.dragged = append(t.dragged, step.name)
			}
		}
		if out.Err() != nil {
			// apt tries only a dependency's newest version, and names the dependency if that does not fit.
			astray = only(mentioned(out), func(name string) bool { return !isTarget[name] })
		}
		more, err := t.choose(ctx, astray)
		switch {
		case err != nil:
			return nil, nil, err
		case len(more) > 0:
			targets = slices.Concat(targets, more)
		case out.Err() != nil:
			return nil, nil, decide.NotReady(fmt.Errorf("The versions that %s tested cannot be installed: %s", t.set.From, lastLines(strings.TrimSpace(out.Stdout+out.Stderr))))
		case len(t.dragged) > 0:
			return targets, []string{"Upgraded to versions that " + t.set.From + " did not test, as others need them: " + strings.Join(t.dragged, ", ")}, nil
		default:
			return targets, nil, nil
		}
	}
}

// mentioned returns the words of a manager's complaint, each once.
func mentioned(out modules.Output) []string {
	return slices.Compact(slices.Sorted(strings.FieldsSeq(out.Stdout + "\n" + out.Stderr)))
}
