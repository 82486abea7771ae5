package jinja_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"testing"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
)

var env = jinja.NewEnvironment()

var files = map[string]string{
	"lib":    "{% set shared = [] %}{% set _hidden = 1 %}{% macro greet(n) %}hi {{ n }}{% endmacro %}text\n",
	"part":   "{% set leak = 1 %}{{ who|default('nobody') }}\n",
	"base":   "<{% block title %}base{% endblock %}>{% for i in [1] %}{% block row scoped %}{% endblock %}{% endfor %}{{ self.title() }}",
	"middle": "{% extends 'base' %}{% block title %}{{ super() }}+middle{% endblock %}",

	"two lines":      "one\ntwo",
	"bad syntax":     "\n{{ 1 + }}",
	"bad macro":      "{% macro m() %}\n\n{{ nope }}{% endmacro %}",
	"includes self":  "{% include 'includes self' %}",
	"imports self":   "{% import 'imports self' as m %}",
	"extends self":   "{% extends 'extends self' %}",
	"required block": "{% block b required %}{% endblock %}",
}

func load(name, _ string) (*jinja.Template, error) {
	source, ok := files[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return env.Parse(name, source)
}

func users() *value.Map {
	return value.MapOf("users", value.NewList(
		value.MapOf("name", "zoe", "age", 30, "team", "web", "tags", value.NewList("x")),
		value.MapOf("name", "al", "age", 41, "team", "db"),
		value.MapOf("name", "bo", "age", 25, "team", "web"),
	))
}

func renderIn(e *jinja.Environment, source string, vars *value.Map) (jinja.Output, error) {
	template, err := e.Parse("main", source)
	if err != nil {
		return jinja.Output{}, err
	}
	return template.Render(context.Background(), jinja.Input{Vars: vars, Load: load})
}

func render(source string) (jinja.Output, error) { return renderIn(env, source, users()) }

func TestRendersAsJinja2(t *testing.T) {
	for subject, list := range cases {
		t.Run(subject, func(t *testing.T) {
			for _, c := range list {
				if got, err := render(c.source); got.Text != c.want || err != nil {
					t.Errorf("%s\n got %q, %v\nwant %q", c.source, got.Text, err, c.want)
				}
			}
		})
	}
}

func TestSyntaxOptions(t *testing.T) {
	const source = "  {% if 1 %}\n  a\n  {# c #}\n  {%+ if 1 +%}\n  {{ 2 }} {% endif %}\n{% endif %}\nz\n"
	for want, change := range map[string]func(*jinja.Syntax){
		"  \n  a\n  \n  \n  2 \n\nz": func(*jinja.Syntax) {},
		"    a\n    \n  2 z":         func(s *jinja.Syntax) { s.TrimBlocks = true },
		"\n  a\n\n  \n  2 \n\nz":     func(s *jinja.Syntax) { s.LStripBlocks = true },
		"  a\r\n  \r\n  2 z\r\n": func(s *jinja.Syntax) {
			s.TrimBlocks, s.LStripBlocks, s.KeepTrailingNewline, s.NewlineSequence = true, true, true, "\r\n"
		},
		"    a\n  {# c #}\n  \n  2 z": func(s *jinja.Syntax) { s.TrimBlocks, s.CommentStart = true, "<#" },
	} {
		e := jinja.NewEnvironment()
		change(&e.Syntax)
		for _, newline := range []string{"\n", "\r\n"} {
			if got, err := renderIn(e, strings.ReplaceAll(source, "\n", newline), nil); got.Text != want || err != nil {
				t.Errorf("%+v: got %q, %v; want %q", e.Syntax, got.Text, err, want)
			}
		}
	}
}

func TestErrorsNameFileLineAndCause(t *testing.T) {
	for source, want := range map[string]string{
		"a\n{{ nope }}":                             "main:2: Jinja variable 'nope' is undefined",
		"{{ users[0].shell }}":                      "main:1: Jinja variable 'dict object' has no attribute 'shell'",
		"{{ users[7] }}":                            "main:1: Jinja variable list object has no element 7",
		"{{ nope.a|default(1) }}":                   "main:1: Jinja variable 'nope' is undefined",
		"{{ nope == 1 }}":                           "main:1: Jinja variable 'nope' is undefined",
		"{% for i in nope %}{% endfor %}":           "main:1: Jinja variable 'nope' is undefined",
		"{{ [nope]|tojson }}":                       "main:1: Jinja variable 'nope' is undefined",
		"{% if 0 %}\n{% elif nope %}{% endif %}":    "main:2: Jinja variable 'nope'",
		"{% set d = {\n'a': nope.b,\n} %}":          "main:2: Jinja variable 'nope'",
		"{{ 'a' + 1 }}":                             "main:1: Jinja error: unsupported operand type(s) for +: 'str' and 'int'; use ~",
		"{{ 1 < 'a' }}":                             "main:1: Jinja error: '<' not supported between instances of 'int' and 'str'",
		"{{ users|sort('name') }}":                  "main:1: Jinja error: sort(): reverse must be",
		"{{ 1 // 0 }}":                              "main:1: Jinja error: division by zero",
		"{{ 'a'|indent(wide=2) }}":                  "main:1: Jinja error: indent(): unexpected keyword argument 'wide'",
		"{{ 'a'.split(1) }}":                        "main:1: Jinja error: split(): sep must be a string, not int",
		"{{ 'a'.replace('b') }}":                    "main:1: Jinja error: replace(): missing the argument 'new'",
		"{{ '%s %s' % 1 }}":                         "main:1: Jinja error: not enough arguments",
		"{{ {[]: 1} }}":                             "main:1: Jinja error: unhashable type: 'list'",
		"{% set a, b = [1] %}":                      "main:1: Jinja error: not enough values to unpack",
		"{% set users.a = 1 %}":                     "main:1: Jinja error: cannot assign attribute on non-namespace",
		"{% macro m() %}{% endmacro %}\n{{ m(1) }}": "main:2: Jinja error: macro 'm' takes not more than 0",
		"{% if 1 %}\n{{ 1|nosuch }}{% endif %}":     "main:2: Jinja error: No filter named 'nosuch'",
		"\n{{ 1 is nosuch }}":                       "main:2: Jinja syntax error: No test named 'nosuch'",
		"{% if 1 %}\n\n":                            "main:1: Jinja syntax error: Unexpected end of template. Jinja was looking for the following tags: 'elif' or",
		"{% if 1 %}\n{% endfor %}":                  "main:2: Jinja syntax error: Encountered unknown tag 'endfor'",
		"\n{{ 1\n\n":                                "main:2: Jinja syntax error: unexpected end of template, expected '}}'",
		"\n{{ 'a }}\n":                              "main:2: Jinja syntax error: a string that starts with ' is never closed",
		"{{ (1 }}":                                  "main:1: Jinja syntax error: unexpected '}', expected ')'",
		"{{ 0644 }}":                                "main:1: Jinja syntax error: expected token 'end of print statement', got '644'",
		"\n${#list}\n":                              "main:2: Jinja syntax error: Missing end of comment tag",
		"{% break %}":                               "main:1: Jinja syntax error: 'break' outside a loop",
		"\n{% include 'gone' %}":                    "main:2: Jinja error: cannot load 'gone'",
		"{% include 'bad syntax' ignore missing %}": "bad syntax:2: Jinja syntax error: Expected an expression",
		"{% from 'bad macro' import m %}{{ m() }}":  "bad macro:3: Jinja variable 'nope'",
		"{% from 'lib' import x %}\n{{ x }}":        "main:2: Jinja variable 'x' is undefined: the template 'lib' does not export it",
		"{% extends 'required block' %}":            "required block:1: Jinja error: Required block 'b' not found",
	} {
		if _, err := render(source); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", source, err, want)
		}
	}
}

func TestExcerptMarksTheLine(t *testing.T) {
	_, err := render("1\n2\n3\n4\n5\n6\n{{ x }}\n8\n9\n10\n11\n12\n13\n")
	const want = "---\n[...]\n2\n3\n4\n5\n6\n{{ x }}    <======================\n8\n9\n10\n11\n12\n[...]\n---"
	if fault, ok := errors.AsType[*jinja.Error](err); !ok || fault.Excerpt != want {
		t.Errorf("got %v", err)
	}
}

func TestOutputLinesLeadBackToTheSource(t *testing.T) {
	out, err := render("a\n{% for i in [1, 2] -%}\nb{{ i }}\n{% endfor -%}\n{% set s %}\n\n{% endset -%}\n{{ 'c\\nd' }}\n{% include 'two lines' %}\ne")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for i, text := range strings.Split(out.Text, "\n") {
		file, line := out.Source(i + 1)
		got = append(got, fmt.Sprintf("%s=%s:%d", text, file, line))
	}
	const want = "a=main:1 b1=main:3 b2=main:3 c=main:8 d=main:8 one=two lines:1 two=two lines:2 e=main:10"
	if strings.Join(got, " ") != want {
		t.Errorf("got %s", got)
	}
}

func TestDeferredLoadsOnceAndOnlyIfNeeded(t *testing.T) {
	for source, want := range map[string]string{
		"{{ facts.id }}{{ facts['id'] }}{{ facts.get('id', 0) }}":   "aaa, 0 loads",
		"{{ facts.os }}{{ facts.get('x', 0) }}{{ facts|length }}":   "b02, 1 loads",
		"{% do facts.update(id='z') %}{{ facts.id }}{{ facts.os }}": "zb, 1 loads",
	} {
		loads := 0
		out, err := renderIn(env, source, value.MapOf("facts", jinja.Deferred{
			Peek: func(key string) (value.Value, bool) { return "a", key == "id" },
			Load: func() (value.Value, error) { loads++; return value.MapOf("id", "a", "os", "b"), nil },
		}))
		if got := fmt.Sprintf("%s, %d loads", out.Text, loads); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", source, got, err, want)
		}
	}
}

var errBroken = errors.New("broken")

type toolbox struct{}

func (toolbox) Attr(name string) (value.Value, bool, error) {
	switch name {
	case "data":
		return jinja.Func(func(call jinja.Call) (value.Value, error) { return jinja.Data(call.Args[0]) }), true, nil
	case "fail":
		return nil, false, errBroken
	}
	return nil, false, nil
}

func (toolbox) Missing(name string) string { return "no tool " + name }

func TestObjectsAndFunctionsFromOutside(t *testing.T) {
	vars := value.MapOf("box", toolbox{})
	out, err := renderIn(env, "{{ box['data']({'a': [range(2), 'x'|safe]}) }} {{ 'data' in box }} {{ box.saw is defined }}", vars)
	if want := "{'a': [[0, 1], 'x']} True False"; out.Text != want || err != nil {
		t.Errorf("got %q, %v", out.Text, err)
	}
	if _, err := renderIn(env, "{{ box.fail|default(1) }}", vars); !errors.Is(err, errBroken) {
		t.Errorf("the object's own error was lost: %v", err)
	}
	for source, want := range map[string]string{"{{ box.saw() }}": "no tool saw", "{{ box.data([nope]) }}": "'nope' is undefined"} {
		if _, err := renderIn(env, source, vars); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestLipsumWritesTheParagraphsAskedFor(t *testing.T) {
	if out, err := render("{{ lipsum(2, false, 3, 4)|wordcount }} {{ lipsum(3).count('<p>') }}"); out.Text != "6 3" || err != nil {
		t.Errorf("got %q, %v", out.Text, err)
	}
}

const stateFile = `{% macro home(user) %}/home/{{ user.name }}{% endmacro -%}
{% set ports = {'http': 80, 'https': 443} -%}
{% for user in users if user.age > 20 %}
user-{{ user.name }}:
  user.present:
    - home: {{ home(user) }}
    - groups: {{ user.get('tags', []) + [user.team] }}
    - fullname: {{ '%s (%d)' % (user.name|title, user.age) }}
{%- for name, port in ports.items() %}
rule-{{ user.name ~ '-' ~ name }}:
  cmd.run:
    - name: allow {{ port }}{% if not loop.last %} --more{% endif %}
{%- endfor %}
{% endfor %}`

func TestOneTemplateRendersFromManyGoroutines(t *testing.T) {
	want, _ := render(stateFile)
	template, err := env.Parse("main", stateFile)
	if err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	vars := users()
	for range 8 {
		group.Go(func() {
			if got, err := template.Render(t.Context(), jinja.Input{Vars: vars}); got.Text != want.Text || err != nil {
				t.Errorf("got %q, %v", got.Text, err)
			}
		})
	}
	group.Wait()
}

func BenchmarkRender(b *testing.B) {
	for name, source := range map[string]string{"state file": stateFile, "no tags": strings.Repeat("key: value\n", 200)} {
		b.Run(name, func(b *testing.B) {
			template, err := env.Parse("main", source)
			if err != nil {
				b.Fatal(err)
			}
			in := jinja.Input{Vars: users()}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := template.Render(b.Context(), in); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzRender(f *testing.F) {
	for _, list := range cases {
		for _, c := range list {
			f.Add(c.source)
		}
	}
	f.Fuzz(func(t *testing.T, source string) {
		out, err := render(source)
		if err == nil {
			for line := range min(strings.Count(out.Text, "\n")+3, 50) {
				out.Source(line)
			}
			return
		}
		if fault, ok := errors.AsType[*jinja.Error](err); !ok || fault.Line < 1 || strings.Contains(fault.Message, "internal error, please") {
			t.Fatal(err)
		}
	})
}
