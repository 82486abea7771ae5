package inventory

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory/internal/ansible"
)

const (
	maxReferenceDepth = 10
	maxExpandedLength = 1 << 16
	// resultFunction is what a lone expression hands its value to.
	resultFunction = "__result"
)

var (
	// A password may hold a lone "{{" or "{#", so a template needs both ends of a tag.
	templateTag    = regexp.MustCompile(`(?s)\{\{.*\}\}|\{%.*%\}`)
	plainReference = regexp.MustCompile(`\{\{\s*(\w+)\s*\}\}`)
	identifier     = regexp.MustCompile(`[A-Za-z_]\w*`)
	// selector matches the subscripts and conditions that choose a value, and are no part of it.
	selector = regexp.MustCompile(`(?s)\b\[[^\]]*\]|\{%[-+]?\s*(el)?if\b.*?%\}|\bif\b[^{}]*?\belse\b`)
)

func isTemplate(text string) bool {
	return strings.Contains(text, "{") && templateTag.MatchString(text)
}

// A template is the parsed text of a variable, which all hosts share.
type template struct {
	*jinja.Template
	// names holds each word that may be a variable. It is false for one that only chooses among values.
	names map[string]bool
	// plain is set if the only tags are like {{ name }}. Values then keep their spelling.
	plain bool
}

// templates renders the Jinja in Ansible's variables.
type templates struct {
	*loader
	ctx    context.Context
	env    *jinja.Environment
	parsed map[string]*template
	hosts  []ansible.Host // sorted by name
	// members is Ansible's "groups", once a template has asked for it.
	members *value.Map
}

func (t *templates) parse(text string) (*template, error) {
	if known := t.parsed[text]; known != nil {
		return known, nil
	}
	parsed := &template{names: map[string]bool{}, plain: !isTemplate(plainReference.ReplaceAllString(text, ""))}
	for _, name := range identifier.FindAllString(text, -1) {
		parsed.names[name] = false
	}
	for _, name := range identifier.FindAllString(selector.ReplaceAllString(text, " "), -1) {
		parsed.names[name] = true
	}
	// As in Ansible, a lone expression gives a list or a boolean as it is, not as text.
	source := text
	if inner, _ := strings.CutPrefix(text, "{{"); inner != text && strings.Index(inner, "}}") == len(inner)-2 {
		source = "{{ " + resultFunction + "((" + strings.Trim(inner[:len(inner)-2], "-") + ")) }}"
	}
	var err error
	if parsed.Template, err = t.env.Parse("", source); err != nil {
		return nil, err
	}
	t.parsed[text] = parsed
	return parsed, nil
}

// A rendering works out one variable, with all that it refers to.
type rendering struct {
	*templates
	// password is set if the variable is one.
	password bool
	depth    int
	known    map[reference]value.Value
	// usesSecret and computes are set once it has read something decrypted, and once it has done more than fill in names.
	usesSecret, computes bool
}

type reference struct {
	host, name string
	spelt      bool
}

// render returns the setting with its template rendered. Its value is nil if the template gives None or omit.
func (t *templates) render(v *hostVars, s setting, password bool) (setting, error) {
	if ansible.IsEncrypted(s.value) {
		return s, s.errorf("%w", ErrNoVaultPassword)
	}
	text, _ := s.value.(string)
	if !isTemplate(text) {
		return s, nil
	}
	r := &rendering{templates: t, password: password, known: map[reference]value.Value{}, usesSecret: t.secrets[text]}
	result, err := r.text(v, text)
	if err != nil {
		return s, s.errorf("%w", explain(err, v.Name, password || r.usesSecret))
	}
	if s.value = result; r.usesSecret && (r.computes || t.secrets[text]) {
		t.hideScalars(result)
	}
	return s, nil
}

// A refusal is a fault that quotes no value. Its text follows a variable's name.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// explain drops Jinja's excerpt and, for a secret, any message that may quote a part of it.
func explain(err error, host string, secret bool) error {
	if own, is := errors.AsType[refusal](err); is {
		return own
	}
	if name := jinja.UndefinedName(err); name != "" {
		return fmt.Errorf("refers to '%s', which host %s does not have", name, host)
	}
	if fault, is := errors.AsType[*jinja.Error](err); is && !secret {
		return fmt.Errorf("cannot be rendered for host %s: %s", host, fault.Message)
	}
	return fmt.Errorf("cannot be rendered for host %s, and the cause may quote a password; braces that are text go between {%% raw %%} and {%% endraw %%}", host)
}

func (r *rendering) text(v *hostVars, text string) (value.Value, error) {
	t, err := r.parse(text)
	if err != nil {
		return nil, err
	}
	r.computes = r.computes || !t.plain
	var result value.Value
	isExpression := false
	vars := value.MapOf(resultFunction, jinja.Define("value", func(a jinja.Args) value.Value {
		data, err := jinja.Data(a.Get("value"))
		a.Check(err)
		result, isExpression = data, true
		return ""
	}))
	for name, isPart := range t.names {
		if load := r.source(v, name, t.plain, isPart); load != nil {
			vars.Set(name, jinja.Deferred{Load: load})
		}
	}
	output, err := t.Render(r.ctx, jinja.Input{Vars: vars})
	if !isExpression {
		result = output.Text
	}
	if text, _ := result.(string); len(text) > maxExpandedLength {
		return nil, refuse("expands to more than %d bytes", maxExpandedLength)
	}
	return result, err
}

// source returns what gives a name its value, or nil if the name is undefined.
func (r *rendering) source(v *hostVars, name string, spelt, isPart bool) func() (value.Value, error) {
	_, isGlobal := r.env.Globals[name]
	switch magic := magicVariables[name]; {
	case magic != nil:
		return func() (value.Value, error) { return magic(r, v), nil }
	case v.vars.Has(name):
		return func() (value.Value, error) {
			if r.password && isPart {
				v.secret = append(v.secret, name)
			}
			return r.variable(v, name, spelt)
		}
	case r.graph.LeftOutFiles && !isGlobal: // so default() must not stand in for it
		return func() (value.Value, error) {
			return nil, refuse("refers to '%s', which may be in a file that %w", name, ErrNoVaultPassword)
		}
	}
	return nil
}

// variable returns a variable with its own templates rendered. With spelt, a scalar is text, as it was written.
func (r *rendering) variable(v *hostVars, name string, spelt bool) (value.Value, error) {
	key := reference{v.Name, name, spelt}
	if known, done := r.known[key]; done {
		return known, nil
	}
	s := settingOf(v.vars, name)
	if ansible.IsEncrypted(s.value) {
		return nil, refuse("refers to '%s', which %w", name, ErrNoVaultPassword)
	}
	if r.depth >= maxReferenceDepth {
		return nil, refuse("refers to itself, or through more than %d variables", maxReferenceDepth)
	}
	r.depth++
	defer func() { r.depth-- }()
	result, err := ansible.ReplaceScalars(s.value, s.at, func(scalar value.Value, at value.Origin) (value.Value, error) {
		r.usesSecret = r.usesSecret || r.secrets[value.Str(scalar)]
		if text, _ := scalar.(string); isTemplate(text) {
			r.computes = r.computes || r.secrets[text]
			return r.text(v, text)
		}
		if spelt && at.Spelling != "" {
			return at.Spelling, nil
		}
		return asTyped(scalar, at), nil
	})
	if err == nil {
		r.known[key] = result
	}
	return result, err
}
