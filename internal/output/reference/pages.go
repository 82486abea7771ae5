package reference

import (
	"fmt"
	"slices"
	"strings"
)

const (
	indexPage = "README.md"
	// Generated marks a page that is made from declarations.
	Generated = `<!-- Made by "make docs" from the modules' declarations. Edit those, not this page. -->`
)

// Pages returns, by file name, a page of Markdown for each module, and their index.
func (all Entries) Pages() map[string]string {
	pages := map[string]string{indexPage: all.indexPage()}
	for _, module := range all.modules() {
		pages[module+".md"] = all.inModule(module).modulePage()
	}
	return pages
}

func (all Entries) indexPage() string {
	var page strings.Builder
	page.WriteString(introduction + "\nEvery state and step also takes [requisites](requisites.md) and [guards](guards.md).\n")
	page.WriteString("\n| Module | Has |\n|---|---|\n")
	ofModules := all.where(func(e entry) bool { return e.kind != topic })
	for _, module := range slices.Sorted(slices.Values(ofModules.modules())) {
		var has []string
		for _, k := range kinds {
			var names []string
			for _, e := range ofModules.inModule(module).ofKind(k) {
				names = append(names, strings.TrimPrefix(e.Name, module+"."))
			}
			if len(names) > 0 {
				has = append(has, fmt.Sprintf("%s: %s.", k.plural(), code(names)))
			}
		}
		fmt.Fprintf(&page, "| [%s](%[1]s.md) | %s |\n", module, strings.Join(has, " "))
	}
	return page.String()
}

// plural returns a word such as "States".
func (k kind) plural() string {
	word, _, _ := strings.Cut(headings[k], ",")
	return word
}

// modulePage describes the entries, which are of one module.
func (all Entries) modulePage() string {
	var page strings.Builder
	fmt.Fprintf(&page, "# %s\n\n%s\n\nPart of the [module reference](%s). `plan doc %[1]s -v` prints the same.\n", all[0].module(), Generated, indexPage)
	for _, k := range kinds {
		entries := all.ofKind(k)
		if len(entries) > 0 && k != topic {
			fmt.Fprintf(&page, "\n## %s\n", headings[k])
		}
		if len(entries) > 0 && (k == state || k == step) {
			page.WriteString("\nEach also takes [requisites](requisites.md) and [guards](guards.md).\n")
		}
		for _, e := range entries {
			e.writeMarkdown(&page, "###")
		}
	}
	return page.String()
}
