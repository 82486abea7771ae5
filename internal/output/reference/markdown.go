package reference

import (
	"fmt"
	"strings"
)

const introduction = "# Module reference\n\n" + Generated + "\n\n`plan doc NAME`" + ` prints the same. Functions take their arguments by name, or by position in the order shown. An argument that
is not listed is refused, never dropped. A *list* may be one item; a *value* takes several forms, which its text names.
`

var escapeMarkdown = strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "<", "&lt;", "__", `\_\_`, "$", `\$`, "\n", " ").Replace

// Markdown describes each entry in full, below a table of contents.
func (all Entries) Markdown() string {
	var contents, body strings.Builder
	for _, k := range kinds {
		entries := all.ofKind(k)
		if len(entries) == 0 {
			continue
		}
		var links []string
		fmt.Fprintf(&body, "\n## %s\n", headings[k])
		for _, module := range entries.modules() {
			heading := module + " " + string(k) + "s"
			if k == topic {
				heading = module
			}
			links = append(links, fmt.Sprintf("[%s](#%s)", module, strings.ReplaceAll(heading, " ", "-")))
			fmt.Fprintf(&body, "\n### %s\n", heading)
			for _, e := range entries.inModule(module) {
				e.writeMarkdown(&body, "####")
			}
		}
		fmt.Fprintf(&contents, "| %s | %s |\n", headings[k], strings.Join(links, ", "))
	}
	return introduction + "\n| Kind | Modules |\n|---|---|\n" + contents.String() + body.String()
}

// writeMarkdown describes the entry below a heading with those marks.
func (e entry) writeMarkdown(w *strings.Builder, heading string) {
	if e.kind != topic {
		fmt.Fprintf(w, "\n%s %s\n", heading, code(e.names()))
	}
	fmt.Fprintf(w, "\n%s\n", escapeMarkdown(e.Help))
	if e.Undo != "" {
		fmt.Fprintf(w, "\n[Undo](../../guides/undo.md) puts back %s.\n", escapeMarkdown(e.Undo))
	}
	if len(e.Params) > 0 {
		w.WriteString("\n| Argument | Takes | Meaning |\n|---|---|---|\n")
	}
	for _, p := range e.Params {
		fmt.Fprintf(w, "| %s | %s | %s |\n", code(append([]string{p.Name}, p.Aliases...)), escapeMarkdown(terms(p)), escapeMarkdown(p.Help))
	}
	if len(e.Ignores) > 0 {
		fmt.Fprintf(w, "\nAccepted, and without effect: %s.\n", code(e.Ignores))
	}
}

func code(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }
