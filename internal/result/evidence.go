package result

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// namingModules are those whose states are named for a package, an account, a service or a file.
var namingModules = []string{"pkg", "user", "group", "service", "file"}

// namingKeys hold the names of accounts, in the changes of those modules.
var namingKeys = []value.Value{"name", "user", "group", "groups", "members"}

// versionFunctions return only names and versions of packages.
var versionFunctions = []string{
	"pkg.install", "pkg.remove", "pkg.purge", "pkg.upgrade", "pkg.autoremove",
	"pkg.version", "pkg.latest_version", "pkg.available_version", "pkg.list_pkgs", "pkg.list_upgrades",
}

// MaskedButNames is Masked, but leaves the evidence of what was changed: the
// names and versions of packages, and the names of accounts, services and files.
func (e Event) MaskedButNames(f func(string) string) (Event, bool) {
	return e.masked(&masking{f: f, keepsNames: true})
}

// label masks a State.Label.
func (m *masking) label(label string) string {
	if at := strings.LastIndex(label, " ("); at >= 0 && m.keepsNames {
		if module, _, _ := strings.Cut(label[at+2:], "."); slices.Contains(namingModules, module) {
			return label
		}
	}
	return m.text(label)
}

func (m *masking) changesOf(s *State) *value.Map {
	switch {
	case !m.keepsNames:
	case s.Module == "pkg":
		return m.versions(s.Changes, 0).(*value.Map)
	case s.Module == "module":
		return m.entries(s.Changes, func(key, item value.Value) (value.Value, value.Value) {
			if key == "ret" { // the older form of module.run
				return key, m.returned(s.Name, item)
			}
			return m.data(key, 1), m.returned(value.Str(key), item)
		})
	case slices.Contains(namingModules, s.Module):
		return m.namedChanges(s.Changes, s.Name, 0)
	}
	return m.dict(s.Changes, 0)
}

// returned masks what a function returned.
func (m *masking) returned(function string, data value.Value) value.Value {
	if m.keepsNames && slices.Contains(versionFunctions, function) {
		return m.versions(data, 0)
	}
	return m.data(data, 0)
}

// versions masks only free text, which has spaces where no name or version does.
func (m *masking) versions(v value.Value, depth int) value.Value {
	if depth >= value.MaxDepth {
		return m.data(v, depth)
	}
	switch x := v.(type) {
	case string:
		if !strings.ContainsAny(x, " \n") {
			return v
		}
	case *value.Map:
		return m.entries(x, func(key, item value.Value) (value.Value, value.Value) { return key, m.versions(item, depth+1) })
	case *value.List:
		return m.items(x, func(item value.Value) value.Value { return m.versions(item, depth+1) })
	}
	return m.data(v, depth)
}

// namedChanges leaves keys, which are fields or paths, the state's own name, and names of accounts.
func (m *masking) namedChanges(changes *value.Map, name string, depth int) *value.Map {
	return m.entries(changes, func(key, item value.Value) (value.Value, value.Value) {
		inner, isMap := item.(*value.Map)
		switch {
		case slices.Contains(namingKeys, key):
			return key, m.versions(item, depth+1)
		case item == name:
			return key, item
		case isMap && depth < value.MaxDepth:
			return key, m.namedChanges(inner, name, depth+1)
		}
		return key, m.data(item, depth+1)
	})
}
