package jinja

import (
	"maps"
	"slices"
	"strings"
)

type parser struct {
	template *Template
	tokens   []token // those not yet read; the last is always tokenEOF
	line     int     // where an error is reported
	depth    int
	inLoop   bool
	escaping bool            // inside {% autoescape true %}
	mentions specialNames    // in the macro that is being read
	unknown  []*functionCall // filters and tests that do not exist
}

func (p *parser) parseTemplate() {
	t := p.template
	checkTextSize(len(t.source))
	l := lexer{Syntax: t.env.Syntax, source: t.source, line: &p.line}
	start, end := 0, 0
	if t.env.Header != nil {
		var err error
		start, end, err = t.env.Header(t.source, &l.Syntax)
		l.emitText(start)
		check(err)
		l.advance(end - start)
	}
	if l.BlockStart == "" || l.BlockEnd == "" || l.VariableStart == "" || l.VariableEnd == "" || l.CommentStart == "" || l.CommentEnd == "" {
		failf("a delimiter may not be empty")
	}
	if !l.KeepTrailingNewline {
		l.source = strings.TrimSuffix(l.source, "\n")
	}
	l.pos = min(l.pos, len(l.source))
	l.lex()
	p.tokens = l.tokens
	t.body, _ = p.statements(token{})
	for _, call := range p.unknown {
		p.line = call.line
		t.env.function(call.kind, call.name)
	}
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	t := p.tokens[0]
	p.line = t.line
	if t.kind != tokenEOF {
		p.tokens = p.tokens[1:]
	}
	return t
}

// ahead reports whether the token at a distance is the name or operator.
func (p *parser) ahead(distance int, text string) bool {
	if distance >= len(p.tokens) {
		return false
	}
	t := &p.tokens[distance]
	return t.text == text && (t.kind == tokenName || t.kind == tokenOperator)
}

func (p *parser) at(text string) bool { return p.ahead(0, text) }

func (p *parser) accept(text string) bool {
	found := p.at(text)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		failf("expected token '%s', got '%s'", text, p.next())
	}
}

func (p *parser) expectEnd(kind tokenKind) {
	if t := p.next(); t.kind != kind {
		failf("expected token '%s', got '%s'", token{kind: kind}, t)
	}
}

func (p *parser) name() string {
	t := p.next()
	if t.kind != tokenName {
		failf("expected a name, got '%s'", t)
	}
	return t.text
}

// nest counts one level of nesting until the function that it returns is called.
func (p *parser) nest() (leave func()) {
	if p.depth++; p.depth > maxParseDepth {
		failf("tags or brackets nest more than %d deep", maxParseDepth)
	}
	return func() { p.depth-- }
}

// body reads the end of the opening tag and then statements, up to and
// including the name of one of the closing tags, which it returns.
func (p *parser) body(opening token, closing ...string) ([]statement, string) {
	p.accept(":")
	p.expectEnd(tokenBlockEnd)
	return p.statements(opening, closing...)
}

func (p *parser) statements(opening token, closing ...string) (body []statement, closedBy string) {
	defer p.nest()()
	for {
		switch t := p.next(); t.kind {
		case tokenText:
			body = append(body, &textStatement{t.line, t.text})
		case tokenPrintStart:
			body = append(body, &printStatement{t.line, p.tuple(p.expression), p.escaping})
			p.expectEnd(tokenPrintEnd)
		case tokenBlockStart:
			if slices.ContainsFunc(closing, p.at) {
				return body, p.name()
			}
			body = append(body, p.tag(opening, closing))
			p.expectEnd(tokenBlockEnd)
		default:
			if len(closing) > 0 {
				p.line = opening.line
				failf("Unexpected end of template.%s", stillOpen(opening, closing))
			}
			return body, ""
		}
	}
}

func stillOpen(opening token, closing []string) string {
	if len(closing) == 0 {
		return ""
	}
	return " Jinja was looking for the following tags: '" + strings.Join(closing, "' or '") +
		"'. The innermost block that needs to be closed is '" + opening.text + "'."
}

func (p *parser) tag(opening token, closing []string) statement {
	name := p.next()
	if name.kind != tokenName {
		failf("tag name expected")
	}
	env := p.template.env
	if custom, ok := env.Tags[name.text]; ok {
		return custom.parse(p, name)
	}
	if parse, ok := builtinTags[name.text]; ok {
		return parse(p, name)
	}
	known := slices.Concat(closing, slices.Collect(maps.Keys(builtinTags)), slices.Collect(maps.Keys(env.Tags)))
	ending := env.hint(name.text, known)
	if ending == "" {
		ending = "."
	}
	failf("Encountered unknown tag '%s'%s%s", name.text, ending, stillOpen(opening, closing))
	return nil
}
