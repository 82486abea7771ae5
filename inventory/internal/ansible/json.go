package ansible

import (
	"github.com/sshplan/sshplan/internal/value"
)

// ReadJSON adds what an inventory script prints for --list. If that has no
// _meta.hostvars, hostVars is asked for each host, unless it is nil.
func (g *Graph) ReadJSON(file string, listing *value.Map, hostVars func(name string) (*value.Map, error)) error {
	at := value.Origin{File: file}
	var named []string
	for key, body := range listing.All() {
		if key == "_meta" {
			continue
		}
		hosts, err := g.jsonGroup(g.group(value.Str(key), at), body, at)
		if err != nil {
			return err
		}
		named = append(named, hosts...)
	}
	meta, hasMeta := value.Traverse(listing, "_meta:hostvars", ":")
	byHost, ok := meta.(*value.Map)
	if hasMeta && !ok {
		return errorAt(at, "_meta.hostvars must be an object with a key for each host")
	}
	done := make(map[string]bool, len(named))
	for _, name := range named {
		if done[name] {
			continue
		}
		done[name] = true
		entry, _ := byHost.Get(name)
		vars, ok := entry.(*value.Map)
		if !ok && entry != nil {
			return errorAt(at, "the hostvars of '%s' must be an object", name)
		}
		if !hasMeta && hostVars != nil {
			var err error
			if vars, err = hostVars(name); err != nil {
				return err
			}
		}
		g.AddHost(name, plainVars(vars, at), at)
	}
	return nil
}

func (g *Graph) jsonGroup(gr *group, body value.Value, at value.Origin) ([]string, error) {
	sections, ok := body.(*value.Map)
	if !ok {
		sections = value.MapOf("hosts", body)
	} else if sections.Len() > 0 && !sections.Has("hosts") && !sections.Has("vars") && !sections.Has("children") {
		// Ansible's short form: one host of the group's name, with these variables.
		sections = value.MapOf("hosts", value.NewList(gr.name), "vars", sections)
	}
	hosts, hostsOK := jsonNames(sections, "hosts")
	children, childrenOK := jsonNames(sections, "children")
	entry, _ := sections.Get("vars")
	vars, varsOK := entry.(*value.Map)
	if !hostsOK || !childrenOK || (!varsOK && entry != nil) {
		return nil, errorAt(at, "in group '%s', hosts and children must be lists of names, and vars an object", gr.name)
	}
	if err := g.Spend(len(hosts), at); err != nil {
		return nil, err
	}
	for _, name := range hosts {
		if g.addHost(name, gr, nil, at); len(g.hosts) > MaxHosts {
			return nil, errorAt(at, "the inventory has more than %d hosts", MaxHosts)
		}
	}
	for _, name := range children {
		gr.addChild(g.group(name, at))
	}
	return hosts, gr.setVars(plainVars(vars, at))
}

func jsonNames(sections *value.Map, key string) (names []string, ok bool) {
	entry, _ := sections.Get(key)
	list, ok := entry.(*value.List)
	if !ok {
		return nil, entry == nil
	}
	for i, item := range list.Items {
		switch item.(type) {
		case nil, *value.Map, *value.List:
			return nil, false
		}
		names = append(names, value.Text(item, list.Origin(i)))
	}
	return names, true
}

// plainVars gives each variable an origin, and unwraps text that Ansible marked as unsafe.
func plainVars(vars *value.Map, at value.Origin) *value.Map {
	plain := value.NewMap()
	for key, v := range vars.All() {
		if wrapper, ok := v.(*value.Map); ok && wrapper.Has("__ansible_unsafe") {
			v, _ = wrapper.Get("__ansible_unsafe")
		}
		plain.SetAt(key, v, at, at)
	}
	return plain
}
