package saltjinja

import (
	"slices"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
)

const regexFlags = ", ignorecase=False, multiline=False"

func regexFilters() table {
	return table{
		"regex_escape": stringFilter(pyre.Escape),
		"regex_search": groupsFilter((*pyre.Regexp).Search),
		"regex_match":  groupsFilter((*pyre.Regexp).Match),
		"regex_replace": jinja.Define("txt, rgx, val"+regexFlags, func(a jinja.Args) value.Value {
			text, replaced, err := compile(a).Sub(a.Text("txt"), a.Text("val"), 0)
			a.Check(err)
			a.Spend(20 * replaced)
			return text
		}),
		"check_whitelist_blacklist": jinja.Define("value, whitelist=None, blacklist=None", func(a jinja.Args) value.Value {
			return !isListed(a, "blacklist") && (!a.Bool("whitelist") || isListed(a, "whitelist"))
		}),
	}
}

func compile(a jinja.Args) *pyre.Regexp {
	var flags pyre.Flags
	if a.Bool("ignorecase") {
		flags |= pyre.IgnoreCase
	}
	if a.Bool("multiline") {
		flags |= pyre.Multiline
	}
	a.Spend(30 + len(a.Text("txt")) + len(a.Text("rgx")))
	return checked(pyre.Compile(a.Text("rgx"), flags))(a)
}

func matchTest(a jinja.Args) value.Value { return checked(compile(a).Match(a.Text("txt")))(a) != nil }

// groupsFilter gives None without a match, and else a tuple of the groups,
// which is empty, and so false, if the pattern has none.
func groupsFilter(find func(*pyre.Regexp, string) (*pyre.Match, error)) jinja.Func {
	return jinja.Define("txt, rgx"+regexFlags, func(a jinja.Args) value.Value {
		re := compile(a)
		match := checked(find(re, a.Text("txt")))(a)
		if match == nil {
			return nil
		}
		groups := make([]value.Value, re.Groups())
		for i := range groups {
			if text, ok := match.Group(i + 1); ok {
				groups[i] = text
			}
		}
		return value.NewTuple(groups...)
	})
}

// isListed tries each pattern as a glob and then as a regular expression, as Salt's expr_match does.
func isListed(a jinja.Args, list string) bool {
	if !a.Bool(list) {
		return false
	}
	text, patterns := a.Text("value"), []value.Value{a.Get(list)}
	if isIterable(a.Get(list)) {
		patterns = a.Items(list)
	}
	return slices.ContainsFunc(patterns, func(item value.Value) bool {
		pattern := a.TextOf(item, "each pattern")
		if a.Spend(30 + len(text)); glob.Match(pattern, text) {
			return true
		}
		re, err := pyre.Compile(pattern+`\Z`, 0)
		return err == nil && checked(re.Match(text))(a) != nil
	})
}
