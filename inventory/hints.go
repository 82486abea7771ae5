package inventory

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/hostrange"
)

// Hints returns a message for each part of the target that was probably meant another way:
// a list or a group's name that is read as the name of one host, which does not exist.
func (t *Target) Hints() []string {
	hints := slices.Clone(t.expression.Doubts)
	if t.inv == nil {
		return hints
	}
	for _, word := range t.expression.Globs {
		if t.inv.byID[word] != nil {
			continue
		}
		if meant, what := t.inv.meaningOf(word); meant != "" {
			hints = append(hints, fmt.Sprintf("'%s' matches no host, as it is read as one name; for %s, write '%s'%s", word, what, meant, t.compoundNote()))
		}
	}
	return hints
}

func (t *Target) compoundNote() string {
	if t.isGlob {
		return ", without tgt_type"
	}
	return ""
}

var ansiblePattern = regexp.MustCompile(`^[^:\[\]]+(:[&!]?[^:\[\]]+)+$`)

// meaningOf returns the compound target that a word may have been meant as, and what that is.
func (inv *Inventory) meaningOf(word string) (meant, what string) {
	items := slices.Collect(hostrange.Split(word))
	switch key, _, _ := strings.Cut(word, ":"); {
	case inv.isGroup(word):
		return "N@" + word, "the group"
	case len(items) > 1 && !slices.ContainsFunc(items, func(item string) bool { return inv.isGroup(item) || strings.ContainsAny(item, "*?&!") }):
		return "L@" + strings.Join(items, ","), "a list of hosts"
	case len(items) > 1:
		return inv.compoundOf(items), "several"
	case !ansiblePattern.MatchString(word):
	case inv.isGroup(key) || inv.byID[key] != nil || strings.Contains(word, ":!") || strings.Contains(word, ":&"):
		return inv.compoundOf(strings.Split(word, ":")), "Ansible's pattern"
	case slices.ContainsFunc(inv.hosts, func(h *Host) bool { return h.Grains.Has(key) }):
		return "G@" + word, "a grain"
	}
	return "", ""
}

func (inv *Inventory) isGroup(name string) bool {
	_, defined := inv.groups.Defined[name]
	return inv.byID[name] == nil && (defined || inv.groups.Listed[name] || name == "all")
}

// compoundOf follows Ansible, where "&" and "!" narrow the union of the other terms.
func (inv *Inventory) compoundOf(terms []string) string {
	var union, narrowing []string
	for _, term := range terms {
		name := strings.TrimLeft(term, "&!")
		if inv.isGroup(name) {
			name = "N@" + name
		}
		switch term[0] {
		case '&':
			narrowing = append(narrowing, name)
		case '!':
			narrowing = append(narrowing, "not "+name)
		default:
			union = append(union, name)
		}
	}
	if len(union) > 1 && len(narrowing) > 0 {
		union = []string{"( " + strings.Join(union, " or ") + " )"}
	} else if len(union) > 1 {
		return strings.Join(union, " or ")
	}
	return strings.Join(append(union, narrowing...), " and ")
}
