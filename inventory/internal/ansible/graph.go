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

// MaxValues bounds the variables, settings and groups of all hosts together, as each host has a copy of its groups' variables.
const MaxValues = 5_000_000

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
	ordered  []*group
	hosts    map[string]*host
	varsDirs []string
	// spent counts toward MaxValues.
	spent int
}

type group struct {
	name     string
	at       value.Origin
	priority int
	vars     *value.Map
	parents  []*group
	children []*group
	hosts    []string

	// Set by trace.
	lineage  []*group // itself and its ancestors, but not "all"
	depth    int
	visiting bool
}

type host struct {
	at     value.Origin
	source int
	// vars has the variables of each mention. The hosts of a range share them.
	vars   []*value.Map
	groups []*group
}

// A Host is the outcome for one host.
type Host struct {
	Name   string
	At     value.Origin
	Source int
	// Groups is sorted, and includes the groups' parents but not "all".
	Groups []string
	// layers are the maps that make up its variables. A later one wins.
	layers []*value.Map
}

// Vars returns the host's variables, in a new map.
func (h *Host) Vars() *value.Map {
	vars := value.NewMap()
	for _, layer := range h.layers {
		value.Update(vars, layer) // whole variables, which is Ansible's default hash_behaviour
	}
	return vars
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
		g.ordered = append(g.ordered, g.groups[name])
	}
	return g.groups[name]
}

func (gr *group) addChild(child *group) {
	child.parents, gr.children = append(child.parents, gr), append(gr.children, child)
}

// Spend counts values toward MaxValues.
func (g *Graph) Spend(values int, at value.Origin) error {
	if g.spent += values; g.spent > MaxValues {
		return errorAt(at, "the inventory is too large: the limit is %d settings, variables and groups, counted for each host that has them", MaxValues)
	}
	return nil
}

// Members returns the hosts of a group in Ansible's order: its own, then its children's, level by level.
func (g *Graph) Members(name string) []string {
	var members []string
	queue, queued, listed := []*group{g.groups[name]}, map[*group]bool{}, map[string]bool{}
	if name == "all" {
		queue = append(queue, g.ordered...)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if gr := queue[0]; !queued[gr] {
			queued[gr], queue = true, append(queue, gr.children...)
			for _, host := range gr.hosts {
				if !listed[host] && (gr.name != "ungrouped" || len(g.hosts[host].groups) == 0) {
					listed[host], members = true, append(members, host)
				}
			}
		}
	}
	return members
}

func (gr *group) setVars(vars *value.Map) error {
	value.Update(gr.vars, vars)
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
		h = &host{at: at}
		g.hosts[name] = h
	}
	h.source = g.Source
	in.hosts = append(in.hosts, name)
	if in.name != "all" && in.name != "ungrouped" {
		h.groups = append(h.groups, in)
	}
	if vars.Len() > 0 {
		h.vars = append(h.vars, vars)
	}
}

// addPattern adds the hosts of a pattern such as web[1:3]:2222.
func (g *Graph) addPattern(pattern string, in *group, vars *value.Map, at value.Origin) error {
	names, port, err := Expand(pattern)
	if err != nil {
		return errorAt(at, "%w", err)
	}
	if err := g.Spend(len(names), at); err != nil {
		return err
	}
	var first *value.Map
	if port != 0 {
		first = value.NewMap()
		first.SetAt("ansible_port", port, at, value.Origin{File: at.File, Line: at.Line})
	}
	for _, name := range names {
		isNew := g.hosts[name] == nil
		if isNew && len(g.hosts) >= MaxHosts {
			return errorAt(at, "the inventory has more than %d hosts", MaxHosts)
		}
		// As in Ansible, only a host's first mention can set its port this way.
		if port != 0 && isNew {
			g.addHost(name, g.groups["ungrouped"], first, at)
		}
		g.addHost(name, in, vars, at)
	}
	return nil
}

// trace finds a group's ancestors and its distance from "all".
func (g *Graph) trace(gr *group, nesting int) error {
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
		if err := cmp.Or(g.trace(parent, nesting+1), g.Spend(len(parent.lineage), gr.at)); err != nil {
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
		if err := g.trace(g.groups[name], 0); err != nil {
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
		h, err := g.resolve(name, files)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, h)
	}
	return hosts, nil
}

func (g *Graph) resolve(name string, files []varsDir) (Host, error) {
	h := g.hosts[name]
	var groups []*group
	for _, direct := range h.groups {
		if err := g.Spend(len(direct.lineage)-1, h.at); err != nil {
			return Host{}, err
		}
		groups = append(groups, direct.lineage...)
	}
	if len(groups) == 0 {
		groups = append(groups, g.groups["ungrouped"])
	}
	groups = byPrecedence(groups)

	out, size := Host{Name: name, At: h.at, Source: h.source}, 0
	add := func(layers ...*value.Map) {
		for _, vars := range layers {
			if vars.Len() > 0 {
				out.layers, size = append(out.layers, vars), size+vars.Len()
			}
		}
	}
	add(g.groups["all"].vars)
	for _, gr := range groups {
		out.Groups = append(out.Groups, gr.name)
		add(gr.vars)
	}
	for _, dir := range files {
		add(dir.groups["all"])
	}
	for _, dir := range files {
		for _, gr := range groups {
			add(dir.groups[gr.name])
		}
	}
	add(h.vars...)
	for _, dir := range files {
		add(dir.hosts[name])
	}
	slices.Sort(out.Groups)
	return out, g.Spend(size, h.at)
}

func errorAt(at value.Origin, format string, args ...any) error {
	return fmt.Errorf("%s: %w", cmp.Or(at.String(), at.File), fmt.Errorf(format, args...))
}
