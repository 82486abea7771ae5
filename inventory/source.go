package inventory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/localpath"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory/internal/ansible"
)

const maxFolderDepth = 20

func findDefault(dirs []string) (string, error) {
	if len(dirs) == 0 {
		dirs = []string{"."}
	}
	for _, names := range [][]string{{"inventory.yaml", "inventory.yml", "roster"}, {vagrantfile}} {
		for _, dir := range dirs {
			for _, name := range names {
				if path := filepath.Join(dir, name); exists(path) {
					return path, nil
				}
			}
		}
	}
	searched := make([]string, len(dirs))
	for i, dir := range dirs {
		searched[i] = absolute(dir)
	}
	return "", fmt.Errorf("%w: there is no inventory.yaml, roster or Vagrantfile in %s; name one with -i FILE, or list hosts with -i web1,web2",
		ErrNotFound, strings.Join(slices.Compact(searched), " or "))
}

// readSpec reads one -i, and returns it in a form that does not depend on the working folder.
func (l *loader) readSpec(ctx context.Context, spec string) (string, error) {
	l.graph.Source++
	path := localpath.ExpandHome(spec)
	info, err := os.Stat(path)
	switch {
	case spec == "vagrant" && (err != nil || info.IsDir()):
		if path, err = findVagrantfile(l.SearchDirs); err != nil {
			return "", err
		}
		return path, l.readVagrant(ctx, path)
	case err != nil && isAddressList(spec):
		return spec, l.readList(spec, value.Origin{File: "the list of hosts"}, false)
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("the inventory %s does not exist; check the path, or for a single host end its name with a comma", spec)
	case err != nil:
		return "", fmt.Errorf("cannot read the inventory: %w", err)
	case info.IsDir() && exists(filepath.Join(path, vagrantfile)):
		return absolute(path), l.readVagrant(ctx, filepath.Join(path, vagrantfile))
	case info.IsDir():
		l.graph.AddVarsDir(path)
	default:
		l.graph.AddVarsDir(filepath.Dir(path))
	}
	return absolute(path), l.readPath(ctx, path, 0)
}

// What Ansible passes over in a folder of inventories.
var notAnInventory = regexp.MustCompile(`^\.|^(host_vars|group_vars|vars_plugins)$|(~|\.(pyc|pyo|swp|bak|rpm|md|txt|rst|orig|cfg|retry))$`)

func (l *loader) readPath(ctx context.Context, path string, depth int) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fmt.Errorf("cannot read the inventory: %w", err)
	case !info.IsDir():
		return l.readFile(ctx, path, info)
	case depth > maxFolderDepth:
		return fmt.Errorf("%s: folders nest more than %d deep", path, maxFolderDepth)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return fmt.Errorf("cannot read the inventory: %w", err)
	}
	for _, entry := range entries {
		if notAnInventory.MatchString(entry.Name()) {
			continue
		}
		l.graph.Source++
		if err := l.readPath(ctx, filepath.Join(path, entry.Name()), depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) readFile(ctx context.Context, path string, info fs.FileInfo) error {
	if filepath.Base(path) == vagrantfile {
		return l.readVagrant(ctx, path)
	}
	if info.Mode().IsRegular() && isProgram(path) {
		return l.readScript(ctx, path)
	}
	if slices.Contains([]string{".xlsx", ".xlsm", ".xls", ".ods", ".numbers"}, strings.ToLower(filepath.Ext(path))) {
		return fmt.Errorf("%s: plan does not read a workbook; export the sheet as CSV in UTF-8", path)
	}
	text, err := l.vault.ReadFile(path)
	if l.passOver(err) {
		l.unreadFile = err
		return nil
	} else if err != nil {
		return err
	}
	if table := findSheet(path, text); table != nil {
		return l.readSheet(path, table)
	}
	switch formatOf(path, text) {
	case formatSSHConfig:
		return l.readSSHConfig(path, info)
	case formatHeaderless:
		return fmt.Errorf("%s:1: the table has no header; put a row above the hosts that names a column 'name', 'host' or 'hostname', as in name,address,port,user", path)
	case formatYAML:
		return l.readYAML(path, text)
	case formatINI:
		return l.graph.ReadINI(path, text)
	default:
		return l.readList(text, value.Origin{File: path}, true)
	}
}

type format int

const (
	formatList format = iota
	formatINI
	formatYAML
	formatSSHConfig
	formatHeaderless
)

var yamlStart = regexp.MustCompile(`^(---|%YAML|\{|- |[^\s=]+\s*:(\s|$)|["'][^"']*["']\s*:)`)

// formatOf goes by content before the extension, as a roster or a hosts file often has none.
func formatOf(path, text string) format {
	extension := strings.ToLower(filepath.Ext(path))
	if isSheetFile(path) && hasRowsAndColumns(text) {
		return formatHeaderless
	} else if isSSHConfig(text) {
		return formatSSHConfig
	}
	first := true
	for line := range contentLines(text) {
		content, _, _ := strings.Cut(line, "#")
		switch {
		case ansible.IsSection(line) && extension != ".json":
			return formatINI
		case extension != ".ini" && yamlStart.MatchString(line) && (first || !strings.HasSuffix(line, "::")), first && extension == ".json":
			return formatYAML
		case strings.Contains(content, "="):
			return formatINI
		}
		first = false
	}
	return formatList
}

// contentLines yields the lines that are not empty or comments, trimmed.
func contentLines(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' && line[0] != ';' && !yield(line) {
				return
			}
		}
	}
}

var ansibleSection = regexp.MustCompile(`(?m)^[ \t]+(hosts|children|vars):\s*$`)

func (l *loader) readYAML(path, text string) error {
	file := path
	// Ansible's {{ }} are for later; a roster's are expanded before it is YAML.
	hasJinja := strings.Contains(text, "{%") || strings.Contains(text, "{{") || strings.Contains(text, "{#")
	if l.Render != nil && hasJinja && !isAnsibleText(path, text) {
		rendered, err := l.Render(path, text)
		if err != nil {
			return l.vault.SyntaxError(path, err)
		}
		if strings.Count(strings.TrimRight(rendered, "\n"), "\n") != strings.Count(strings.TrimRight(text, "\n"), "\n") {
			file += " (after Jinja)"
		}
		text = rendered
	}
	var repeated []string
	options := saltyaml.Options{File: file, Warn: l.warn, Repeated: func(key value.Value, first, again value.Origin) {
		if len(repeated) <= maxWarnings {
			repeated = append(repeated, ansible.RepeatedKey(key, first, again))
		}
	}}
	document, err := ansible.ParseYAMLWith(text, options)
	if err == nil && repeated != nil && !isAnsibleDocument(document) {
		options.Repeated = nil // Salt refuses what Ansible only warns of
		_, err = ansible.ParseYAMLWith(text, options)
	}
	if err != nil {
		return l.vault.SyntaxError(path, err)
	}
	for _, warning := range repeated {
		l.warn(warning)
	}
	if document, err = l.vault.Open(path, document); err != nil {
		return err
	}
	switch document := document.(type) {
	case nil:
		return nil
	case *value.List:
		return l.readAddresses(document)
	case *value.Map:
		return l.readMapping(file, document)
	}
	return fmt.Errorf("%s:1: an inventory in YAML must be a mapping of hosts, as in 'web1: 10.0.0.1', or a list", file)
}

func isAnsibleText(path, text string) bool {
	document, err := ansible.ParseYAML(path, text, func(string) {})
	if err != nil {
		return !strings.Contains(text, "{%") && ansibleSection.MatchString(text)
	}
	return isAnsibleDocument(document)
}

func isAnsibleDocument(document value.Value) bool {
	top, _ := document.(*value.Map)
	return top.Has("_meta") || isAnsible(top)
}

func (l *loader) readMapping(file string, top *value.Map) error {
	plugin, _ := top.Get("plugin")
	_, namesPlugin := plugin.(string)
	switch {
	case namesPlugin:
		return errorAt(top.KeyOrigin("plugin"), "plan does not run Ansible's inventory plugins; pass -i <(ansible-inventory -i %s --list)", file)
	case top.Has("_meta"):
		return l.graph.ReadJSON(file, top, nil)
	case isAnsible(top):
		return l.graph.ReadYAML(top)
	}
	return l.readRoster(top, filepath.Dir(file))
}

// isAnsible tells groups from roster entries. "hosts: ADDRESS" is taken for a
// roster's misspelt key, unless the entry is Ansible's "all".
func isAnsible(top *value.Map) bool {
	for name, body := range top.All() {
		entry, ok := body.(*value.Map)
		host, _ := entry.Get("host")
		if _, isEntry := host.(string); !ok || isEntry || (isNodegroupsKey(value.Str(name)) && !entry.Has("hosts")) {
			continue
		}
		hosts, hasHosts := entry.Get("hosts")
		_, isAddress := hosts.(string)
		if name == "all" || entry.Has("children") || entry.Has("vars") || (hasHosts && !isAddress) {
			return true
		}
	}
	return false
}
