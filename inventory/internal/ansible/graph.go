// Package ansible reads Ansible's inventories (INI, YAML, scripts, group_vars
// and host_vars) and works out each host's groups and variables by Ansible's
// rules of precedence.
package ansible

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// MaxHosts bounds an inventory, as a short range can name very many hosts.
const MaxHosts = 1_000_000

const maxGroupDepth = 100

// A Graph gathers hosts and groups from any number of sources.
type Graph struct {
	// Source is noted on each host that is mentioned, for the caller to order them by.
	Source int
	// LeftOutFiles is set by Hosts if a file of variables is encrypted, and there is no password.
	LeftOutFiles bool

	warn     func(string)
	vault    *Vault
	groups   map[string]*group
	hosts    map[string]*host
	varsDirs []string
}

type group struct {
	name     string
	at       value.Origin
	priority int
	vars     *value.Map
	parents  []*group

	// Set by trace.
	lineage  []*group // itself and its ancestors, but not "all"
	depth    int
	visiting bool
}

type host struct {
	at     value.Origin
	source int
	vars   *value.Map
	groups []*group
}

// A Host is the outcome for one host.
type Host struct {
	Name   string
	At     value.Origin
	Source int
	// Groups is sorted, and includes the groups' parents but not "all".
	Groups []string
	Vars   *value.Map
}

// NewGraph returns a graph with only Ansible's two built-in groups.
func NewGraph(warn func(string), vault *Vault) *Graph {
	g := &Graph{warn: warn, vault: vault, groups: map[string]*group{}, hosts: map[string]*host{}}
	g.group("all", value.Origin{})
	g.group("ungrouped", value.Origin{})
	return g
}

// GroupNames lists every group, empty ones too.
func (g *Graph) GroupNames() []string { return slices.Sorted(maps.Keys(g.groups)) }

func (g *Graph) group(name string, at value.Origin) *group {
	if g.groups[name] == nil {
		g.groups[name] = &group{name: name, at: at, priority: 1, vars: value.NewMap()}
	}
	return g.groups[name]
}

func (gr *group) addChild(child *group) {
	if !slices.Contains(child.parents, gr) {
		child.parents = append(child.parents, gr)
	}
}

func (gr *group) setVars(vars *value.Map) error {
	overlay(gr.vars, vars)
	const key = "ansible_group_priority"
	if v, ok := gr.vars.Get(key); ok {
		priority, err := strconv.Atoi(value.Str(v))
		if err != nil {
			return errorAt(gr.vars.Origin(key), "%s must be a whole number", key)
		}
		gr.priority = priority
		gr.vars.Delete(key)
	}
	return nil
}

// AddHost adds a host that is in no group.
func (g *Graph) AddHost(name string, vars *value.Map, at value.Origin) {
	g.addHost(name, g.groups["ungrouped"], vars, at)
}

func (g *Graph) addHost(name string, in *group, vars *value.Map, at value.Origin) {
	h := g.hosts[name]
	if h == nil {
		h = &host{at: at, vars: value.NewMap()}
		g.hosts[name] = h
	}
	h.source = g.Source
	if in.name != "all" && in.name != "ungrouped" && !slices.Contains(h.groups, in) {
		h.groups = append(h.groups, in)
	}
	overlay(h.vars, vars)
}

// addPattern adds the hosts of a pattern such as web[1:3]:2222.
func (g *Graph) addPattern(pattern string, in *group, vars *value.Map, at value.Origin) error {
	names, port, err := Expand(pattern)
	if err != nil {
		return errorAt(at, "%w", err)
	}
	if len(g.hosts)+len(names) > MaxHosts {
		return errorAt(at, "the inventory has more than %d hosts", MaxHosts)
	}
	for _, name := range names {
		// As in Ansible, only a host's first mention can set its port this way.
		if port != 0 && g.hosts[name] == nil {
			first := value.NewMap()
			first.SetAt("ansible_port", port, at, value.Origin{File: at.File, Line: at.Line})
			g.addHost(name, in, first, at)
		}
		g.addHost(name, in, vars, at)
	}
	return nil
}

// trace finds a group's ancestors and its distance from "all".
func (gr *group) trace(nesting int) error {
	switch {
	case gr.visiting:
		return errorAt(gr.at, "group '%s' is its own descendant; remove it from one list of children", gr.name)
	case nesting > maxGroupDepth:
		return errorAt(gr.at, "groups nest more than %d deep", maxGroupDepth)
	case gr.lineage != nil || gr.name == "all":
		return nil
	}
	gr.visiting, gr.depth = true, 1
	lineage := []*group{gr}
	for _, parent := range gr.parents {
		if err := parent.trace(nesting + 1); err != nil {
			return err
		}
		gr.depth = max(gr.depth, parent.depth+1)
		lineage = append(lineage, parent.lineage...)
	}
	gr.visiting, gr.lineage = false, byPrecedence(lineage)
	return nil
}

// byPrecedence orders groups so that the variables of a later one win.
func byPrecedence(groups []*group) []*group {
	slices.SortFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.priority, b.priority), strings.Compare(a.name, b.name))
	})
	return slices.Compact(groups)
}

// Hosts returns every host, sorted by name. Call it once, after all sources are read.
func (g *Graph) Hosts() ([]Host, error) {
	for _, name := range g.GroupNames() {
		if err := g.groups[name].trace(0); err != nil {
			return nil, err
		}
	}
	if len(g.hosts) == 0 {
		return nil, nil // so that group_vars beside a roster are left alone
	}
	files, err := g.readVarsDirs()
	if err != nil {
		return nil, err
	}
	hosts := make([]Host, 0, len(g.hosts))
	for _, name := range slices.Sorted(maps.Keys(g.hosts)) {
		hosts = append(hosts, g.resolve(name, files))
	}
	return hosts, nil
}

func (g *Graph) resolve(name string, files []varsDir) Host {
	h := g.hosts[name]
	var groups []*group
	for _, direct := range h.groups {
		groups = append(groups, direct.lineage...)
	}
	if len(groups) == 0 {
		groups = append(groups, g.groups["ungrouped"])
	}
	groups = byPrecedence(groups)

	out := Host{Name: name, At: h.at, Source: h.source, Vars: g.groups["all"].vars.Copy()}
	for _, gr := range groups {
		out.Groups = append(out.Groups, gr.name)
		overlay(out.Vars, gr.vars)
	}
	for _, dir := range files {
		overlay(out.Vars, dir.groups["all"])
	}
	for _, dir := range files {
		for _, gr := range groups {
			overlay(out.Vars, dir.groups[gr.name])
		}
	}
	overlay(out.Vars, h.vars)
	for _, dir := range files {
		overlay(out.Vars, dir.hosts[name])
	}
	slices.Sort(out.Groups)
	return out
}

// overlay replaces whole variables, which is Ansible's default hash_behaviour.
func overlay(dst, src *value.Map) {
	for key, v := range src.All() {
		dst.SetAt(key, v, src.KeyOrigin(key), src.Origin(key))
	}
}

func errorAt(at value.Origin, format string, args ...any) error {
	return fmt.Errorf("%s: %w", cmp.Or(at.String(), at.File), fmt.Errorf(format, args...))
}
