package jinja_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/lang/jinja"
)

// forever repeats a body ten billion times.
func forever(body string) string {
	return "{% set all = range(100000) %}{% for i in all %}{% for j in all %}" + body + "{% endfor %}{% endfor %}"
}

// doubled makes n.a and n.b, two equal lists with 2**60 leaves each.
const doubled = "{% set n = namespace(a=[1], b=[1]) %}{% for i in range(60) %}{% set n.a, n.b = [n.a, n.a], [n.b, n.b] %}{% endfor %}"

var runaways = map[string]struct{ source, want string }{
	"empty loops":      {forever(""), "steps"},
	"filters in loops": {forever("{% do 'a b'.split()|map('upper')|join %}"), "steps"},
	"macros in loops":  {"{% macro m(a) %}{% endmacro %}" + forever("{{ m(a={'k': j}) }}"), "steps"},
	"large strings":    {"{% set s = 'x' * 9000000 %}" + forever("{% do s.upper() %}"), "steps"},
	"large integers":   {"{% set n = 7 ** 9000 %}" + forever("{% do (n * n // n)|string %}"), "steps"},
	"growing list":     {"{% set l = [1] %}{% for i in l %}{% do l.append(i) %}{% endfor %}", "steps"},
	"branching macro":  {"{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(99) }}", "steps"},
	"endless macro":    {"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "nest more than 200"},
	"endless default":  {"{% macro m(a=m()) %}{% endmacro %}{{ m() }}", "nest more than 200"},
	"endless loop()":   {"{% for i in [1] recursive %}{{ loop([1]) }}{% endfor %}", "nest more than 200"},
	"endless block":    {"{% block b %}{{ self.b() }}{% endblock %}", "nest more than 200"},
	"endless include":  {"{% include 'includes self' %}", "nest more than 200"},
	"endless import":   {"{% import 'imports self' as m %}", "nest more than 200"},
	"endless extends":  {"{% extends 'extends self' %}", "nest more than 200"},
	"endless sort key": {"{% set l = [1] %}{% macro m(x) %}{% do l.sort(key=m) %}{% endmacro %}{{ m(1) }}", "nest more than 200"},
	"deep brackets":    {"{{ " + strings.Repeat("(", 5000) + "1" + strings.Repeat(")", 5000) + " }}", "nest more than 200"},
	"deep tags":        {strings.Repeat("{% if 1 %}", 5000), "nest more than 200"},
	"deep signs":       {"{{ " + strings.Repeat("- ", 5000) + "1 }}", "nest more than 200"},
	"long chain":       {"{{ 1" + strings.Repeat("|abs", 50000) + " }}", "nest more than"},
	"huge range":       {"{{ range(10 ** 12) }}", "Range too big"},
	"huge string":      {"{{ 'x' * 10 ** 12 }}", "larger than"},
	"huge list":        {"{{ [1] * 10 ** 12 }}", "items"},
	"huge power":       {"{{ 9 ** (9 ** 9) }}", "bits"},
	"huge width":       {"{{ '%999999999999d' % 1 }}", "larger than"},
	"huge indent":      {"{{ ('a\\n' * 9999)|indent(999999) }}", "larger than"},
	"huge replacement": {"{{ ('a' * 99999).replace('a', 'b' * 99999) }}", "larger than"},
	"huge output":      {forever(strings.Repeat("x", 1000)), "larger than"},
	"doubling string":  {"{% set n = namespace(s='x') %}" + forever("{% set n.s = n.s ~ n.s %}"), "larger than"},
	"printed bomb":     {doubled + "{{ n.a }}", "steps"},
	"serialized bomb":  {doubled + "{{ n.a|tojson }}", "steps"},
	"compared bomb":    {doubled + "{{ n.a == n.b }}", "steps"},
	"serialized cycle": {"{% set l = [] %}{% do l.append(l) %}{{ l|tojson }}", "holds itself"},
}

func TestRunawayTemplatesAreRefused(t *testing.T) {
	for name, c := range runaways {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := render(c.source)
			if fault, ok := errors.AsType[*jinja.Error](err); !ok || !strings.Contains(fault.Message, c.want) {
				t.Errorf("got %.200v, want %q", err, c.want)
			}
		})
	}
}

func BenchmarkRefusal(b *testing.B) {
	for name, c := range runaways {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := render(c.source); err == nil {
					b.Fatal("not refused")
				}
			}
		})
	}
}

func TestWorkForTenThousandHostsIsWithinTheLimits(t *testing.T) {
	out, err := render(`{% set seen, byName = [], {} -%}
{% for i in range(10000) %}{% set name = 'web%d' % i -%}
{% if name not in seen %}{% do seen.append(name) %}{% do byName.update({name: {'ip': i}}) %}{% endif -%}
{% endfor -%}
{% for name, host in byName|dictsort %}{{ host.ip }} {{ name.split('b')[0]|upper }}
{% endfor %}`)
	if lines := strings.Count(out.Text, "\n"); lines != 10000 || err != nil {
		t.Errorf("got %d lines, %v", lines, err)
	}
}

func TestDataThatHoldsItselfPrints(t *testing.T) {
	out, err := render("{% set l, n = [], namespace() %}{% do l.append(l) %}{% set n.me = n %}{{ l }} {{ n }}")
	if want := "[[...]] <Namespace {'me': <Namespace {...}>}>"; out.Text != want || err != nil {
		t.Errorf("got %q, %v", out.Text, err)
	}
}

func TestCancellingStopsARender(t *testing.T) {
	template, err := env.Parse("main", forever(""))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := template.Render(ctx, jinja.Input{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
