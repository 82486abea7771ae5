package pkgrepo

import (
	"regexp"
	"slices"
	"strings"
)

// repoFile is a .repo file, kept as it was written.
type repoFile struct {
	path   string
	lines  []string // with their endings
	ending string
	// zypper lets a setting be indented, and adds up addresses that are given twice. For dnf, an indented line goes on with a value.
	zypper bool
	edited bool
}

// span is the lines from first up to end.
type span struct{ first, end int }

// section is a heading and its settings, without the comments after the last.
type section struct {
	span
	id       string
	settings []setting
}

type setting struct {
	span
	key, content string
}

const byteOrderMark = "\ufeff"

var (
	heading = regexp.MustCompile(`^\[(.+?)\]\s*(?:[#;].*)?$`)
	// assignment does not match an address that has a query.
	assignment = regexp.MustCompile(`^([^=:/?|,\\]+?)\s*=(.*)$`)
)

func parseRepoFile(f file, zypper bool) *repoFile {
	return &repoFile{path: f.path, lines: slices.Collect(strings.Lines(terminated(f.text))), ending: lineEnding(f.text), zypper: zypper}
}

func (f *repoFile) file() file { return file{path: f.path, text: strings.Join(f.lines, "")} }

func (f *repoFile) sections() (sections []section) {
	for i, raw := range f.lines {
		line := strings.TrimSpace(strings.TrimPrefix(raw, byteOrderMark))
		if line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		if match := heading.FindStringSubmatch(line); match != nil {
			sections = append(sections, section{span: span{i, i + 1}, id: match[1]})
			continue
		}
		if len(sections) == 0 {
			continue
		}
		s := &sections[len(sections)-1]
		s.end = i + 1
		match, indented := assignment.FindStringSubmatch(line), raw[0] == ' ' || raw[0] == '\t'
		if match != nil && (f.zypper || !indented) {
			s.settings = append(s.settings, setting{span: span{i, i + 1}, key: match[1], content: strings.TrimSpace(match[2])})
		} else if n := len(s.settings); n > 0 && (f.zypper || indented) {
			s.settings[n-1].end = i + 1
			s.settings[n-1].content += " " + line
		}
	}
	return sections
}

// sectionsOf returns a repository's sections. The managers merge those of one file.
func (f *repoFile) sectionsOf(id string) []section {
	return slices.DeleteFunc(f.sections(), func(s section) bool { return s.id != id })
}

func (f *repoFile) has(id string) bool { return len(f.sectionsOf(id)) > 0 }

func (f *repoFile) settings(id, key string) (found []setting) {
	for _, s := range f.sectionsOf(id) {
		found = append(found, slices.DeleteFunc(s.settings, func(s setting) bool { return s.key != key })...)
	}
	return found
}

// get returns a setting's value, on one line.
func (f *repoFile) get(id, key string) string {
	var words []string
	for _, s := range f.settings(id, key) {
		if addsUp := f.zypper && (key == "gpgkey" || slices.Contains(addresses, key)); !addsUp {
			words = nil
		}
		words = append(words, strings.Fields(s.content)...)
	}
	return strings.Join(words, " ")
}

func (f *repoFile) replace(at span, lines ...string) {
	for i := range lines {
		lines[i] += f.ending
	}
	f.lines, f.edited = slices.Replace(f.lines, at.first, at.end, lines...), true
}

// dropCarriageReturns reports whether there were any.
func (f *repoFile) dropCarriageReturns() bool {
	if f.ending == "\n" {
		return false
	}
	for i, line := range f.lines {
		f.lines[i] = strings.TrimRight(line, "\r\n") + "\n"
	}
	f.ending, f.edited = "\n", true
	return true
}

// add starts a section at the end, unless the file has it.
func (f *repoFile) add(id string) {
	if f.has(id) {
		return
	}
	lines := []string{"", "[" + id + "]"}
	if len(f.lines) == 0 {
		lines = lines[1:]
	}
	f.replace(span{len(f.lines), len(f.lines)}, lines...)
}

// end returns the place for a new line of a section, which must exist.
func (f *repoFile) end(id string) span {
	sections := f.sectionsOf(id)
	end := sections[len(sections)-1].end
	return span{end, end}
}

// set gives a setting a value, or removes it for "".
func (f *repoFile) set(id, key, content string) {
	if strings.TrimSpace(content) == "" {
		f.put(id, key)
	} else {
		f.put(id, key, assign(key, content)...)
	}
}

// assign returns the lines of a setting.
func assign(key, content string) []string {
	lines := strings.FieldsFunc(key+"="+strings.TrimSpace(content), func(r rune) bool { return r == '\n' || r == '\r' })
	for i := 1; i < len(lines); i++ {
		lines[i] = " " + lines[i]
	}
	return lines
}

// put writes lines in the place of a setting, and drops its repetitions.
func (f *repoFile) put(id, key string, lines ...string) {
	old := f.settings(id, key)
	if len(old) == 0 && len(lines) > 0 {
		f.replace(f.end(id), lines...)
	}
	for _, s := range slices.Backward(old) {
		f.replace(s.span, lines...)
		lines = nil
	}
}

func (f *repoFile) remove(id string) {
	for _, s := range slices.Backward(f.sectionsOf(id)) {
		f.replace(s.span)
	}
}

func (f *repoFile) hasLine(text string) bool {
	return slices.ContainsFunc(f.lines, func(line string) bool { return strings.TrimSpace(line) == text })
}
