package reference

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/output/words"
)

const textWidth = 80

type page struct{ strings.Builder }

// hang writes a label, and a text that begins at a column: on the label's line if there is room.
func (p *page) hang(label string, column int, text string) {
	if len(label) >= column && label != "" {
		p.WriteString(label + "\n")
		label = ""
	}
	for _, line := range words.Wrap(text, textWidth-column, textWidth-column) {
		p.WriteString(strings.TrimRight(words.Pad(label, column)+line, " ") + "\n")
		label = ""
	}
}

// help wraps a text of one line. One of several, such as a docstring, keeps its own layout.
func (p *page) help(text string) {
	if !strings.Contains(text, "\n") {
		p.hang("", 2, text)
		return
	}
	for line := range strings.Lines(text) {
		p.WriteString(strings.TrimRight("  "+line, " \n") + "\n")
	}
}

// sections writes a heading for each kind that there is.
func (all Entries) sections(body func(*page, Entries)) string {
	var p page
	for _, k := range kinds {
		if entries := all.ofKind(k); len(entries) > 0 {
			p.WriteString(headings[k] + ":\n")
			body(&p, entries)
			p.WriteString("\n")
		}
	}
	return p.String() + "'plan doc NAME' gives the arguments, and 'plan doc MODULE' a line for each name.\n"
}

// Index names every entry, module by module.
func (all Entries) Index() string {
	return all.sections(func(p *page, entries Entries) {
		for _, module := range entries.modules() {
			var names []string
			for _, e := range entries.inModule(module) {
				name, _ := strings.CutPrefix(e.Name, module+".")
				if e.kind == topic {
					name = e.Params[0].Name + " " + e.Params[1].Name + " " + e.Params[2].Name + " ..."
				}
				names = append(names, name)
			}
			p.hang("  "+module, 16, strings.Join(names, " "))
		}
	})
}

// Summary gives each entry's first sentence.
func (all Entries) Summary() string {
	return all.sections(func(p *page, entries Entries) {
		for _, e := range entries {
			paragraph, _, _ := strings.Cut(e.Help, "\n\n")
			sentence, _, isCut := strings.Cut(strings.ReplaceAll(paragraph, "\n", " "), ". ")
			if isCut {
				sentence += "."
			}
			if e.Undo != "" {
				sentence += " [undo]"
			}
			p.hang("  "+e.Name, 28, sentence)
		}
	})
}

// IsOneName reports whether the entries all answer to the same name.
func (all Entries) IsOneName() bool {
	return slices.ContainsFunc(all[0].names(), func(name string) bool {
		return len(all.where(func(e entry) bool { return slices.Contains(e.names(), name) })) == len(all)
	})
}

// Text describes each entry in full.
func (all Entries) Text() string {
	var p page
	for i, e := range all {
		if i > 0 {
			p.WriteString("\n")
		}
		p.hang("", 0, strings.Join(e.names(), ", ")+" ("+string(e.kind)+")")
		p.help(e.Help)
		if len(e.Params) > 0 {
			p.WriteString("\n")
		}
		for _, param := range e.Params {
			text := param.Help
			if len(param.Aliases) > 0 {
				text += " Also: " + strings.Join(param.Aliases, ", ") + "."
			}
			if param.Type != "" {
				text += " (" + terms(param) + ")"
			}
			p.hang("  "+param.Name, 22, strings.TrimSpace(text))
		}
		if len(e.Ignores) > 0 {
			p.WriteString("\n")
			p.hang("", 2, "Accepted, and without effect: "+strings.Join(e.Ignores, ", ")+".")
		}
		if e.Undo != "" {
			p.WriteString("\n")
			p.hang("", 2, "Undo puts back "+e.Undo+".")
		}
		if e.kind == state || e.kind == step {
			p.WriteString("\n  It also takes those of 'plan doc requisites' and 'plan doc guards'.\n")
		}
	}
	return p.String()
}

func (all Entries) modules() []string {
	var names []string
	for _, e := range all {
		if !slices.Contains(names, e.module()) {
			names = append(names, e.module())
		}
	}
	return names
}

func (all Entries) inModule(module string) Entries {
	return all.where(func(e entry) bool { return e.module() == module })
}
