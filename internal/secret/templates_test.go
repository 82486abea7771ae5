package secret_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/saltjinja"
	"github.com/sshplan/sshplan/internal/secret"
	_ "github.com/sshplan/sshplan/internal/tests/seeded"
	"github.com/sshplan/sshplan/internal/value"
)

// expressions returns every filter on the secret s, bare and inside other data, and the other ways to make something of it.
func expressions(env *jinja.Environment) []string {
	// These differ between any two renders, or take all the steps that one may.
	skipped := regexp.MustCompile(`rand|shuffle|permutations|combinations`)
	all := []string{
		"s | combinations(1) | list",
		"s[1:]", "s[:-1]", "s[::-1]", "'%r' % s", "'%.7s' % s", "'{!r}'.format(s)", "s.split('a')", "s.swapcase()", "s.title()", "s.partition('a')",
		"s.replace('a', '-')", "'-'.join(s)", "s.encode()", "[s | json]", "[s] | map('upper') | list", "s | quote | base64_encode", "s | json | json",
		"s | list | join('.')", "s | regex_replace('[a-m]', '_')", "'text' | hmac_compute(s)", "{'a': s * 9} | yaml(False) | indent(2)", "s | wordwrap(5)",
	}
	for _, name := range slices.Sorted(maps.Keys(env.Filters)) {
		if !skipped.MatchString(name) {
			for _, subject := range []string{"s", "('user:' ~ s)", "[s, 'plain']", "{'plain': 'text', 'key': s}"} {
				all = append(all, subject+" | "+name)
			}
		}
	}
	for i := range all {
		all[i] = "{{ " + all[i] + " }}"
	}
	return append(all, "{% filter upper %}a {{ s }}{% endfilter %}", "{% for c in s %}{{ c }} {% endfor %}", "{% autoescape true %}{{ s }}{% endautoescape %}")
}

// Whatever still shows of one secret must show of another too, or else it tells something about the first.
func TestNoTemplateShowsASecret(t *testing.T) {
	env := saltjinja.NewEnvironment()
	var templates []*jinja.Template
	for _, source := range expressions(env) {
		template, err := env.Parse(source, source)
		if err != nil {
			t.Fatal(err)
		}
		templates = append(templates, template)
	}
	render := func(template *jinja.Template, text string) (string, bool) {
		scope := secret.NewScope(nil)
		scope.HideDecrypted(text)
		out, err := template.Render(t.Context(), jinja.Input{Vars: value.MapOf("s", text), Secrets: scope})
		if err != nil {
			return scope.Mask(err.Error()), false
		}
		return scope.Mask(out.Text), true
	}
	word := regexp.MustCompile(`[A-Za-z0-9]{4,}`)
	part, sign := rapid.StringMatching(`[G-Z][g-z]{3}a[g-z]{3}[0-9]`), rapid.SampledFrom([]string{"", " ", "'", `"`, `\`, "\n", "é", "<&", ": ", " #", "%", "\t"})
	for seed := range 12 {
		between := sign.Example(seed) + sign.Example(seed+100)
		one, other := part.Example(seed)+between+part.Example(seed+100), "Fbbbaccc1"+between+"Edddaeee2"
		rendered := 0
		for _, template := range templates {
			shown, ok := render(template, one)
			baseline, _ := render(template, other)
			for _, w := range word.FindAllString(shown, -1) {
				if !strings.Contains(baseline, w) {
					t.Errorf("%s shows %q of %q in %q", template.Name(), w, one, shown)
				}
			}
			if ok {
				rendered++
			}
		}
		if rendered < 200 {
			t.Fatalf("only %d templates rendered", rendered)
		}
	}
}
