package jinja_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
)

// renderHostless gives templates the function ask, which needs a host.
func renderHostless(t *testing.T, source string, u *jinja.Unknowns) (string, error) {
	template, err := env.Parse("main", source)
	if err != nil {
		return "", err
	}
	vars := users()
	vars.Set("ask", jinja.Func(func(jinja.Call) (value.Value, error) { return nil, diag.ErrNeedsHost }))
	out, err := template.Render(jinja.WithUnknowns(t.Context(), u), jinja.Input{Vars: vars, Load: load})
	return jinja.ShowUnknowns(out.Text), err
}

func TestWhatNeedsNoHostRendersTheSameWithoutOne(t *testing.T) {
	for _, list := range cases {
		for _, c := range list {
			u := &jinja.Unknowns{}
			if got, err := renderHostless(t, c.source, u); got != c.want || err != nil || len(u.Origins)+len(u.Doubts) > 0 {
				t.Errorf("%s\n got %q, %v, %+v\nwant %q", c.source, got, err, u, c.want)
			}
		}
	}
}

func TestUnknownValuesSpreadNoFurtherThanTheyMust(t *testing.T) {
	for source, want := range map[string]string{
		"{{ ask() ~ ('a' + 1) }}":                                        "unsupported operand",
		"{{ 'a' ~ ask() }} {{ [ask(), 2][1] }} {{ ask()|length }}":       "a<unknown> 2 <unknown>",
		"{{ ask() == 'a' }} {{ 'a' in [ask()] }} {{ 1 or ask() }}":       "<unknown> <unknown> 1",
		"{% if ask() %}a{% else %}b{% endif %}":                          "a",
		"{% if ask() %}a{{ 1 // 0 }}{% else %}b{% endif %}":              "b",
		"{% set a = 1 %}{% if ask() %}{% set a = 2 %}{% endif %}{{ a }}": "<unknown>",
		"{% macro m(a) %}{{ a }}{{ nope }}{% endmacro %}{{ m(ask()) }}":  "'nope' is undefined",
	} {
		got, err := renderHostless(t, source, &jinja.Unknowns{})
		if fault, failed := errors.AsType[*jinja.Error](err); got != want && (!failed || !strings.Contains(fault.Message, want)) {
			t.Errorf("%s: got %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestRecursionOverAnUnknownValueEndsAndIsNoCertainFault(t *testing.T) {
	const source = "{% macro m(a) %}{% if a %}{% do range(99999)|list %}{{ m(a.left) }}{% else %}{{ m(a.right) }}{% endif %}{% endmacro %}{{ m(ask()) }}"
	if _, err := renderHostless(t, source, &jinja.Unknowns{}); !jinja.Doubtful(err) {
		t.Errorf("got %v", err)
	}
}
