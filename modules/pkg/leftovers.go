package pkg

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/modules"
)

// leftover is an installed package that has a newer version, which an upgrade may leave out.
type leftover struct {
	name, arch string
	why        string
	// certain is set if the manager says that it is left out. Otherwise it is, unless it is among the upgrades.
	certain bool
}

func unlessPlanned(newer []offer, why string) []leftover {
	left := make([]leftover, len(newer))
	for i, o := range newer {
		left[i] = leftover{name: o.name, arch: o.arch, why: why}
	}
	return left
}

// leftoverProbes returns the probe for what the upgrade leaves out, if the driver needs one.
func (u *upgrade) leftoverProbes(rehearse bool) []modules.Probe {
	script := u.leftovers(u.options, u.scope, rehearse)
	if script == "" || u.options.DownloadOnly {
		return nil
	}
	return []modules.Probe{{Name: "pkg.leftovers", Script: script}}
}

// findLeftovers returns why each package stays as it is, and takes those out of the targets.
// Jobs of earlier releases did not ask this, so no action may follow it.
func (u *upgrade) findLeftovers(ctx context.Context, rehearse bool) (map[string]string, error) {
	reasons := map[string]string{}
	if u.options.DownloadOnly {
		return reasons, nil
	}
	var answer string
	for _, probe := range u.leftoverProbes(rehearse) {
		var err error
		if answer, err = u.ask(ctx, "the packages that the upgrade leaves out", probe); err != nil {
			return nil, err
		}
	}
	found, err := u.parseLeftovers(u.log, answer, u.scope)
	planned := map[string]bool{}
	for _, w := range u.targets {
		planned[w.name] = true
	}
	for _, l := range found {
		name := u.key(l.name, l.arch)
		// A package that is installed by name gets its version, or the upgrade fails.
		stays := !planned[name] || (l.certain && !u.byName)
		if stays && reasons[name] == "" && u.covers(name) && !u.excludes(l.name) {
			reasons[name] = l.why
		}
	}
	u.targets = only(u.targets, func(w wanted) bool { return reasons[w.name] == "" })
	maps.Copy(reasons, u.spared)
	return reasons, err
}

func (u *upgrade) excludes(name string) bool {
	return slices.ContainsFunc(u.options.Exclude, func(pattern string) bool { return glob.Match(pattern, name) })
}

// leftBehind returns a warning for each reason of [upgrade.findLeftovers].
func (u *upgrade) leftBehind(ctx context.Context, rehearse bool) ([]string, error) {
	reasons, err := u.findLeftovers(ctx, rehearse)
	byReason := map[string][]string{}
	for name, why := range reasons {
		byReason[why] = append(byReason[why], name)
	}
	var warnings []string
	for _, why := range slices.Sorted(maps.Keys(byReason)) {
		warnings = append(warnings, notUpgraded(why, byReason[why]))
	}
	return warnings, err
}

func notUpgraded(why string, names []string) string {
	return "Not upgraded (" + why + "): " + strings.Join(slices.Sorted(slices.Values(names)), ", ")
}
