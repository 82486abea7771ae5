package jinja

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

var constants = map[string]value.Value{
	"true": true, "True": true, "false": false, "False": false, "none": nil, "None": nil,
}

// binaryLevels lists the operators from the loosest to the tightest. Unlike in
// Python, ** groups from the left, and a sign binds tighter than it.
var binaryLevels = [][]string{{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}}

var comparisons = []string{"==", "!=", "<", "<=", ">", ">=", "in"}

// tuple reads one item, or several with commas and no brackets.
func (p *parser) tuple(item func() expression) expression {
	first := item()
	if !p.at(",") {
		return first
	}
	items := []expression{first}
	for p.accept(",") && p.peek().kind != tokenBlockEnd && p.peek().kind != tokenPrintEnd && !p.at(")") {
		items = append(items, item())
	}
	return &listExpression{items: items, tuple: true}
}

// separated reads items with commas between them, and then the closing bracket.
func (p *parser) separated(closing string, item func()) {
	for !p.accept(closing) {
		item()
		if !p.at(closing) {
			p.expect(",")
		}
	}
}

func (p *parser) expression() expression {
	defer p.nest()()
	known := len(p.unknown)
	e := p.or()
	for p.accept("if") {
		choice := &conditionalExpression{then: e, test: p.or(), otherwise: &literal{omitted}}
		if p.accept("else") {
			choice.otherwise = p.expression()
		}
		e, p.unknown = choice, p.unknown[:known]
	}
	return e
}

func (p *parser) or() expression {
	e := p.and()
	for p.accept("or") {
		e = &logicalExpression{left: e, right: p.and(), decidedBy: true}
	}
	return e
}

func (p *parser) and() expression {
	e := p.not()
	for p.accept("and") {
		e = &logicalExpression{left: e, right: p.not()}
	}
	return e
}

func (p *parser) not() expression {
	if !p.accept("not") {
		return p.comparison()
	}
	defer p.nest()()
	return &notExpression{p.not()}
}

func (p *parser) comparison() expression {
	first := p.binary(0)
	var links []comparisonLink
	for {
		operator := p.peek().text
		if p.at("not") && p.ahead(1, "in") {
			operator = "not in"
			p.next()
		} else if !slices.ContainsFunc(comparisons, p.at) {
			break
		}
		p.next()
		links = append(links, comparisonLink{operator, p.binary(0)})
	}
	if links == nil {
		return first
	}
	return &comparisonExpression{first, links}
}

func (p *parser) binary(level int) expression {
	if level == len(binaryLevels) {
		return p.filters(p.unary())
	}
	e := p.binary(level + 1)
	for slices.ContainsFunc(binaryLevels[level], p.at) {
		operator := p.next()
		right := p.binary(level + 1)
		if operator.text != "~" {
			e = &binaryExpression{operator.line, operator.text, e, right}
		} else if parts, ok := e.(concatExpression); ok {
			parts = append(parts, right)
			e = parts
		} else {
			e = concatExpression{e, right}
		}
	}
	return e
}

func (p *parser) unary() expression {
	if !p.at("-") && !p.at("+") {
		return p.postfix(p.primary())
	}
	defer p.nest()()
	return &signExpression{negate: p.next().text == "-", operand: p.unary()}
}

func (p *parser) primary() expression {
	switch t := p.next(); {
	case t.kind == tokenName:
		if constant, ok := constants[t.text]; ok {
			return &literal{constant}
		}
		p.mentions |= specialName(t.text)
		return &nameExpression{name: t.text, key: t.text, missing: &undefined{key: t.text}}
	case t.kind == tokenNumber:
		return &literal{t.value}
	case t.kind == tokenString:
		parts := []string{value.Str(t.value)}
		for p.peek().kind == tokenString {
			parts = append(parts, value.Str(p.next().value))
		}
		return &literal{strings.Join(parts, "")}
	case t.text == "(":
		return p.parenthesized()
	case t.text == "[":
		list := &listExpression{}
		p.separated("]", func() { list.items = append(list.items, p.expression()) })
		return list
	case t.text == "{":
		return p.dict()
	default:
		failf("Expected an expression, got '%s'", t)
		return nil
	}
}

func (p *parser) parenthesized() expression {
	if p.accept(")") {
		return &listExpression{tuple: true}
	}
	inner := p.tuple(p.expression)
	p.expect(")")
	return inner
}

func (p *parser) dict() expression {
	var keysAndValues mapExpression
	p.separated("}", func() {
		key := p.expression()
		p.expect(":")
		keysAndValues = append(keysAndValues, key, p.expression())
	})
	return keysAndValues
}

// suffixes holds what may follow an expression, by the token that starts it. A call may always follow.
type suffixes map[string]func(*parser, expression) expression

func (p *parser) chain(e expression, allowed suffixes) expression {
	for {
		if start := p.peek().text; allowed[start] != nil && p.accept(start) {
			e = allowed[start](p, e)
		} else if p.at("(") {
			e = &callExpression{line: p.peek().line, callee: e, arguments: p.arguments()}
		} else {
			return e
		}
	}
}

func (p *parser) postfix(e expression) expression {
	return p.chain(e, suffixes{".": (*parser).attribute, "[": (*parser).subscript})
}

func (p *parser) filters(e expression) expression {
	return p.chain(e, suffixes{"|": (*parser).filter, "is": (*parser).test})
}

func (p *parser) attribute(owner expression) expression {
	if t := p.peek(); t.kind == tokenNumber {
		return &itemExpression{t.line, owner, p.primary()}
	}
	name := p.name()
	return &attributeExpression{line: p.line, owner: owner, name: name, key: name}
}

func (p *parser) subscript(owner expression) expression {
	line := p.line
	bounds := [3]expression{&literal{}, &literal{}, &literal{}}
	if !p.at(":") {
		bounds[0] = p.tuple(p.expression)
		if p.accept("]") {
			return &itemExpression{line, owner, bounds[0]}
		}
	}
	for i := 1; i < len(bounds) && p.accept(":"); i++ {
		if !p.at(":") && !p.at("]") {
			bounds[i] = p.expression()
		}
	}
	p.expect("]")
	return &sliceExpression{owner, bounds}
}

// arguments reads a list of arguments in brackets, if one is next.
func (p *parser) arguments() (a arguments) {
	if !p.accept("(") {
		return a
	}
	p.separated(")", func() {
		switch {
		case a.extraKeywords != nil:
			failf("no argument may follow **")
		case p.accept("**"):
			a.extraKeywords = p.expression()
		case a.extraPositional == nil && p.accept("*"):
			a.extraPositional = p.expression()
		case p.peek().kind == tokenName && p.ahead(1, "="):
			name := p.name()
			p.next()
			a.keywords = append(a.keywords, keyword{name, p.expression()})
		case a.keywords != nil || a.extraPositional != nil:
			failf("a positional argument may not follow a keyword argument or *")
		default:
			a.positional = append(a.positional, p.expression())
		}
	})
	return a
}

func (p *parser) function(kind string, subject expression) *functionCall {
	call := &functionCall{kind: kind, name: p.name(), subject: subject}
	for p.accept(".") {
		call.name += "." + p.name()
	}
	call.line = p.line
	if call.function = p.template.env.functions(kind)[call.name]; call.function == nil {
		p.unknown = append(p.unknown, call)
	}
	return call
}

func (p *parser) filter(subject expression) expression {
	call := p.function("filter", subject)
	call.arguments = p.arguments()
	return call
}

func (p *parser) test(subject expression) expression {
	negated := p.accept("not")
	call := p.function("test", subject)
	if p.at("(") {
		call.arguments = p.arguments()
	} else if p.atBareArgument() {
		call.positional = []expression{p.postfix(p.primary())}
	}
	if negated {
		return &notExpression{call}
	}
	return call
}

// atBareArgument reports whether a test's argument follows without brackets, as in "is divisibleby 3".
func (p *parser) atBareArgument() bool {
	switch p.peek().kind {
	case tokenName:
		return !p.at("else") && !p.at("or") && !p.at("and") && !p.at("if")
	case tokenString, tokenNumber:
		return true
	}
	return p.at("[") || p.at("{")
}
