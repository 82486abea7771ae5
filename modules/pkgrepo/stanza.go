package pkgrepo

import (
	"fmt"
	"slices"
	"strings"
)

// A stanza stands for an entry of each of its types, URIs and suites. This file goes between the two forms.

// optionFields pairs the options of a one-line entry with the fields of a stanza.
var optionFields = []struct{ option, field string }{
	{"arch", "Architectures"}, {"arch+", "Architectures-Add"}, {"arch-", "Architectures-Remove"},
	{"lang", "Languages"}, {"lang+", "Languages-Add"}, {"lang-", "Languages-Remove"},
	{"target", "Targets"}, {"target+", "Targets-Add"}, {"target-", "Targets-Remove"},
	{"signed-by", "Signed-By"}, {"trusted", "Trusted"}, {"pdiffs", "PDiffs"}, {"by-hash", "By-Hash"}, {"snapshot", "Snapshot"},
	{"check-valid-until", "Check-Valid-Until"}, {"valid-until-min", "Valid-Until-Min"}, {"valid-until-max", "Valid-Until-Max"},
	{"check-date", "Check-Date"}, {"date-max-future", "Date-Max-Future"},
}

// checkStanzaForm refuses an entry with an option that a stanza would lose.
func (e entry) checkStanzaForm() error {
	for _, option := range e.options {
		name, _, _ := strings.Cut(option, "=")
		if !slices.ContainsFunc(optionFields, func(o struct{ option, field string }) bool { return o.option == name }) {
			return fmt.Errorf("the option '%s' has no form in a deb822 (.sources) file", name)
		}
	}
	return nil
}

func newStanza(e entry) *stanza {
	s := &stanza{}
	s.set("Types", e.kind)
	s.set("URIs", e.uri)
	s.set("Suites", e.suite)
	s.set("Components", e.components...)
	s.adopt(e, "")
	return s
}

// entry returns one of the stanza's entries: that with the type, URI and suite of like.
func (s *stanza) entry(like entry) entry {
	e := entry{disabled: !s.enabled(), kind: like.kind, uri: like.uri, suite: like.suite, components: s.words("Components")}
	for _, o := range optionFields {
		e.setOption(o.option, strings.Join(items(s.words(o.field)), ","))
	}
	if s.embeddedKey() != "" {
		e.setOption("signed-by", "(embedded)")
	}
	return e
}

// isOfRelease reports whether the stanza has an entry's URI and suite, for which apt allows only one key.
func (s *stanza) isOfRelease(e entry) bool {
	return slices.Contains(s.words("Suites"), e.suite) && slices.ContainsFunc(s.words("URIs"), func(uri string) bool { return sameURI(uri, e.uri) })
}

// has reports whether the stanza is about an entry's repository, in use or not.
func (s *stanza) has(e entry) bool {
	return s.isOfRelease(e) && slices.Contains(s.words("Types"), e.kind) && e.sameSource(s.entry(e))
}

// serves reports whether apt fetches the stanza's packages for an architecture.
func (s *stanza) serves(arch string) bool {
	lists := func(field string) bool { return slices.Contains(items(s.words(field)), arch) }
	named := s.get("Architectures")
	return (named == "" || named == "all" || lists("Architectures") || lists("Architectures-Add")) && !lists("Architectures-Remove")
}

// adopt gives the stanza what an entry says, but for its components. Options that the entry does not name stay,
// except for a choice of architectures that leaves out the host's own.
func (s *stanza) adopt(e entry, hostArch string) {
	if e.disabled && s.enabled() {
		s.set("Enabled", "no")
	} else if !e.disabled && !s.enabled() {
		s.set("Enabled", "yes")
	}
	resetsArch := e.option("arch")+e.option("arch+")+e.option("arch-") != "" || (hostArch != "" && e.kind == "deb" && !e.disabled && !s.serves(hostArch))
	for _, o := range optionFields {
		wanted := items([]string{e.option(o.option)})
		if (len(wanted) > 0 || (resetsArch && strings.HasPrefix(o.option, "arch"))) && !sameSet(wanted, items(s.words(o.field))) {
			s.set(o.field, wanted...)
		}
	}
	if remark := "# " + e.comment; e.comment != "" && !slices.ContainsFunc(s.lines, func(line string) bool { return strings.TrimSpace(line) == remark }) {
		s.lines = slices.Insert(s.lines, 0, remark+s.lineEnding())
	}
}

// extent says how much of an entry a stanza is narrowed to.
type extent int

const (
	toRelease    extent = iota // its URI and suite
	toType                     // and its type
	toComponents               // and its components
)

// narrow splits a stanza that has an entry. The last part is about that entry alone, and the others keep all else as it was.
func (s *stanza) narrow(e entry, to extent) []*stanza {
	fields := []struct {
		name   string
		wanted func(string) bool
	}{
		{"URIs", func(uri string) bool { return sameURI(uri, e.uri) }},
		{"Suites", func(suite string) bool { return suite == e.suite }},
		{"Types", func(kind string) bool { return kind == e.kind }},
		{"Components", func(c string) bool { return len(e.components) == 0 || slices.Contains(e.components, c) }},
	}
	parts := []*stanza{s}
	for _, field := range fields[:2+to] {
		whole := parts[len(parts)-1]
		others := slices.DeleteFunc(whole.words(field.name), field.wanted)
		if len(others) == 0 {
			continue
		}
		part := whole.fields()
		part.set(field.name, slices.DeleteFunc(whole.words(field.name), func(word string) bool { return !field.wanted(word) })...)
		whole.set(field.name, others...)
		part.gap, whole.gap = whole.gap, ""
		parts = append(parts, part)
	}
	return parts
}
