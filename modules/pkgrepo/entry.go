package pkgrepo

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// entry is a line of sources.list.
type entry struct {
	disabled         bool
	kind, uri, suite string
	options          []string // each "key=value"
	components       []string
	comment          string
}

// entrySyntax lets a URI hold brackets with spaces, as a cdrom's does.
var entrySyntax = regexp.MustCompile(`^\s*(#[#\s]*)?(deb|deb-src)\s+(?:\[([^]#]*)\]\s*)?([a-z][a-z0-9+.-]*:(?:\[[^]#]*\]|[^\s#])*)\s+([^\s#]+)([^#]*)(?:#(.*))?$`)

func parseEntry(line string) (entry, bool) {
	match := entrySyntax.FindStringSubmatch(strings.TrimSpace(line))
	if match == nil {
		return entry{}, false
	}
	return entry{
		disabled: match[1] != "", kind: match[2], options: strings.Fields(match[3]), uri: match[4], suite: match[5],
		components: strings.Fields(match[6]), comment: strings.TrimSpace(match[7]),
	}, true
}

func (e entry) String() string {
	var words []string
	if e.disabled {
		words = append(words, "#")
	}
	words = append(words, e.kind)
	if len(e.options) > 0 {
		words = append(words, "["+strings.Join(e.options, " ")+"]")
	}
	words = append(append(words, e.uri, e.suite), e.components...)
	if e.comment != "" {
		words = append(words, "#", e.comment)
	}
	return strings.Join(words, " ")
}

func (e entry) option(key string) string {
	for _, option := range e.options {
		if content, found := strings.CutPrefix(option, key+"="); found {
			return content
		}
	}
	return ""
}

// setOption does nothing for an empty value.
func (e *entry) setOption(key, content string) {
	if content != "" {
		others := slices.DeleteFunc(slices.Clone(e.options), func(option string) bool { return strings.HasPrefix(option, key+"=") })
		e.options = slices.Concat(others, []string{key + "=" + content})
	}
}

// plainURI drops the slashes that make no difference to apt.
func plainURI(uri string) string {
	return strings.TrimRight(strings.Replace(uri, ":///", ":/", 1), "/")
}

func sameURI(a, b string) bool { return plainURI(a) == plainURI(b) }

// sameSource reports whether two entries are about one repository, as Salt's get_repo does.
func (e entry) sameSource(other entry) bool {
	shares := len(e.components) == 0 || slices.ContainsFunc(e.components, func(c string) bool { return slices.Contains(other.components, c) })
	return e.kind == other.kind && sameURI(e.uri, other.uri) && e.suite == other.suite && shares
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// differences returns Salt's changes from one entry of a repository to another.
func differences(old, now entry) *value.Map {
	changes := value.NewMap()
	if old.disabled != now.disabled {
		changes.Set("disabled", change(old.disabled, now.disabled))
	}
	if !sameSet(old.components, now.components) {
		changes.Set("comps", change(value.Strings(old.components), value.Strings(now.components)))
	}
	if was, is := items([]string{old.option("arch")}), items([]string{now.option("arch")}); !sameSet(was, is) {
		changes.Set("architectures", change(value.Strings(was), value.Strings(is)))
	}
	if changes.Len() > 0 || !sameSet(old.options, now.options) || old.comment != now.comment {
		changes.Set("line", change(old.String(), now.String()))
	}
	return changes
}
