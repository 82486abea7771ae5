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

// leftBehind returns a warning for each reason why packages stay as they are, and takes those out of the targets.
// Jobs of earlier releases did not ask this, so no action may follow it.
func (u *upgrade) leftBehind(ctx context.Context, rehearse bool) ([]string, error) {
	if u.options.DownloadOnly {
		return nil, nil
	}
	var answer string
	for _, probe := range u.leftoverProbes(rehearse) {
		var err error
		if answer, err = u.ask(ctx, "the packages that the upgrade leaves out", probe); err != nil {
			return nil, err
		}
	}
	found, err := u.parseLeftovers(u.log, answer, u.scope)
	if err != nil {
		return nil, err
	}
	planned := map[string]bool{}
	for _, w := range u.targets {
		planned[w.name] = true
	}
	left, byReason := map[string]bool{}, map[string][]string{}
	for _, l := range found {
		name := u.key(l.name, l.arch)
		excluded := slices.ContainsFunc(u.options.Exclude, func(pattern string) bool { return glob.Match(pattern, l.name) })
		if !left[name] && (l.certain || !planned[name]) && u.covers(name) && !excluded {
			left[name], byReason[l.why] = true, append(byReason[l.why], name)
		}
	}
	u.targets = only(u.targets, func(w wanted) bool { return !left[w.name] })
	var warnings []string
	for _, why := range slices.Sorted(maps.Keys(byReason)) {
		slices.Sort(byReason[why])
		warnings = append(warnings, "Not upgraded ("+why+"): "+strings.Join(byReason[why], ", "))
	}
	return warnings, nil
}
