package pkgrepo

import (
	"regexp"
	"slices"
	"strings"
)

// stanza is a paragraph of a deb822 (.sources) file, kept as it was written. It may hold only comments.
type stanza struct {
	lines  []string // with their endings
	gap    string   // the empty lines after it
	number int      // of its first line in the file
}

// parseStanzas splits a file as apt does: a line of spaces does not end a stanza.
func parseStanzas(text string) []*stanza {
	var stanzas []*stanza
	number := 0
	for line := range strings.Lines(terminated(text)) {
		number++
		isEmpty := strings.Trim(line, "\r\n") == ""
		if len(stanzas) == 0 || (!isEmpty && stanzas[len(stanzas)-1].gap != "") {
			stanzas = append(stanzas, &stanza{number: number})
		}
		if last := stanzas[len(stanzas)-1]; isEmpty {
			last.gap += line
		} else {
			last.lines = append(last.lines, line)
		}
	}
	return stanzas
}

func formatStanzas(stanzas []*stanza) string {
	var text strings.Builder
	for i, s := range stanzas {
		text.WriteString(strings.Join(s.lines, "") + s.gap)
		if s.gap == "" && len(s.lines) > 0 && i < len(stanzas)-1 {
			text.WriteString(s.lineEnding())
		}
	}
	return text.String()
}

func (s *stanza) lineEnding() string { return lineEnding(strings.Join(s.lines, "")) }

func isComment(line string) bool { return line[0] == '#' }

// linesOf returns the indexes of the lines of a field, and where its last value starts among them: apt reads only that one.
func (s *stanza) linesOf(name string) (indexes []int, last int) {
	inField := false
	for i, line := range s.lines {
		if isComment(line) {
			continue
		}
		if line[0] != ' ' && line[0] != '\t' {
			heading, _, hasColon := strings.Cut(line, ":")
			if inField = hasColon && strings.EqualFold(strings.TrimRight(heading, " \t"), name); inField {
				last = len(indexes)
			}
		}
		if inField {
			indexes = append(indexes, i)
		}
	}
	return indexes, last
}

// get returns a field's text, which may have several lines.
func (s *stanza) get(name string) string {
	indexes, last := s.linesOf(name)
	var text strings.Builder
	for _, i := range indexes[last:] {
		text.WriteString(s.lines[i])
	}
	_, content, _ := strings.Cut(text.String(), ":")
	return strings.TrimSpace(content)
}

func (s *stanza) words(name string) []string { return strings.Fields(s.get(name)) }

// set gives a field its words, in its place, or removes it if there are none.
func (s *stanza) set(name string, words ...string) {
	if len(words) == 0 {
		s.put(name)
	} else if !slices.Equal(s.words(name), words) {
		s.put(name, name+": "+strings.Join(words, " "))
	}
}

// put replaces the lines of a field. Comments among them stay.
func (s *stanza) put(name string, lines ...string) {
	ending := s.lineEnding()
	indexes, _ := s.linesOf(name)
	at := len(s.lines)
	for _, at = range slices.Backward(indexes) {
		s.lines = slices.Delete(s.lines, at, at+1)
	}
	for i := range lines {
		lines[i] += ending
	}
	s.lines = slices.Insert(s.lines, at, lines...)
}

// fields returns a stanza with the same fields, and no comments.
func (s *stanza) fields() *stanza {
	return &stanza{lines: slices.DeleteFunc(slices.Clone(s.lines), isComment), number: s.number}
}

// aptFalse is all that apt reads as false. It takes any other word for true.
var aptFalse = regexp.MustCompile(`^(?i:no|false|without|off|disable|[+-]?(0x)?0+)$`)

func (s *stanza) enabled() bool { return !aptFalse.MatchString(s.get("Enabled")) }

// embeddedKey returns the armoured key that Signed-By holds in place of a path, if it does.
func (s *stanza) embeddedKey() string {
	text := s.get("Signed-By")
	if !strings.Contains(text, armorBegin) {
		return ""
	}
	var key strings.Builder
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "." {
			key.WriteString(line)
		}
		key.WriteString("\n")
	}
	return key.String()
}

func (s *stanza) embedKey(armoured string) {
	lines := []string{"Signed-By:"}
	for line := range strings.Lines(armoured) {
		if line = strings.TrimSpace(line); line == "" {
			line = "."
		}
		lines = append(lines, " "+line)
	}
	s.put("Signed-By", lines...)
}

// fault says why apt would refuse the stanza, and so all work.
func (s *stanza) fault() string {
	if strings.TrimSpace(strings.Join(s.fields().lines, "")) == "" {
		return ""
	}
	needed := []string{"Types"}
	if s.enabled() {
		needed = append(needed, "URIs", "Suites")
		if slices.ContainsFunc(s.words("Suites"), func(suite string) bool { return !strings.HasSuffix(suite, "/") }) {
			needed = append(needed, "Components")
		}
	}
	for _, name := range needed {
		if s.get(name) == "" {
			return "it has no field " + name
		}
	}
	return ""
}
