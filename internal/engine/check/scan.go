package check

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/saltnames"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
)

const dottedName = `([a-z][a-z0-9_]*\.[A-Za-z]\w*)`

var (
	jinjaComment  = regexp.MustCompile(`(?s)\{#.*?#\}`)
	functionTest  = regexp.MustCompile(`['"]` + dottedName + `['"]\s+(?:not\s+)?in\s+salt\b|\bsalt\.get\(\s*['"]` + dottedName + `['"]|\bsalt\[\s*['"]` + dottedName + `['"]\s*\]\s+is\b`)
	functionCall  = regexp.MustCompile(`\bsalt\[\s*['"]` + dottedName + `['"]\s*\]|\bsalt\.` + dottedName + `\s*\(`)
	stateLine     = regexp.MustCompile(`^(?:\s+` + dottedName + `\s*(?::.*)?|[^\s#].*:\s+` + dottedName + `\s*)$`)
	reaction      = regexp.MustCompile(`(?m)^\s+(?:local|runner|wheel|caller)\.\w+\.\w+:`)
	stepOrInclude = regexp.MustCompile(`\b(?:salt\.(?:state|function|runner|parallel_runners|wait_for_event|wheel)\b|plan\.pause|salt:\s|include\b)`)
	dataImport    = regexp.MustCompile(`\bimport_(?:yaml|json|text)\s+['"](?:salt://)?([^'"]+\.sls)['"]`)
	yamlKey       = regexp.MustCompile(`^\s*(?:-\s+)?(?:\w+:\s+)?['"]?`)
	// Documents show examples, which never run.
	documents = []string{".md", ".rst", ".txt", ".adoc", ".html", ".py", ".rb"}
)

// scan reads a file's text, and so sees the branches that rendering it for one host does not take.
func (t *treeChecker) scan(file sls.Surveyed) {
	if slices.Contains(documents, path.Ext(file.Path)) {
		return
	}
	text := jinjaComment.ReplaceAllStringFunc(file.Text, func(comment string) string { return strings.Repeat("\n", strings.Count(comment, "\n")) })
	for _, name := range namesIn(dataImport, text) {
		t.imported[name], t.imported[path.Join(path.Dir(file.Path), name)] = true, true
	}
	isTemplate, tested := strings.Contains(text, "{{") || strings.Contains(text, "{%"), map[string]bool{}
	for i, line := range strings.Split(text, "\n") {
		at := value.Origin{File: file.Shown, Line: i + 1}
		if isTemplate && strings.Contains(line, "salt") {
			t.scanFunctions(line, at, tested)
		}
		if !strings.HasPrefix(strings.TrimSpace(line), "#") && strings.Contains(line, "salt-call") && shell.CallsSalt(yamlKey.ReplaceAllString(line, "")) {
			t.add(saltCall, "salt-call", at)
		}
		if file.Name == "" {
			continue
		}
		for _, name := range namesIn(stateLine, line) {
			if saltnames.HasState(name) && !t.states[name] {
				t.add(notReached, name, at)
			}
		}
	}
}

// scanFunctions takes a function that the file has tested for as one that it calls only if it is there.
func (t *treeChecker) scanFunctions(line string, at value.Origin, tested map[string]bool) {
	for _, name := range namesIn(functionTest, line) {
		if tested[name] = true; saltnames.HasFunction(name) && !t.functions[name] {
			t.add(askedFor, name, at)
		}
	}
	for _, name := range namesIn(functionCall, line) {
		if !tested[name] && !t.functions[name] {
			t.add(notReached, name, at)
		}
	}
}

func namesIn(pattern *regexp.Regexp, line string) (names []string) {
	for _, match := range pattern.FindAllStringSubmatch(line, -1) {
		names = append(names, strings.Join(match[1:], ""))
	}
	return names
}
