package ansible

import (
	"errors"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/text/suggest"
	"github.com/sshplan/sshplan/internal/value"
)

var ansibleTag = regexp.MustCompile(`(?m)([:-][ \t]+)!(?:vault|unsafe)([ \t]|$)`)

// ParseYAML reads YAML that may carry Ansible's tags. A !vault value becomes its ciphertext.
// An error does not quote the lines around the fault, which may hold passwords.
// As in Ansible, the last of two equal keys wins, with a warning.
func ParseYAML(file, text string, warn func(string)) (value.Value, error) {
	return ParseYAMLWith(text, saltyaml.Options{File: file, Warn: warn, Repeated: func(key value.Value, first, again value.Origin) {
		warn(RepeatedKey(key, first, again))
	}})
}

// RepeatedKey words the warning of a key that a mapping has twice.
func RepeatedKey(key value.Value, first, again value.Origin) string {
	return errorAt(again, "'%s' is also on line %d; as in Ansible, only the last counts", value.Text(key, again), first.Line).Error()
}

// ParseYAMLWith is ParseYAML with the caller's options.
func ParseYAMLWith(text string, o saltyaml.Options) (value.Value, error) {
	if strings.Contains(text, "!vault") || strings.Contains(text, "!unsafe") {
		text = ansibleTag.ReplaceAllString(text, "$1$2")
	}
	o.KeepsSpelling = true
	document, err := saltyaml.Load(text, o)
	var fault *saltyaml.Error
	if errors.As(err, &fault) {
		fault.Excerpt = ""
	}
	return document, err
}

// ReadYAML adds an inventory in Ansible's YAML form.
func (g *Graph) ReadYAML(groups *value.Map) error {
	return g.yamlGroups(groups, g.groups["all"])
}

func (g *Graph) yamlGroups(groups *value.Map, parent *group) error {
	for key, body := range groups.All() {
		at := groups.KeyOrigin(key)
		gr := g.group(value.Text(key, at), at)
		if gr != parent || gr.name != "all" {
			parent.addChild(gr)
		}
		sections, ok := body.(*value.Map)
		if !ok && body != nil {
			return errorAt(at, "group '%s' must be a mapping of hosts, children and vars", gr.name)
		}
		for section := range sections.All() {
			if err := g.yamlSection(gr, sections, section); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *Graph) yamlSection(gr *group, sections *value.Map, key value.Value) error {
	body, _ := sections.Get(key)
	at := sections.KeyOrigin(key)
	switch name := value.Text(key, at); name {
	case "vars":
		vars, ok := body.(*value.Map)
		if !ok && body != nil {
			return errorAt(at, "the vars of group '%s' must be a mapping", gr.name)
		}
		return gr.setVars(vars)
	case "children":
		return g.yamlGroups(asKeys(body, sections.Origin(key)), gr)
	case "hosts":
		return g.yamlHosts(asKeys(body, sections.Origin(key)), gr)
	default:
		return errorAt(at, "group '%s' has the key '%s', but takes only hosts, children and vars%s",
			gr.name, name, suggest.Hint(name, []string{"hosts", "children", "vars"}))
	}
}

func (g *Graph) yamlHosts(hosts *value.Map, in *group) error {
	for key, body := range hosts.All() {
		at := hosts.KeyOrigin(key)
		pattern := value.Text(key, at)
		vars, ok := body.(*value.Map)
		if !ok && body != nil {
			return errorAt(at, "host '%s' must be followed by a mapping of variables, such as ansible_host: ADDRESS", pattern)
		}
		if err := g.addPattern(pattern, in, vars, at); err != nil {
			return err
		}
	}
	return nil
}

// asKeys lets one name, or a list of names, stand for a mapping with those keys.
func asKeys(body value.Value, at value.Origin) *value.Map {
	keys := value.NewMap()
	switch body := body.(type) {
	case nil:
	case *value.Map:
		return body
	case *value.List:
		for i, item := range body.Items {
			value.Update(keys, asKeys(item, body.Origin(i)))
		}
	default:
		name := value.Text(body, at)
		at.Spelling = ""
		keys.SetAt(name, nil, at, at)
	}
	return keys
}
