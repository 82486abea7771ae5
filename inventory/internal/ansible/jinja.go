package ansible

import (
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/text/suggest"
	"github.com/sshplan/sshplan/internal/value"
)

// NewEnvironment returns Jinja with those of Ansible's filters and tests that go into an address or a login.
// Salt's are left out, as several have the same names and other results.
func NewEnvironment() *jinja.Environment {
	env := jinja.NewEnvironment()
	env.Hint = suggest.Hint
	for name, filter := range map[string]jinja.Func{
		"bool":      jinja.Define("value", toBool),
		"ternary":   jinja.Define("value, true_val, false_val, none_val=None", ternary),
		"mandatory": jinja.Define("value, msg=None", func(a jinja.Args) value.Value { return a.Get("value") }),
		"split": jinja.Define("value, *args", func(a jinja.Args) value.Value {
			parts, _ := a.CallMethod(a.Text("value"), "split", a.Rest(), nil)
			return parts
		}),
		"basename":      textFilter(func(text string) string { return text[strings.LastIndex(text, "/")+1:] }),
		"dirname":       textFilter(func(text string) string { dir, _ := path.Split(text); return strings.TrimSuffix(dir, "/") }),
		"quote":         textFilter(shell.Quote),
		"b64encode":     textFilter(func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }),
		"b64decode":     jinja.Define("value", decodeBase64),
		"from_json":     jinja.Define("value", fromJSON),
		"regex_replace": jinja.Define("value, pattern='', replacement='', ignorecase=False, multiline=False, count=0", regexReplace),
		"regex_search":  jinja.Define("value, pattern, ignorecase=False, multiline=False", regexSearch),
	} {
		env.Filters[name], env.Filters["ansible.builtin."+name] = filter, filter
	}
	env.Tests["match"], env.Tests["search"] = regexTest((*pyre.Regexp).Match), regexTest((*pyre.Regexp).Search)
	return env
}

func textFilter(change func(string) string) jinja.Func {
	return jinja.Define("value", func(a jinja.Args) value.Value { return change(a.Str("value")) })
}

func toBool(a jinja.Args) value.Value {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(a.Str("value")))
}

func ternary(a jinja.Args) value.Value {
	switch {
	case a.Get("value") == nil && a.Raw("none_val") != nil:
		return a.Raw("none_val")
	case a.Bool("value"):
		return a.Raw("true_val")
	}
	return a.Raw("false_val")
}

func decodeBase64(a jinja.Args) value.Value {
	data, err := base64.StdEncoding.DecodeString(a.Text("value"))
	a.Check(err)
	return string(data)
}

func fromJSON(a jinja.Args) value.Value {
	data, err := value.ParseJSON([]byte(a.Text("value")))
	a.Check(err)
	return data
}

func patternOf(a jinja.Args) *pyre.Regexp {
	var flags pyre.Flags
	for name, flag := range map[string]pyre.Flags{"ignorecase": pyre.IgnoreCase, "multiline": pyre.Multiline} {
		if a.Bool(name) {
			flags |= flag
		}
	}
	pattern, err := pyre.Compile(a.Text("pattern"), flags)
	a.Check(err)
	return pattern
}

func regexReplace(a jinja.Args) value.Value {
	text, _, err := patternOf(a).Sub(a.Str("value"), a.Text("replacement"), a.Int("count"))
	a.Check(err)
	return text
}

func regexSearch(a jinja.Args) value.Value {
	match, err := patternOf(a).Search(a.Str("value"))
	if a.Check(err); match == nil {
		return nil
	}
	text, _ := match.Group(0)
	return text
}

func regexTest(find func(*pyre.Regexp, string) (*pyre.Match, error)) jinja.Func {
	return jinja.Define("value, pattern, ignorecase=False, multiline=False", func(a jinja.Args) value.Value {
		match, err := find(patternOf(a), a.Str("value"))
		a.Check(err)
		return match != nil
	})
}
