package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// hostList is the hosts that have one thing in common.
type hostList struct{ Hosts []string }

func (h *hostList) add(host string) {
	if n := len(h.Hosts); n == 0 || h.Hosts[n-1] != host {
		h.Hosts = append(h.Hosts, host)
	}
}

// Few names the first hosts, and All every one.
func (h *hostList) Few() string { return words.Some(h.Hosts, 4) }
func (h *hostList) All() string { return words.Some(h.Hosts, len(h.Hosts)) }

// grouping keeps one item for each key, in the order that they first came.
type grouping[Key comparable, Item any] struct {
	items []*Item
	byKey map[Key]*Item
}

func (g *grouping[Key, Item]) at(key Key, fresh func() Item) *Item {
	if g.byKey[key] == nil {
		if g.byKey == nil {
			g.byKey = map[Key]*Item{}
		}
		g.byKey[key] = new(fresh())
		g.items = append(g.items, g.byKey[key])
	}
	return g.byKey[key]
}

type trouble struct {
	hostList
	Step, Status, Class, Reason string
}

func troubles(outcomes []result.Outcome) []*trouble {
	var all grouping[[3]string, trouble]
	for _, o := range outcomes {
		for _, ret := range o.Returns {
			if ret.Status == result.Succeeded {
				continue
			}
			step, status, reason := cmp.Or(o.Name, o.Function), string(ret.Status), ret.Reason()
			all.at([3]string{step, status, ret.ReasonInCommon()}, func() trouble {
				return trouble{Step: step, Status: status, Class: classOf(status), Reason: reason}
			}).add(ret.Host)
		}
	}
	return all.items
}

type packageChange struct {
	hostList
	Name, Old, New string
}

// change is what one state did, on all the hosts where it did just that.
type change struct {
	hostList
	Label, Class string
	Diff         []diffLine
	Details      string
}

type diffLine struct{ Class, Text string }

type changeFinder struct {
	packages grouping[[3]string, packageChange]
	others   grouping[[4]string, change]
}

func changesOf(outcomes []result.Outcome) ([]*packageChange, []*change) {
	var f changeFinder
	for _, o := range outcomes {
		for _, ret := range o.Returns {
			if data, ok := ret.Data.(*value.Map); ok && strings.HasPrefix(ret.Function, "pkg.") {
				f.takePackages(ret.Host, data)
			}
			for i := range ret.States {
				f.addState(ret.Host, &ret.States[i])
			}
		}
	}
	slices.SortStableFunc(f.packages.items, func(a, b *packageChange) int { return strings.Compare(a.Name, b.Name) })
	return f.packages.items, f.others.items
}

// takePackages notes the changes of versions, and returns the other changes.
func (f *changeFinder) takePackages(host string, changes *value.Map) *value.Map {
	rest := value.NewMap()
	for key, item := range changes.All() {
		versions, _ := item.(*value.Map)
		before, hasOld := versions.Get("old")
		after, hasNew := versions.Get("new")
		if !hasOld || !hasNew {
			rest.Set(key, item)
			continue
		}
		p := packageChange{Name: value.Str(key), Old: value.Str(before), New: value.Str(after)}
		f.packages.at([3]string{p.Name, p.Old, p.New}, func() packageChange { return p }).add(host)
	}
	return rest
}

func (f *changeFinder) addState(host string, s *result.State) {
	rest := s.Changes
	if s.Module == "pkg" {
		rest = f.takePackages(host, rest)
	}
	if rest.Len() == 0 {
		return
	}
	rest = rest.Copy()
	rest.Delete("pid") // it would set every host apart
	diff, _ := rest.Get("diff")
	diffText, isText := diff.(string)
	if isText {
		rest.Delete("diff")
	}
	f.others.at([4]string{s.Key(), s.Outcome(), diffText, value.Repr(rest)}, func() change {
		c := change{Label: s.Label(), Class: classOf(s.Outcome()), Diff: diffLines(diffText)}
		if rest.Len() > 0 {
			c.Details = saltyaml.Dump(rest, saltyaml.DumpOptions{Width: -1})
		}
		return c
	}).add(host)
}

func diffLines(diff string) []diffLine {
	var lines []diffLine
	for line := range strings.Lines(diff) {
		lines = append(lines, diffLine{map[byte]string{'+': "added", '-': "removed", '@': "hunk"}[line[0]], line})
	}
	return lines
}
