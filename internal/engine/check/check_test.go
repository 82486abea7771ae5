package check_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/engine/check"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/tests/enginetest"
)

type files map[string]string

// checked checks one of some files, for the hosts web1 and web2.
func checked(t *testing.T, subject string, texts files) *check.Result {
	t.Helper()
	r := enginetest.New(t)
	for name, text := range texts {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(r.Dir, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		r.Write(name, text)
	}
	result, err := check.File(t.Context(), r.Project(project.Request{Command: project.CommandRun, Subject: subject}), check.AsItIs)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// expect wants one fault that holds a text or, without any, "all" or "part" for how much was checked.
func expect(t *testing.T, name string, result *check.Result, want string) {
	t.Helper()
	got := "part"
	if len(result.Faults) > 0 {
		got = result.Faults.Error()
	} else if result.Complete() {
		got = "all"
	}
	isVerdict := want == "all" || want == "part"
	if (isVerdict && got != want) || (!isVerdict && (len(result.Faults) != 1 || !strings.Contains(result.Faults[0].Summary(), want))) {
		t.Errorf("%s: got %s, want %s; the notes are %q", name, got, want, result.Notes)
	}
}

func TestFaultsAreToldApartByTheirCodes(t *testing.T) {
	for name, c := range map[string]struct{ states, want string }{
		"a sound file":                     {"a: test.nop", "[]"},
		"an unknown argument":              {"a: {cmd.run: [name: x, unles: y]}", "[unknown_argument:1]"},
		"a missing include":                {"include: ['absent*']", "[no_such_sls:1]"},
		"a missing key":                    {"\na: {{ {}.absent }}", "[missing_attribute:2]"},
		"a grain that a host may have":     {"a: {{ grains.os }}{{ grains.rack }}", "[]"},
		"a fault that only sounds like it": {"{{ grains.os }}{{ raise('has no attribute') }}", "[:1]"},
	} {
		faults := []string{}
		for _, fault := range checked(t, "site", files{"site.yaml": "all: {salt.state: [tgt: web1, sls: main]}", "main.sls": c.states}).Faults {
			faults = append(faults, fmt.Sprintf("%s:%d", fault.Code, fault.At.Line))
		}
		enginetest.Equal(t, name, faults, c.want)
	}
}

const (
	ask  = "salt['cmd.run']('x')"
	app  = "{% set app = {'port': 80} %}"
	byOS = "{% set m = salt['grains.filter_by']({'RedHat': {'pkg': 'httpd'}, 'Suse': {'pkg': 'apache2'}}) %}"
)

// Each template is tried as a state file's first line and as a managed file, with and without a fault behind it.
func TestOnlyTheExpressionIsUnknown(t *testing.T) {
	for _, template := range []string{
		"{{ ASK }}{{ ASK }}", "{{ ASK.split()[3] | int + 1 }}", "{{ grains.os }}", "{{ grains.rack.row }}", "{{ grains.ipv4[3] }}",
		"{{ 'db' in grains.get('roles') }}", "{{ {'Rocky': 1}[grains.os] }}", byOS + "{{ m.pkg }}", "{{ salt['grains.get']('a:b').c }}",
		"{{ salt['file.file_exists']('/a') }}", "{{ 'sh' | which }}",
		"{{ pillar.absent.key if ASK else 1 }}", "{{ ASK and raise('no') }}", "{{ ASK | selectattr('a') | list }}",
		"{% if not ASK %}{{ raise('no') }}{% endif %}", "{% if ASK %}{% elif pillar.absent %}{% endif %}",
		"{% if ASK %}{% set a = 1 %}{% else %}{% set b = 0 %}{% endif %}{{ a / b }}",
		"{% for k, v in ASK.items() %}{{ k }}{{ v.a }}{{ loop.index }}{% endfor %}", "{% set a, b = ASK.split() %}{{ b }}",
		"{% set n = namespace(a=1) %}{% if ASK %}{% set n.a = 0 %}{% endif %}{{ 1 / n.a }}",
		"{% macro m(a) %}{{ a.b }}{% endmacro %}{{ m(ASK) }}", "{% import ASK as m %}{{ m.a }}", "{{ [ASK] | sum }}",
		"{% set l = [] %}{% if ASK %}{% do l.append(1) %}{% endif %}{{ l }}", "{{ {ASK: 1}.other }}",
	} {
		template = strings.ReplaceAll(template, "ASK", ask)
		const managed = "/a: {file.managed: [source: 'salt://t.j2', template: jinja]}"
		expect(t, template, checked(t, "s", files{"s.sls": "# " + template + "\na: test.nop"}), "part")
		expect(t, template, checked(t, "s", files{"s.sls": "# " + template + "\na: test.nope"}), "test.nope")
		expect(t, template, checked(t, "s", files{"s.sls": app + "# " + template + "\n# {{ app.prot }}"}), "'prot'")
		expect(t, template+" in a file", checked(t, "s", files{"s.sls": managed, "t.j2": template}), "part")
		expect(t, template+" in a file", checked(t, "s", files{"s.sls": managed, "t.j2": app + template + "{{ app.prot }}"}), "'prot'")
	}
}

func TestWhatAHostMayMendIsNoFault(t *testing.T) {
	for states, want := range map[string]string{
		"a: {cmd.run: [timeout: {{ ASK }}]}":                                                    "part",
		"{{ ASK }}: file.managed":                                                               "part",
		"/a: {file.managed: [source: 'salt://{{ ASK }}']}":                                      "part",
		"include: [{{ ASK }}]":                                                                  "part",
		"{{ ASK }}\na: test.nop":                                                                "part",
		"a: {test.nop: [require: {{ ASK }}]}":                                                   "part",
		"a-{{ ASK }}: test.nop\nb: {test.nop: [require: [a-1]]}":                                "part",
		"{% if ASK %}a: test.nop{% endif %}\n{% if not ASK %}a: test.nop{% endif %}":            "part",
		"{% if ASK %}{% else %}a: test.nop{% endif %}\nb: {test.nop: [require: [a]]}":           "part",
		app + "{% do app.update(ASK) %}# {{ app.other }}":                                       "part",
		"{% set l = [] %}{% if ASK %}{% do l.append(1) %}{% endif %}{{ raise('no') if l }}":     "part",
		"a: {module.run: [state.apply: [absent]]}":                                              "part",
		"a: {cmd.run: [name: '__slot__:salt:test.echo(a)']}":                                    "part",
		"#!py\ndef run(): return {}":                                                            "part",
		"{{ ASK }}\na: test.nope":                                                               "test.nope",
		"{% if ASK %}a: test.nope{% endif %}":                                                   "test.nope",
		"{% if ASK %}a: test.nop{% endif %}\nb: {test.nop: [require: [c]]}":                     "no state matches",
		"a:\n  cmd.run:\n  - name: {{ ASK }}\n  - timeout: soon":                                "timeout",
		"/a: {file.managed: [user: {{ ASK }}, source: 'salt://absent']}":                        "salt://absent",
		"include: [absent]\n# {{ ASK }}":                                                        "absent",
		"# {{ ASK ~ absent }}":                                                                  "'absent' is undefined",
		"# {{ ASK }}\n\n\n\n\na: b: c":                                                          "s.sls:6",
		byOS + "# {{ m.pgk }}":                                                                  "'pgk'",
		"{% if grains.os == 'Debian' %}a: test.nope{% else %}{{ raise('no') }}{% endif %}":      "test.nope",
		"{% if grains.os_family != 'RedHat' %}{{ raise('only RedHat') }}{% endif %}a: test.nop": "part",
	} {
		states = strings.ReplaceAll(states, "ASK", ask)
		expect(t, states, checked(t, "s", files{"s.sls": states}), want)
	}
}

func TestPillarThatNeedsAHostHidesNoFault(t *testing.T) {
	for _, pillar := range []files{
		{"pillar/top.sls": "base: {'*': [p]}", "pillar/p.sls": "a: {{ salt['environ.get']('HOME') }}"},
		{"pillar/top.sls": "base: {'G@role:db': [p]}", "pillar/p.sls": "a: {b: 1}"},
		{"pillar/top.sls": "base: {'*': [p]}", "pillar/p.sls": "{% if grains.rack %}z: 1{% else %}a: {b: 1}{% endif %}"},
	} {
		name := fmt.Sprint(pillar)
		expect(t, name, checked(t, "absent", pillar), "No matching sls")
		pillar["s.sls"], pillar["t.j2"] = "# {{ pillar.a.b }}", "{{ pillar.a.b }}"
		expect(t, name, checked(t, "s", pillar), "part")
		pillar["s.sls"] = "/a: {file.managed: [source: 'salt://t.j2', template: jinja]}\n/b: {file.managed: [contents_pillar: 'a:b']}"
		expect(t, name, checked(t, "s", pillar), "part")
		pillar["s.sls"] = "# {{ pillar.a.b }}{{ pillar.other }}"
		expect(t, name, checked(t, "s", pillar), "'other'")
	}
}

func TestAPlanIsCheckedAsFarAsItCanBe(t *testing.T) {
	for plan, want := range map[string]string{
		"a: {salt.state: [tgt: web1, sls: good]}":                                           "all",
		"a: {salt.state: [tgt: db1, sls: bad, expect_minions: false]}":                      "part",
		"a: {salt.state: [tgt: {{ salt['environ.get']('T') }}, sls: good]}":                 "part",
		"a: {salt.state: [tgt: {{ salt['environ.get']('T') }}, sls: bad]}":                  "test.nope",
		"a: {salt.state: [tgt: web1, sls: good, max_fail: {{ salt['environ.get']('T') }}]}": "part",
		"a: {salt.function: [name: state.apply, tgt: web1, arg: [bad]]}":                    "test.nope",
	} {
		expect(t, plan, checked(t, "p", files{"p.sls": plan, "good.sls": "a: test.nop", "bad.sls": "a: test.nope"}), want)
	}
}

func TestAHostThatMayNotMatchNeedNotHaveThePillar(t *testing.T) {
	texts := files{
		"p.sls": "a: {salt.state: [tgt: 'G@role:db', sls: db]}", "t.j2": "{{ pillar.password }}",
		"db.sls": "/a: {file.managed: [source: 'salt://t.j2', template: jinja]}",
	}
	expect(t, "if none has it", checked(t, "p", texts), "'password'")
	texts["pillar/top.sls"], texts["pillar/db.sls"] = "base: {web2: [db]}", "password: x"
	expect(t, "if one has it", checked(t, "p", texts), "part")
}

func TestATopFileIsCheckedForEachHost(t *testing.T) {
	for top, want := range map[string]string{
		"base: {'*': [a, needs_a]}":            "all",
		"base: {web1: [a]}":                    "all",
		"base: {web1: [a], '*': [needs_a]}":    "no state matches",
		"base: {'*': [a], web2: [again]}":      "conflicting",
		"base: {'*': [a], web2: [absent]}":     "top.sls:1",
		"base: {'*': [a], db1: [needs_a]}":     "part",
		"base: {'*': [a], 'G@role:db': [bad]}": "test.nope",
		"base: {db1: [absent]}":                "absent",
		"base: [a]":                            "not formatted as a dict",
	} {
		result := checked(t, "top", files{"top.sls": top, "a.sls": "a: test.nop", "again.sls": "a: test.nop", "bad.sls": "b: test.nope", "needs_a.sls": "b: {test.nop: [require: [a]]}"})
		expect(t, top, result, want)
	}
}

func TestAFilesKindDoesNotDependOnCounts(t *testing.T) {
	repeat := func(format string, count int) (text string) {
		for i := range count {
			text += fmt.Sprintf(format, i)
		}
		return text
	}
	for _, counts := range [][2]int{{1, 1}, {1, 4}, {4, 1}} {
		for _, step := range []string{"salt.state: [tgt: web1, sls: ok", "salt.function: [tgt: web1, name: test.arg"} {
			mixed := repeat("s%d: {"+step+"]}\n", counts[0]) + repeat("p%d: pkg.installed\n", counts[1])
			for want, others := range map[string]files{
				"plan":                 {},
				"states, by top":       {"top.sls": "base:\n  web2:\n  - mixed\n"},
				"states, by a step":    {"site.sls": "a: {salt.state: [tgt: web2, sls: mixed]}"},
				"states, by their IDs": {"mixed.sls": mixed + "drain: {salt.function: [tgt: web1, name: test.arg, arg: [{{ grains.id }}]]}"},
			} {
				texts := files{"mixed.sls": mixed, "ok.sls": "a: test.nop"}
				maps.Copy(texts, others)
				result := checked(t, "mixed", texts)
				if !strings.HasPrefix(want, string(result.Kind)) || (len(result.Faults) > 0) != (want == "plan") {
					t.Errorf("%v of %s: want %s, got %s with the faults %v", counts, step, want, result.Kind, result.Faults)
				}
			}
		}
	}
}

func TestCallsThatAreMadeOnlySometimes(t *testing.T) {
	for states, want := range map[string]string{
		"a: {test.nop: [unless: [{fun: test.echo, args: [x]}]]}":                         "all",
		"a:\n  test.nop:\n  - unless:\n    - fun: test.ecoh":                             "main.sls:4: 'test.ecoh' is not available",
		"a: {test.nop: [onlyif: [x, {fun: test.echo, txet: x}]]}":                        "has no argument 'txet'",
		"a: {test.nop: [onlyif: [{fun: test.echo, text: '__slot__:salt:test.ping()'}]]}": "part",
		"a: {test.nop: [onlyif: [{fun: \"{{ " + ask + " }}\"}]]}":                        "part",
		"a: {module.wait: [test.echo: [x]]}":                                             "all",
		"a: {module.wait: [test.ecoh: [x]]}":                                             "'test.ecoh' is not available",
		"a: {module.wait: [name: test.echo, txet: x]}":                                   "has no argument 'txet'",
	} {
		expect(t, states, checked(t, "main", files{"main.sls": states}), want)
	}
	expect(t, "a step's guard", checked(t, "site", files{"site.yaml": "a: {salt.function: [tgt: web1, name: test.ping, unless: [fun: test.ecoh]]}"}), "test.ecoh")
}
