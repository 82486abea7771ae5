package saltjinja_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/saltjinja"
	"github.com/sshplan/sshplan/internal/tests/long"
	"github.com/sshplan/sshplan/internal/value"
)

var env = saltjinja.NewEnvironment()

// tree holds files by name.
type tree map[string]string

func (files tree) load(name, _ string) (*jinja.Template, error) {
	source, ok := files[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return env.Parse(name, source)
}

func (files tree) render(ctx context.Context, source string, vars *value.Map) (string, error) {
	template, err := env.Parse("main.sls", source)
	if err != nil {
		return "", err
	}
	vars.Set("salt", functions{vars: vars})
	out, err := template.Render(ctx, jinja.Input{Vars: vars, Load: files.load})
	return out.Text, err
}

// functions is a small variable salt; module is what stands before the dot in salt.module.function.
type functions struct {
	module string
	vars   *value.Map
}

func (f functions) Attr(name string) (value.Value, bool, error) {
	switch f.module + name {
	case "test", "pillar":
		return functions{name + ".", f.vars}, true, nil
	case "test.echo", "cmd.which":
		return jinja.Func(echo), true, nil
	case "match.compound":
		return jinja.Define("tgt", func(a jinja.Args) value.Value { return a.Text("tgt") == "web*" }), true, nil
	case "pillar.get":
		return jinja.Define("key, default=''", func(a jinja.Args) value.Value {
			if v, ok := value.Traverse(f.vars, "pillar:"+a.Text("key"), ":"); ok {
				return v
			}
			return a.Raw("default")
		}), true, nil
	}
	return nil, false, nil
}

func echo(call jinja.Call) (value.Value, error) {
	var words []string
	for _, arg := range call.Args {
		words = append(words, value.Str(arg))
	}
	for name, arg := range call.Kwargs.All() {
		words = append(words, value.Str(name)+"="+value.Str(arg))
	}
	return strings.Join(words, " "), nil
}

var formula = tree{
	"app/defaults.yaml": "port: {{ pillar.port }}\nusers: []\n",
	"app/version.yaml":  "{# a comment #}\nversion: 1.10\n",
	"app/broken.yaml":   "{% set a = 1 -%}\na: 1\na: 2\n",
	"app/data.json":     `{"z": 1, "a": 2}`,
	"app/note.txt":      "port {{ pillar.port }}\n",
	"app/lib/map.jinja": "{% set here = [tpldir, tplfile, tpldot] %}",
	"app/bad.jinja":     "\n{{ nope }}",
}

func render(ctx context.Context, source string) (string, error) {
	return formula.render(ctx, source, value.MapOf("pillar", value.MapOf("port", 80), "tpldir", "top", "tplfile", "main.sls", "tpldot", "top"))
}

func expect(t *testing.T, source, want string) {
	t.Helper()
	if got, err := render(t.Context(), source); got != want || err != nil {
		t.Errorf("%s\n got %q, %v\nwant %q", source, got, err, want)
	}
}

func TestRendersAsSalt(t *testing.T) {
	for subject, list := range cases {
		t.Run(subject, func(t *testing.T) {
			for _, c := range list {
				expect(t, c.source, c.want)
			}
		})
	}
}

func TestFilesAndGlobals(t *testing.T) {
	for source, want := range map[string]string{
		"{% import_json 'app/data.json' as d %}{% import_text 'app/note.txt' as t %}{{ d }} [{{ t }}]": "{'z': 1, 'a': 2} [port 80]",
		"{% import 'app/defaults.yaml' as m %}{{ (m|load_yaml).port }}":                                "80",
		"{% from 'app/lib/map.jinja' import here %}{{ here }}":                                         "['app/lib', 'app/lib/map.jinja', 'app.lib']",
		"{% from 'app/lib/map.jinja' import here with context %}{{ here }}":                            "['top', 'main.sls', 'top']",

		"{{ ifelse(false, 1, 'db*', 2, 'web*', 3, 4) }}{{ ifelse('db*', 1, 5) }} {{ 'sh'|which }}": "35 sh",
		"{{ show_full_context().pillar }} {{ [nope]|yaml }}":                                       "{'port': 80} [null]",
		"{{ '2024-02-29 13:05:00'|strftime('%d.%m. %I:%M %p %k %l') }}":                            "29.02. 01:05 PM 13  1",
		"{{ (2, 1, 2)|unique }} {{ ['a', 'A']|unique(false)|list }}":                               "[2, 1] ['a']",
	} {
		expect(t, source, want)
	}
}

func TestLastNewlineIsPutBack(t *testing.T) {
	for source, want := range map[string]string{
		"": "", "\n": "\n", "a": "a", "a\n\n": "a\n\n", "a\r\n": "a\n", "{{ 1 -}}\n\n": "1\n", "{% include 'app/note.txt' %}": "port 80",
	} {
		expect(t, source, want)
	}
}

func TestOptionLine(t *testing.T) {
	const body = "  {% if 1 %}\na\n  {% endif %}\nb\n"
	for source, want := range map[string]string{
		`#jinja2: {"trim_blocks": true, "lstrip_blocks": true}` + "\n" + body:                     "a\nb\n",
		"#!jinja|yaml\n#jinja2: trim_blocks: True, lstrip_blocks: True\n" + body:                  "#!jinja|yaml\na\nb\n",
		`#jinja2: {"variable_start_string": "<<", "variable_end_string": ">>"}` + "\n{{ <<1>> }}": "{{ 1 }}",
		"#!/bin/sh\n#jinja2: {}\n": "#!/bin/sh\n#jinja2: {}\n",
		"#jinja2: {}":              "",
	} {
		expect(t, source, want)
	}
}

func TestImportedYAMLIsFreshEachTime(t *testing.T) {
	for range 2 {
		expect(t, "{% import_yaml 'app/defaults.yaml' as d %}{% do d.users.append(1) %}{{ d }}", "{'port': 80, 'users': [1]}")
	}
	got, err := formula.render(t.Context(), "{% import_yaml 'app/defaults.yaml' as d %}{{ d.port }}", value.MapOf("pillar", value.MapOf("port", 81)))
	if got != "81" || err != nil {
		t.Errorf("another host got %q, %v", got, err)
	}
}

func TestImportedYAMLWarns(t *testing.T) {
	var warnings string
	ctx := saltjinja.WithWarn(t.Context(), func(message string) { warnings += message })
	template, err := saltjinja.NewEnvironment().Parse("main.sls", "{% import_yaml 'app/version.yaml' as d %}")
	if err == nil {
		_, err = template.Render(ctx, jinja.Input{Load: formula.load})
	}
	if !strings.Contains(warnings, "app/version.yaml:2") || err != nil {
		t.Errorf("got %q, %v", warnings, err)
	}
}

func TestErrors(t *testing.T) {
	for source, want := range map[string]string{
		"a\n{{ nope }}":                            "Jinja variable 'nope' is undefined; line 2\n\n---\na\n{{ nope }}    <======================\n---",
		"{% include 'app/bad.jinja' %}":            "is undefined; line 2 of app/bad.jinja",
		"{{ raise('no ' ~ 1) }}":                   "Jinja error: no 1; line 1",
		"{{ 1|yml }}":                              "No filter named 'yml'; did you mean '",
		"{{ 1 is maping }}":                        "did you mean 'mapping'?",
		"{{ [1]|map('tojsn') }}":                   "did you mean 'tojson'?",
		"{% import_yml 'a' as b %}":                "did you mean 'import_yaml'?",
		"{{ 1|json_qeury('a') }}":                  "did you mean 'json_query'?",
		"{% import_yaml 'app/broken.yaml' as d %}": "app/broken.yaml:3",
		"{% import_json 'app/note.txt' as d %}":    "Unable to load json from app/note.txt: line 1",
		"{{ [1]|yaml_encode }}":                    "only works with YAML scalar data",
		"{{ 'a'|regex_replace('(', '') }}":         "bad regular expression '('",
		"{{ '::1'|is_ip('privat') }}":              "unknown option 'privat'",
		"{{ 'f'|file_hashsum }}":                   "needs the function file.get_hash",
		"{{ range(50)|permutations }}":             "steps",
		"#!jinja\n#jinja2: {trim_block: true}":     "did you mean 'trim_blocks'?; line 2",
		"#jinja2: {\"trim_blocks\": \"no\"}":       "trim_blocks must be a bool",
		"#jinja2: {}\n\n{{ nope }}":                "line 3",

		"{% set l = [] %}{% do l.extend([l, l]) %}{{ l|flatten }}": "Reference cycle",
	} {
		if _, err := render(t.Context(), source); err == nil || !strings.Contains(describe(err, "main.sls"), want) {
			t.Errorf("%s\n got %v\nwant %s", source, err, want)
		}
	}
}

func checkFault(t *testing.T, source string) {
	t.Helper()
	if _, err := render(t.Context(), source); err != nil {
		if fault, ok := errors.AsType[*jinja.Error](err); !ok || strings.Contains(fault.Message, "internal error, please") {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestNoArgumentBreaksAFilter(t *testing.T) {
	t.Parallel()
	arguments := []string{"nope", "none", "''", "'a'", "-1", "2", "9223372036854775807", "'nan'|float", "[]", "[[1], 'a']", "{'a': 1}", "range"}
	for _, name := range slices.Sorted(maps.Keys(env.Filters)) {
		for i, subject := range arguments {
			use := "{{ (" + subject + ")|" + name
			checkFault(t, use+" }}")
			for j, argument := range arguments {
				if long.On || (i+j)%4 == 0 {
					checkFault(t, use+"("+argument+") }}")
					checkFault(t, use+"("+subject+", "+argument+") }}")
				}
			}
		}
	}
}

func FuzzRender(f *testing.F) {
	for _, list := range cases {
		for _, c := range list {
			f.Add(c.source)
		}
	}
	f.Add("#!jinja\n#jinja2: {trim_blocks: true}\n{% import_yaml 'app/defaults.yaml' as d %}{{ d|yaml }}")
	f.Fuzz(checkFault)
}

// TestRecordedSnippets checks a file of templates, each with Jinja2's output or the line of its error.
func TestRecordedSnippets(t *testing.T) {
	path := os.Getenv("PLAN_TEST_JINJA_SNIPPETS")
	if path == "" {
		t.Skip("set PLAN_TEST_JINJA_SNIPPETS to a JSON file with Files, Ctx and Cases")
	}
	var recorded struct {
		Files tree
		Ctx   string
		Cases []struct {
			Name, Src, Want string
			Line            int
		}
	}
	data, err := os.ReadFile(path)
	if err = errors.Join(err, json.Unmarshal(data, &recorded)); err != nil || len(recorded.Cases) == 0 {
		t.Fatalf("no cases in %s: %v", path, err)
	}
	for _, c := range recorded.Cases {
		t.Run(c.Name, func(t *testing.T) {
			vars := value.NewMap()
			if err := vars.UnmarshalJSON([]byte(recorded.Ctx)); err != nil {
				t.Fatal(err)
			}
			got, err := recorded.Files.render(t.Context(), c.Src, vars)
			line := 0
			if fault, ok := errors.AsType[*jinja.Error](err); ok {
				line = fault.Line
			}
			if got != c.Want || line != c.Line {
				t.Errorf("%s\n got %q, %v\nwant %q, or an error on line %d", c.Src, got, err, c.Want, c.Line)
			}
		})
	}
}

// describe gives a fault with its place and excerpt. It names the file if that is not topFile.
func describe(err error, topFile string) string {
	fault, ok := errors.AsType[*jinja.Error](err)
	if !ok {
		return err.Error()
	}
	place := fmt.Sprintf("line %d", fault.Line)
	if fault.File != topFile {
		place += " of " + fault.File
	}
	return fault.Message + "; " + place + "\n\n" + fault.Excerpt
}
