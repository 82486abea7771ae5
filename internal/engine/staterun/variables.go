package staterun

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/suggest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// Trees often indent a template's variables too little, which leaves "context" empty and makes
// arguments of them. That works in Salt, which hands every unknown argument to the template.

// followsEmptyContext reports whether an argument was written after an empty "context" or "defaults".
func followsEmptyContext(args *value.Map, key value.Value, declared *modules.Signature) bool {
	at := args.KeyOrigin(key)
	for earlier, arg := range args.All() {
		if earlier == key {
			break
		}
		name := value.Str(earlier)
		if (name != "context" && name != "defaults") || !declared.Accepts(name) {
			continue
		}
		// One that is given again, or extended, keeps its place among the arguments but has the later line.
		last := args.KeyOrigin(earlier)
		if arg == nil || last.File != at.File || last.Line > at.Line {
			return true
		}
	}
	return false
}

var jinjaCode = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}`)

// givenToAll are variables that every template has, so naming one says nothing of an argument.
var givenToAll = []string{"salt", "grains", "pillar", "opts", "env", "sls"}

// templateNames reports whether a state has a template in the roots, or in its contents, whose code has a variable of that name.
// An unknown argument of that name is then meant for it, and is no misspelt one.
func (d *Declaration) templateNames(tree *sls.Tree, args *value.Map, name string, declared *modules.Signature) bool {
	if get(args, "template") != "jinja" || !declared.Declares("defaults") || slices.Contains(givenToAll, name) {
		return false
	}
	texts := []string{value.Str(get(args, "contents"))}
	sources, _ := signature.Strings(get(args, "source"), value.Origin{}) // decoding reports a fault
	for _, source := range sources {
		if text, err := tree.TextOf(value.Str(cmp.Or(get(args, "saltenv"), value.Value(d.saltenv))), source); err == nil {
			texts = append(texts, text)
		}
	}
	variable, err := regexp.Compile(`[^\w.'"]` + regexp.QuoteMeta(name) + `[^\w'"]`)
	return err == nil && slices.ContainsFunc(jinjaCode.FindAllString(strings.Join(texts, "\n"), -1), variable.MatchString)
}

// passVariables puts the loose variables under the state's defaults, which win over them.
func (d *Declaration) passVariables(declared *modules.Signature) {
	if d.variables.Len() == 0 || !declared.Declares("defaults") {
		return
	}
	merged := d.variables.Clone()
	if given := get(d.Own, "defaults"); given != nil {
		defaults, err := signature.Map(given)
		if err != nil {
			return // decoding reports it
		}
		value.Update(merged, defaults)
	}
	d.Own.Set("defaults", merged)
}

// WarnOfUnreadVariables names the loose variables that no template has read, as they may be misspelt arguments.
// It is called after Decide, which renders them.
func (d *Declaration) WarnOfUnreadVariables(frame *call.Frame) {
	if value.Truth(get(d.Own, "template")) && !d.templates.Rendered() {
		return // as with replace: false, or without a host to ask
	}
	for key := range d.variables.All() {
		name := value.Str(key)
		if d.templates.HaveRead(name) || d.guardOptions.Has(name) {
			continue
		}
		known := slices.Clone(otherKeywords)
		if declared, err := frame.Job().Registry.State(d.Name); err == nil {
			for _, param := range declared.Params {
				known = append(known, param.Name)
			}
		}
		frame.Job().Warn(fmt.Sprintf("%s: '%s' is no argument of %s, and no template of the state read it%s", d.variables.KeyOrigin(key), name, d.Name, suggest.Hint(name, known)))
	}
}
