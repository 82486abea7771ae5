package inventory

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/localpath"
	"github.com/sshplan/sshplan/internal/text/textfile"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory/internal/ansible"
)

// magicVariables are the names that Ansible gives every template. They are set in init, as lookups render templates in turn.
var magicVariables map[string]func(*rendering, *hostVars) value.Value

func init() {
	magicVariables = map[string]func(*rendering, *hostVars) value.Value{
		"inventory_hostname": func(_ *rendering, v *hostVars) value.Value { return v.Name },
		"inventory_hostname_short": func(_ *rendering, v *hostVars) value.Value {
			short, _, _ := strings.Cut(v.Name, ".")
			return short
		},
		"inventory_file": func(_ *rendering, v *hostVars) value.Value { return absolute(v.At.File) },
		"inventory_dir":  func(_ *rendering, v *hostVars) value.Value { return absolute(filepath.Dir(v.At.File)) },
		"group_names":    func(_ *rendering, v *hostVars) value.Value { return value.Strings(v.Groups) },
		"groups":         func(r *rendering, _ *hostVars) value.Value { return r.groupMembers() },
		"hostvars":       func(r *rendering, _ *hostVars) value.Value { return allHostVars{r} },
		"omit":           func(*rendering, *hostVars) value.Value { return nil },
		"lookup":         (*rendering).lookup,
	}
}

// groupMembers lists each group's hosts in the order of the inventory.
func (t *templates) groupMembers() *value.Map {
	if t.members != nil {
		return t.members
	}
	t.members = value.NewMap()
	for _, name := range t.graph.GroupNames() {
		t.members.Set(name, value.Strings(t.graph.Members(name)))
	}
	return t.members
}

// allHostVars is "hostvars", and oneHostsVars an item of it.
type allHostVars struct{ *rendering }

func (all allHostVars) Attr(name string) (value.Value, bool, error) {
	i, found := slices.BinarySearchFunc(all.hosts, name, func(h ansible.Host, name string) int { return strings.Compare(h.Name, name) })
	if !found {
		return nil, false, nil
	}
	// The other host keeps the variable as a grain, so a password that is made of it must be masked.
	all.usesSecret = all.usesSecret || all.password
	return oneHostsVars{all.rendering, varsOf(&all.hosts[i])}, true, nil
}

type oneHostsVars struct {
	*rendering
	host *hostVars
}

func (one oneHostsVars) Attr(name string) (value.Value, bool, error) {
	load := one.source(one.host, name, false, true)
	if load == nil {
		return nil, false, nil
	}
	v, err := load()
	return v, true, err
}

// lookup has the plugins that only read. Those that run a command are left out, as listing hosts must run nothing unasked.
func (r *rendering) lookup(v *hostVars) value.Value {
	return jinja.Define("plugin, term, **kwargs", func(a jinja.Args) value.Value {
		fallback, hasDefault := a.Kwargs.Get("default")
		switch plugin, term := strings.TrimPrefix(a.Text("plugin"), "ansible.builtin."), a.Text("term"); plugin {
		case "env":
			if text, isSet := os.LookupEnv(term); isSet || !hasDefault {
				return text
			}
		case "file":
			text, err := textfile.Read(localpath.ExpandHome(setting{dir: filepath.Dir(v.At.File)}.path(term)))
			if err != nil {
				a.Check(refuse("looks up a file that cannot be read: %w", err))
			}
			return strings.TrimRightFunc(text, unicode.IsSpace)
		case "vars":
			found, isSet, err := oneHostsVars{r, v}.Attr(term)
			if a.Check(err); isSet {
				return found
			} else if !hasDefault {
				a.Check(refuse("refers to '%s', which host %s does not have", term, v.Name))
			}
		default:
			a.Check(refuse("uses the lookup '%s', and plan has only env, file and vars", plugin))
		}
		return fallback
	})
}
