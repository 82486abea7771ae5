package ansible

import (
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/text/suggest"
	"github.com/sshplan/sshplan/internal/value"
)

var (
	sectionHeader   = regexp.MustCompile(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:[#;].*)?$`)
	trailingComment = regexp.MustCompile(`\s[#;]`)
	// gluedComment is one like "#4 port=22", whose # was more likely part of a value.
	gluedComment = regexp.MustCompile(`^#[^\s#=]+\s.*\w=`)
	childLine    = regexp.MustCompile(`^([^:\]\s]+)\s*(?:[#;].*)?$`)
)

// IsSection reports whether a trimmed line is an INI header such as [web:vars].
func IsSection(line string) bool { return sectionHeader.MatchString(line) }

type iniReader struct {
	*Graph
	section  *group
	kind     string
	declared map[*group]bool
	// mentions are groups that [x:vars] or a list of children named before any section declared them.
	mentions []*group
}

// ReadINI adds an inventory in Ansible's INI form.
func (g *Graph) ReadINI(file, text string) error {
	r := &iniReader{Graph: g, section: g.groups["ungrouped"], kind: "hosts", declared: map[*group]bool{}}
	at := value.Origin{File: file}
	for line := range strings.Lines(text) {
		at.Line++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		if err := r.line(line, at); err != nil {
			return err
		}
	}
	for _, gr := range r.mentions {
		if !r.declared[gr] {
			var known []string
			for other := range r.declared {
				known = append(known, other.name)
			}
			return errorAt(gr.at, "group '%s' has no [%[1]s] or [%[1]s:children] section%s", gr.name, suggest.Hint(gr.name, known))
		}
	}
	return nil
}

func (r *iniReader) line(line string, at value.Origin) error {
	if header := sectionHeader.FindStringSubmatch(line); header != nil {
		return r.header(header[1], header[2], at)
	}
	if line[0] == '[' && (strings.HasSuffix(line, "]") || !strings.Contains(line, "]")) {
		return errorAt(at, "a section header is [group], [group:vars] or [group:children], with no spaces")
	}
	switch r.kind {
	case "vars":
		return r.varLine(line, at)
	case "children":
		child := childLine.FindStringSubmatch(line)
		if child == nil {
			return errorAt(at, "a line of [%s:children] must be one group's name", r.section.name)
		}
		r.section.addChild(r.mention(child[1], at))
		return nil
	}
	return r.hostLine(line, at)
}

func (r *iniReader) header(name, kind string, at value.Origin) error {
	switch r.kind = kind; kind {
	case "vars":
		r.section = r.mention(name, at)
	case "", "hosts", "children":
		r.section = r.group(name, at)
		r.declared[r.section] = true
	default:
		return errorAt(at, "[%s:%s] is not a kind of section%s", name, kind, suggest.Hint(kind, []string{"vars", "children"}))
	}
	return nil
}

func (r *iniReader) mention(name string, at value.Origin) *group {
	if r.groups[name] == nil {
		r.mentions = append(r.mentions, r.group(name, at))
	}
	return r.groups[name]
}

func (r *iniReader) varLine(line string, at value.Origin) error {
	key, text, found := strings.Cut(line, "=")
	if !found {
		return errorAt(at, "a line of [%s:vars] must be key=value", r.section.name)
	}
	key, text = strings.TrimSpace(key), strings.TrimSpace(text)
	vars := value.NewMap()
	if err := r.setLiteral(vars, key, text, at); err != nil {
		return err
	}
	if v, _ := vars.Get(key); v == text && trailingComment.MatchString(text) {
		r.warn(errorAt(at, "as in Ansible, what looks like a comment is part of the value of %s; move it to a line of its own, or quote the value", key).Error())
	}
	vars, err := r.vault.OpenMap(at.File, vars)
	if err != nil {
		return err
	}
	return r.section.setVars(vars)
}

func (r *iniReader) hostLine(line string, at value.Origin) error {
	words, comment, err := shell.Splitter{Comments: true, UnicodeSpace: true}.Cut(line)
	if err != nil {
		return errorAt(at, "%w", err)
	}
	if kept := strings.TrimSuffix(line, comment); comment != "" && (kept == strings.TrimSpace(kept) || gluedComment.MatchString(comment)) {
		r.warn(errorAt(at, "as in Ansible, a # cuts this line short; put quotes around a value that holds one, or spaces around it for a comment").Error())
	}
	vars := value.NewMap()
	for i, word := range words[1:] {
		key, text, found := strings.Cut(word, "=")
		if !found || key == "" {
			// The word itself is left out: it may be part of a password.
			return errorAt(at, "word %d is not key=value; put no spaces around '=', and straight quotes around a value that has spaces", i+2)
		}
		if err := r.setLiteral(vars, key, text, at); err != nil {
			return err
		}
	}
	if strings.Contains(words[0], "=") {
		return errorAt(at, "a host's name must come first; variables of a whole group go under [%s:vars]", r.section.name)
	}
	if vars, err = r.vault.OpenMap(at.File, vars); err != nil {
		return err
	}
	return r.addPattern(words[0], r.section, vars, at)
}

func (r *iniReader) setLiteral(vars *value.Map, key, text string, at value.Origin) error {
	if strings.IndexAny(text, "“”‘’„") == 0 {
		return errorAt(at, "the value of %s begins with a curly quote; use straight quotes (\" or ')", key)
	}
	v, spelling := literal(text)
	if spelling != "" && strings.HasPrefix(text, spelling+"#") {
		r.warn(errorAt(at, "as in Ansible, a # cuts the value of %s short; put quotes around the value, and on a host's line other quotes around those", key).Error())
	}
	valueAt := at
	valueAt.Spelling = spelling
	vars.SetAt(key, v, at, valueAt)
	return nil
}

// SplitWords splits as Python's shlex does. With comments, an unquoted # ends the line.
func SplitWords(line string, comments bool) ([]string, error) {
	return shell.Splitter{Comments: comments, UnicodeSpace: true}.Split(line)
}
