package python

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
)

// outline is what can be told of a module without running it.
type outline struct {
	// names holds all that the module may be called. Its __virtual__ decides on the host.
	names       []string
	conditional bool
	// functions holds the public ones, under the names that Salt gives them.
	functions map[string]definition
}

// definition is a function as it is written.
type definition struct {
	params []signature.Param
	doc    string
	// uncertain is set if it may take other arguments: it has a decorator, or is defined more than once.
	uncertain bool
}

// outliner reads the statements of a module that are in no function or class.
type outliner struct {
	source    string
	functions map[string]definition
	// settings has the string literals that were assigned to each name, such as __virtualname__.
	settings map[string][]string
	// returned has the names that __virtual__ returns, and returnsOther is set if it may return True.
	returned     []string
	returnsOther bool
}

// outlineOf reads the module in a file whose name, without ".py", is stem.
func outlineOf(stem, source string) outline {
	source = strings.ReplaceAll(source, "\r\n", "\n")
	o := outliner{source: source, functions: map[string]definition{}, settings: map[string][]string{}}
	decorated := false
	for all := statements(source); len(all) > 0; {
		head, tokens := all[0], all[0].tokens
		all = all[1:]
		switch {
		case startsWith(tokens, "def") || startsWith(tokens, "class") || startsWith(tokens, "async", "def"):
			size := slices.IndexFunc(all, func(s statement) bool { return s.indent <= head.indent })
			if size < 0 {
				size = len(all)
			}
			if startsWith(tokens, "def", "", "(") {
				o.define(tokens, all[:size], decorated)
			}
			all = all[size:]
		case startsWith(tokens, "", "=", ""):
			o.assign(tokens[0].text, tokens[2:])
		}
		decorated = startsWith(tokens, "@")
	}
	_, conditional := o.functions["__virtual__"]
	return outline{names: o.names(stem, conditional), conditional: conditional, functions: o.public()}
}

func (o *outliner) define(head []token, body []statement, decorated bool) {
	name := head[1].text
	params, rest := splitList(head[3:])
	if colon := slices.IndexFunc(rest, func(t token) bool { return t.text == ":" }); colon >= 0 && colon+1 < len(rest) {
		body = []statement{{tokens: rest[colon+1:]}}
	}
	_, again := o.functions[name]
	d := definition{uncertain: decorated || again}
	for _, tokens := range params {
		if param, is := o.param(tokens); is {
			d.params = append(d.params, param)
		}
	}
	if len(body) > 0 && len(body[0].tokens) == 1 {
		doc, _ := body[0].tokens[0].literal()
		d.doc = dedent(doc)
	}
	if o.functions[name] = d; name == "__virtual__" {
		for _, s := range body {
			o.readReturn(s.tokens)
		}
	}
}

var identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

// param reads one parameter. A lone "*" or "/" is none.
func (o *outliner) param(tokens []token) (signature.Param, bool) {
	switch {
	case startsWith(tokens, "*", ""):
		return signature.Param{Name: "*args"}, true
	case startsWith(tokens, "**", ""):
		return signature.Param{Name: "**kwargs"}, true
	}
	if !identifier.MatchString(tokens[0].text) {
		return signature.Param{}, false
	}
	param := signature.Param{Name: tokens[0].text, Required: true}
	if equals := slices.IndexFunc(tokens, func(t token) bool { return t.text == "=" }); equals >= 0 && equals+1 < len(tokens) {
		last := tokens[len(tokens)-1]
		param.Required, param.Default = false, strings.Join(strings.Fields(o.source[tokens[equals+1].from:last.from+len(last.text)]), " ")
	}
	return param, true
}

// readReturn takes the names from a statement of __virtual__. What follows False is a reason, and no name.
func (o *outliner) readReturn(tokens []token) {
	at := slices.IndexFunc(tokens, func(t token) bool { return t.text == "return" })
	if at < 0 {
		return
	}
	if tokens = tokens[at+1:]; startsWith(tokens, "(") {
		tokens = tokens[1:]
	}
	if len(tokens) == 0 || startsWith(tokens, "False") {
		return
	}
	// Unlike in "return 'cmd.run' in __salt__", a name stands alone.
	alone := len(tokens) == 1 || slices.Contains([]string{"if", ",", ")"}, tokens[1].text)
	if name, is := tokens[0].literal(); is && alone {
		o.returned = append(o.returned, name)
	} else if names := o.settings[tokens[0].text]; len(names) == 1 && alone {
		o.returned = append(o.returned, names[0])
	} else {
		o.returnsOther = true
	}
}

// assign takes note of a setting, or of another name for a function.
func (o *outliner) assign(name string, tokens []token) {
	if at := slices.IndexFunc(tokens, func(t token) bool { return t.text == "alias_function" }); at >= 0 && startsWith(tokens[at:], "", "(", "") {
		tokens = tokens[at+2 : at+3]
	}
	if d, isFunction := o.functions[tokens[0].text]; isFunction && len(tokens) == 1 {
		o.functions[name] = d
	} else if inner, wraps := o.wrapped(tokens); wraps {
		inner.uncertain = true
		o.functions[name] = inner
	}
	o.settings[name] = append(o.settings[name], literals(tokens)...)
}

// wrapped returns the function in a call such as memoize(f) or functools.partial(f, 1).
func (o *outliner) wrapped(tokens []token) (definition, bool) {
	at := slices.IndexFunc(tokens, func(t token) bool { return t.text == "(" })
	if at < 1 || (!startsWith(tokens[at:], "(", "", ")") && !startsWith(tokens[at:], "(", "", ",")) {
		return definition{}, false
	}
	d, isFunction := o.functions[tokens[at+1].text]
	return d, isFunction
}

// names follows Salt, which heeds __virtualname__ only in a module that has a __virtual__.
func (o *outliner) names(stem string, conditional bool) []string {
	names := slices.Clone(o.settings["__virtual_aliases__"])
	virtual := o.settings["__virtualname__"]
	switch {
	case !conditional:
		names = append(names, stem)
	case len(virtual) > 0:
		names = append(names, virtual...)
		if slices.Contains(o.returned, stem) {
			names = append(names, stem)
		}
	default:
		if names = append(names, o.returned...); o.returnsOther || len(o.returned) == 0 {
			names = append(names, stem)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (o *outliner) public() map[string]definition {
	renamed := map[string]string{}
	for pair := range slices.Chunk(o.settings["__func_alias__"], 2) {
		renamed[pair[0]] = pair[len(pair)-1]
	}
	public := map[string]definition{}
	for name, d := range o.functions {
		if !strings.HasPrefix(name, "_") {
			public[cmp.Or(renamed[name], name)] = d
		}
	}
	return public
}

// dedent removes the margin of a docstring, whose first line has none.
func dedent(doc string) string {
	lines := strings.Split(doc, "\n")
	margin := len(doc)
	for _, line := range lines[1:] {
		if text := strings.TrimLeft(line, " \t"); text != "" {
			margin = min(margin, len(line)-len(text))
		}
	}
	for i := 1; i < len(lines); i++ {
		lines[i] = strings.TrimRight(lines[i][min(margin, len(lines[i])):], " \t")
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
