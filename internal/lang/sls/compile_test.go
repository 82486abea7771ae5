package sls

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
)

func TestCompile(t *testing.T) {
	for name, c := range map[string]struct{ files, want, warning string }{
		"declaration forms": {files: `
bare: test.nop
both:
  pkg.installed: []
  service: [{name: long}, running]
`, want: "bare; long; both"},
		"includes come first, and once": {files: `
include: [web, web.b, {dev: tool}, extra]
main: test.nop
-- web/init.sls --
include: [.a, ..main]
web: test.nop
-- web/a.yml --
include: [.b]
a: test.nop
-- web/b/init.yaml --
b: test.nop
-- dev/tool.sls --
tool-{{ saltenv }}: test.nop
-- more/extra.sls --
extra: test.nop
-- more/web.yaml --
hidden: test.nop`, want: "b; a; web; tool-dev; extra; main"},
		"a file of includes stands for them": {files: `
include: [bundle, empty]
first: {test.nop: [require_in: [sls: bundle.inner]]}
last: {test.nop: [onchanges: [sls: bundle], require: [sls: empty]]}
-- bundle/init.sls --
include: [.inner, 'part.*', main]
-- bundle/inner.sls --
include: [deep, bundle.init]
-- deep.sls --
deep: test.nop
-- part/a.sls --
a: test.nop
-- empty.sls --
`, want: "deep require(test:first); a require(test:first); first; last onchanges(sls:deep) onchanges(sls:part.a) require(sls:empty)"},
		"_in passes over a file that extends what it includes": {files: `
include: [sites]
snippet: {test.nop: [require_in: [sls: sites]]}
-- sites.sls --
include: [server]
extend: {server: {test: [order: 1]}}
-- server.sls --
server: test.nop`, want: "server; snippet", warning: "has no effect"},
		"a glob passes over data files": {files: `
include: [app.*, 'new.*']
-- app/b.sls --
b: test.nop
-- app/a/deep.sls --
deep: test.nop
-- app/defaults.yaml --
port: 80
-- new/c.yaml --
c: test.nop`, want: "deep; b; c"},
		"order": {files: `
end: {test.nop: [order: last]}
almost: {test.nop: [order: -1]}
plain: test.nop
y: {test.nop: [order: 2]}
x: {test.nop: [order: '2']}
start: {test.nop: [order: first]}`, want: "start; x; y; plain; almost; end"},
		"names": {files: `
many:
  test.nop:
    - mode: 1
    - names: [z, 1.10, z, {a: [mode: 2, require: [other]]}]
none: {test.nop: [names: []]}`, want: "z mode=1; 1.10 mode=1; a mode=2 require(id:other); none"},
		"extend": {files: `
include: [base]
extend:
  svc:
    service.running: [enable: true, watch: [file: b]]
    cmd.run: [name: added]
  by-name: {pkg: [version: 2]}
-- base.sls --
svc: {service.running: [enable: false, watch: [file: a]]}
p: {pkg.installed: [name: by-name]}`, want: "svc enable=True watch(file:a) watch(file:b); by-name version=2; added"},
		"exclude": {files: `
include: [old.a]
exclude: [sls: old.*, id: b]
b: {test.nop: [require_in: [test: c]]}
c: {test.nop: [require_in: [test: a]]}
-- old/a.sls --
a: test.nop
extend: {c: {test: [x: 1]}}`, want: "c"},
		"every _in": {files: `
a:
  cmd.run:
    - require_in: [test: t, t]
    - watch_in: [test: the-name]
    - onchanges_in: [sls: other]
    - onfail_in: {test: t}
    - prereq_in: [test: 'the-*']
    - listen_in: [the-name]
t: {test.nop: [name: the-name]}
include: [other]
-- other.sls --
o: test.nop`, want: "o onchanges(cmd:a); a; the-name require(cmd:a) watch(cmd:a) onfail(cmd:a) prereq(cmd:a) listen(cmd:a)"},
		"use does not chain": {files: `
model: {file.managed: [user: u, mode: 1, require: [x], use_in: [file: pushed]]}
pushed: {file.managed: [mode: 2]}
pulled: {file.managed: [use: [file: pushed]]}`, want: "model user=u mode=1 require(id:x); pushed mode=2 user=u; pulled mode=2"},
		"renderers": {files: `#!yaml
include: [j]
'{{ kept }}': test.nop
-- j.sls --
#! jinja | json
{"{{ 1 + 1 }}": "test.nop"}`, want: "2; {{ kept }}"},
		"variables": {files: `
include: [a.b]
-- a/b/init.sls --
{% from './lib/x.jinja' import x %}
{{ [sls, slspath, sls_path, slsdotpath, slscolonpath, tpldir, tpldot, tplfile, env, opts.id, grains.os, x] | join(' ') }}: test.nop
{{ salt['test.echo']('p') }}{{ salt.test.echo('q') }} {{ 'test.echo' in salt }} {{ 'a.b' in salt }} {{ salt.get('a.b', 0) }}: test.nop
-- a/b/lib/x.jinja --
{% import_yaml '../y.yaml' as y %}{% set x = y.v %}
-- a/b/y.yaml --
v: 1.10`, want: "a.b a/b a_b a.b a:b a/b a.b a/b/init.sls base web1 Debian 1.1; pq True False 0", warning: "y.yaml:1: YAML reads 1.10"},
		"Windows file":    {files: "\ufeffa:\r\n  cmd.run:\r\n    - name: |\r\n        x\r\n", want: "x\n"},
		"repeated":        {files: "a: {test.nop: [x: 1, x: 2]}", want: "a x=2", warning: "main.sls:1: 'x' is given twice"},
		"unknown order":   {files: "a: {test.nop: [order: First]}\nb: test.nop", want: "b; a", warning: "main.sls:1: order must be a number, first or last"},
		"curly quotes":    {files: "a: {test.nop: [name: “b”]}", want: "“b”", warning: "main.sls:1: curly quotes"},
		"numeric name":    {files: "a: {test.nop: [name: 80]}", want: "a", warning: "put the name in quotes"},
		"_in to nothing":  {files: "a: {test.nop: [require_in: [b]]}", want: "a", warning: "has no effect"},
		"stray requisite": {files: "a: {test.nop: [], require: [b]}", want: "a", warning: "must be an argument"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.files)
			same(t, outline(p.compile(t, "main")), c.want)
			if holds(t, p.warnings, c.warning); c.warning == "" && p.warnings != nil {
				t.Errorf("warnings: %q", p.warnings)
			}
		})
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	for files, want := range map[string][]string{
		"a:\n  test.nop:\n8: test.nop\nc: [x]":                          {"main.sls:2: ID 'a'", "trailing colon", "main.sls:3: ID '8'", "main.sls:4: ID c", ">    2 |   test.nop:"},
		"a: {cmd.run: [name echo]}":                                     {"needs a colon"},
		"a: {pkg.installed: [], pkg.held: []}":                          {"multiple state declarations"},
		"a: {pkg: [name: x]}":                                           {"No function declared"},
		"a: {pkg.installed: [removed]}":                                 {"Too many functions"},
		"a: {pkg.installed: [watch: b]}":                                {"The watch statement"},
		"a: {pkg.installed: [names: b]}":                                {"The 'names' argument"},
		"a: {test.nop: [require: [pkg.x: b]]}":                          {"did you mean 'pkg'"},
		"words":                                                         {"does not render to a dictionary"},
		"#!mako|yaml\na: test.nop":                                      {`main.sls:1: the renderer "mako" is not supported`},
		"include: [..up]":                                               {"beyond top level"},
		"include: [{qa: x}]":                                            {"environment 'qa'"},
		"\ninclude: [ngnix]\n-- nginx/init.sls --":                      {"main.sls:2: Specified SLS ngnix", "did you mean 'nginx'"},
		"include: [b]\na: test.nop\n-- b.sls --\na: test.nop":           {"conflicting ID is 'a'", "b.sls:1"},
		"nginx: test.nop\nextend: {ngnix: {test: []}}":                  {"main.sls:2: Cannot extend ID 'ngnix'", "did you mean 'nginx'"},
		"a: {test.nop: [watch_in: [service: a]]}":                       {"Cannot extend ID 'a'", "module 'test'"},
		"a: {x.y: [watch: [x: b]]}\nb: {x.y: [require: [x: a]]}":        {"main.sls:2: A recursive requisite"},
		"{% for i in (1, 2) %}\n\nsame: test.nop\n{% endfor %}":         {"Rendering SLS 'base:main' failed: ", "main.sls:3: found conflicting ID"},
		"\n{{ salt['test.ecco']() }}":                                   {"main.sls:2", "did you mean 'test.echo'"},
		"{{ salt.test.echo(nobody) }}":                                  {"'nobody' is undefined"},
		"{% include '../secret' %}":                                     {"leads out of the roots"},
		"{% include 'main.sls' %}":                                      {"main.sls:1"},
		"include: [a, b]\n-- a.sls --\n{{ x }}\n-- b.sls --\nb: \xe9\n": {"a.sls:1", "b.sls: line 1 is not UTF-8"},
	} {
		_, err := newProject(t, files).Compile(t.Context(), web1(), Request{SLS: []string{"main"}})
		if _, ok := errors.AsType[diag.List](err); !ok {
			t.Errorf("%q: got %v", files, err)
		}
		holds(t, err, want...)
	}
}

func TestRequestTakesPathsAndExclusions(t *testing.T) {
	p := newProject(t, "a: test.nop\n-- main.yaml --\nb: test.nop\n-- x/init.yml --\n{{ sls }}: test.nop")
	same(t, outline(p.compile(t, p.path("main.yaml"), "x/init.yml", "x", "main")), "b; x; a")
	compiled, err := p.Compile(t.Context(), web1(), Request{SLS: []string{"main", "x"}, Exclude: "y,x"})
	check(t, err)
	same(t, outline(compiled), "a")
	_, err = p.Compile(t.Context(), web1(), Request{SLS: []string{newProject(t, "").path("main.sls"), "mian"}})
	holds(t, err, "outside the roots", "No matching sls found for 'mian' in env 'base'; did you mean 'main'")
	_, err = p.Compile(t.Context(), web1(), Request{SLS: []string{"elsewhere"}})
	holds(t, err, "No matching sls found for 'elsewhere'")
	holds(t, p.warnings, "looked for 'elsewhere' in "+p.path(""))
}

func TestHighShowsStatesAsWritten(t *testing.T) {
	p := newProject(t, "a: {pkg: [installed, watch_in: [x: y]]}\nextend: {gone: {cmd.run: []}}")
	high, err := p.High(t.Context(), web1(), Request{SLS: []string{"main"}})
	check(t, err)
	same(t, value.Repr(high), "{'a': {'pkg': ['installed', {'watch_in': [{'x': 'y'}]}, {'order': 10000}], '__sls__': 'main', '__env__': 'base'}, "+
		"'__extend__': [{'gone': {'cmd': ['run'], '__sls__': 'main', '__env__': 'base'}}]}")

	first := newProject(t, "b: {test.nop: [order: last]}\na: {test.nop: [require_in: [b]]}").compile(t, "main")
	again, err := CompileHigh(first.High())
	check(t, err)
	same(t, outline(again), "a; b require(test:a)")
}

func TestHostsShareWhatRendersTheSame(t *testing.T) {
	p := newProject(t, "include: [base]\nextend: {a: {test: [require: [{{ grains.id[:2] }}]]}}\n-- base.sls --\na: {test.nop: [require: [x]]}")
	ids := []string{"db1", "db2", "we1"}
	results := make([]*Compiled, len(ids))
	var group sync.WaitGroup
	for i, id := range ids {
		group.Go(func() {
			var err error
			if results[i], err = p.Compile(t.Context(), (&host{id: id}).scope(), Request{SLS: []string{"main"}}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if results[0] != results[1] {
		t.Error("the same text was compiled twice")
	}
	same(t, outline(results[0]), "a require(id:x) require(id:db)")
	same(t, outline(results[2]), "a require(id:x) require(id:we)")
}

func TestCacheKeepsOnlyWhatIsInUse(t *testing.T) {
	var c cache[int, int]
	builds := 0
	for i := 1; i < 1000; i++ {
		c.get(0, 1, func() int { builds++; return 0 })
		c.get(i, generationSize/10, func() int { return i })
	}
	if kept := len(c.newer) + len(c.older); builds != 1 || kept > 24 {
		t.Errorf("built the shared value %d times, and kept %d", builds, kept)
	}
}

func TestCacheKeepsALargeValueOnceItIsShared(t *testing.T) {
	var c cache[int, int]
	builds := 0
	for i, want := range []int{1, 2, 2, 2} {
		if got := c.get(0, largeText+1, func() int { builds++; return builds }); got != want {
			t.Errorf("request %d got the value of build %d, want %d", i+1, got, want)
		}
	}
}

func TestAHostIsAskedOnlyIfNeeded(t *testing.T) {
	p := newProject(t, "{{ grains.id }}: test.nop\n-- a.sls --\n{{ grains.os }}: test.nop\n-- b.sls --\n{{ grains.os }}: test.nop")
	h := &host{id: "web1", down: errors.New("no route")}
	_, err := p.Compile(t.Context(), h.scope(), Request{SLS: []string{"main"}})
	check(t, err)
	if _, err = p.Compile(t.Context(), h.scope(), Request{SLS: []string{"a", "b"}}); !errors.Is(err, h.down) || h.asked != 1 {
		t.Errorf("asked %d times, and got %v", h.asked, err)
	}
}

func TestKeptTextTakesThePlaceOfRendering(t *testing.T) {
	s := web1()
	s.Rendered = func(key string, _ func() (string, error)) (string, error) { return "'" + key + "': test.nop", nil }
	compiled, err := newProject(t, "{{ undefined }}").Compile(t.Context(), s, Request{SLS: []string{"main"}})
	check(t, err)
	same(t, outline(compiled), "base:main.sls")
}

func chain(states int) string {
	var text strings.Builder
	for i := range states {
		fmt.Fprintf(&text, "s%d:\n  cmd.run:\n    - name: echo %[1]d\n    - require: [cmd: s%d]\n    - watch_in: [cmd: last]\n", i+1, i)
	}
	return text.String() + "last: cmd.run"
}

func BenchmarkCompile(b *testing.B) {
	for _, states := range []int{500, 5000} {
		b.Run(fmt.Sprint(states), func(b *testing.B) {
			dir := newProject(b, chain(states)).dir
			for b.Loop() {
				tree, err := NewTree(Options{Roots: []string{dir}})
				check(b, err)
				(&project{Tree: tree}).compile(b, "main")
			}
		})
	}
}

func BenchmarkCompileForAnotherHost(b *testing.B) {
	p := newProject(b, "# {{ grains.os }}\n"+chain(500))
	for b.Loop() {
		p.compile(b, "main")
	}
}

func FuzzCompile(f *testing.F) {
	f.Add("a: {x.y: [names: [b, {c: [use: [a]]}], require_in: [sls: ''], order: -1]}\nextend: {a: {x: [z]}}\nexclude: [id: q]")
	f.Fuzz(func(t *testing.T, text string) {
		data, err := rendered{textKey: textKey{file: &file{}, text: text}}.parse(saltyaml.Options{})
		high, isMap := data.(*value.Map)
		if err != nil || !isMap {
			return
		}
		if compiled, err := CompileHigh(high); err == nil {
			for _, s := range compiled.States {
				if name, _ := s.Args.Get("name"); name != s.Name || s.Function == "" {
					t.Errorf("a malformed state came through: %+v", s)
				}
			}
		}
	})
}
