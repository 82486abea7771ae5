package ini

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// line is an option or, without a key, a comment or other text.
type line struct {
	indent, key string
	text        string // an option's value, with the lines that continue it
}

type section struct {
	name  string
	lines []line
}

// document is an INI file. Its first section has no name, and holds what comes before any header.
type document struct {
	separator string
	sections  []*section
	byName    map[string]*section
}

var header = regexp.MustCompile(`^\s*\[(.+?)\]\s*$`)

func isComment(text string) bool { return strings.IndexAny(strings.TrimSpace(text), "#;") == 0 }

func (d *document) option(text string) (line, bool) {
	body := strings.TrimLeft(text, " \t")
	key, rest, found := strings.Cut(body, d.separator)
	if at := strings.IndexAny(body, " \t"); d.separator == " " && at > 0 {
		key, rest, found = body[:at], body[at:], true
	}
	key = strings.TrimSpace(key)
	return line{text[:len(text)-len(body)], key, strings.TrimSpace(rest)}, found && key != ""
}

func parse(text, separator string) *document {
	d := &document{separator: separator, byName: map[string]*section{}}
	current, lastOption := d.add(""), -1
	for text := range strings.Lines(text) {
		text = strings.TrimSuffix(text, "\n")
		if name := header.FindStringSubmatch(text); name != nil {
			current, lastOption = d.add(name[1]), -1
			continue
		}
		l, isOption := d.option(text)
		switch {
		case strings.TrimSpace(text) == "" || isComment(text):
			current.lines = append(current.lines, line{text: text})
		case lastOption >= 0 && lastOption == len(current.lines)-1 && len(l.indent) > len(current.lines[lastOption].indent):
			current.lines[lastOption].text += "\n" + text
		case isOption:
			current.lines, lastOption = append(current.lines, l), len(current.lines)
		default:
			current.lines = append(current.lines, line{indent: l.indent, text: text[len(l.indent):]})
		}
	}
	for _, s := range d.sections {
		s.trim()
	}
	return d
}

// add returns a section, which it makes if there is none.
func (d *document) add(name string) *section {
	if d.byName[name] == nil {
		d.byName[name] = &section{name: name}
		d.sections = append(d.sections, d.byName[name])
	}
	return d.byName[name]
}

func (d *document) remove(s *section) {
	delete(d.byName, s.name)
	d.sections = slices.DeleteFunc(d.sections, func(other *section) bool { return other == s })
}

// format lays the file out as Salt does: one empty line before each header, and one space on each side of the separator.
func (d *document) format(noSpaces bool) string {
	separator := d.separator
	if separator != " " && !noSpaces {
		separator = " " + separator + " "
	}
	var text strings.Builder
	for _, s := range d.sections {
		if s.name != "" {
			if text.Len() > 0 {
				text.WriteString("\n")
			}
			text.WriteString("[" + s.name + "]\n")
		}
		var previous line
		for _, l := range s.lines {
			// An edit must not make a line look like a part of the value above it.
			if previous.key != "" && len(l.indent) > len(previous.indent) {
				l.indent = previous.indent
			}
			if text.WriteString(l.indent); l.key != "" {
				text.WriteString(l.key + separator)
			}
			text.WriteString(l.text + "\n")
			previous = l
		}
	}
	return text.String()
}

// trim drops the empty lines at both ends.
func (s *section) trim() {
	isBlank := func(l line) bool { return l.key == "" && strings.TrimSpace(l.text) == "" }
	for len(s.lines) > 0 && isBlank(s.lines[0]) {
		s.lines = s.lines[1:]
	}
	for len(s.lines) > 0 && isBlank(s.lines[len(s.lines)-1]) {
		s.lines = s.lines[:len(s.lines)-1]
	}
}

// options returns the last value of each key. A nil section has none.
func (s *section) options() *modules.Map {
	all := value.NewMap()
	if s != nil {
		for _, l := range s.lines {
			if l.key != "" {
				all.Set(l.key, l.text)
			}
		}
	}
	return all
}

// unset removes each line for a key.
func (s *section) unset(key string) {
	s.lines = slices.DeleteFunc(s.lines, func(l line) bool { return l.key == key })
}

// set leaves one line for a key. A new one takes the place of a comment such as "# key = old".
func (d *document) set(s *section, key, text string) {
	at := slices.IndexFunc(s.lines, func(l line) bool { return l.key == key })
	if at >= 0 {
		indent := s.lines[at].indent
		s.unset(key)
		s.lines = slices.Insert(s.lines, at, line{indent, key, text})
		return
	}
	at = slices.IndexFunc(s.lines, func(l line) bool {
		commented, isOption := d.option(strings.TrimLeft(l.text, "#"))
		return l.key == "" && isComment(l.text) && isOption && commented.key == key
	})
	if at < 0 {
		at, s.lines = len(s.lines), append(s.lines, line{})
	}
	// It is indented like its neighbours.
	indent := ""
	for i, l := range s.lines {
		if l.key != "" {
			if indent = l.indent; i > at {
				break
			}
		}
	}
	s.lines[at] = line{indent, key, text}
}
