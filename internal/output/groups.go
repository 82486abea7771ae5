package output

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/result"
)

// group is the hosts of a rollout that have the same outcome.
type group struct {
	status result.Status
	label  string
	hosts  []string
	// reason is the first host's. It varies if another's differs in a name, an address or a number.
	reason string
	varies bool
}

var mildestFirst = []result.Status{result.Succeeded, result.NotStarted, result.Running, result.Paused, result.Unreachable, result.Unknown, result.Failed}

// groupHosts groups returns by outcome, with failures last.
func groupHosts(returns []result.Return, test bool) []group {
	var groups []group
	place := map[[2]string]int{}
	for i := range returns {
		ret := &returns[i]
		label, reason, common := ret.Outcome(test), ret.Reason(), ret.ReasonInCommon()
		if ret.Status == result.Running {
			reason, common = "", "" // the ending has a list of its own for that
		}
		key := [2]string{label, common}
		if _, known := place[key]; !known {
			place[key], groups = len(groups), append(groups, group{status: ret.Status, label: label, reason: reason})
		}
		g := &groups[place[key]]
		g.hosts, g.varies = append(g.hosts, ret.Host), g.varies || reason != g.reason
	}
	slices.SortStableFunc(groups, func(a, b group) int {
		return cmp.Or(slices.Index(mildestFirst, a.status)-slices.Index(mildestFirst, b.status), len(b.hosts)-len(a.hosts))
	})
	return groups
}

// foldRare keeps the largest groups of each status, and makes one of the others.
func foldRare(groups []group, keep int) []group {
	var folded []group
	seen := map[result.Status]int{}
	for _, g := range groups {
		if seen[g.status]++; seen[g.status] <= keep+1 {
			folded = append(folded, g)
			continue
		}
		rest := &folded[len(folded)-1]
		rest.hosts, rest.label, rest.reason = append(rest.hosts, g.hosts...), g.label+" for other reasons", ""
	}
	return folded
}

// countGroups returns a text such as "170 unchanged, 30 changed".
func countGroups(groups []group) string {
	var labels []string
	counts := map[string]int{}
	for _, g := range groups {
		if counts[g.label] == 0 {
			labels = append(labels, g.label)
		}
		counts[g.label] += len(g.hosts)
	}
	for i, label := range labels {
		labels[i] = fmt.Sprintf("%d %s", counts[label], label)
	}
	return strings.Join(labels, ", ")
}
