package jinja

import (
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// tagParser reads a tag whose name has been read, up to the last %}.
type tagParser func(p *parser, tag token) statement

var builtinTags map[string]tagParser

// The table is filled here because its functions refer to it.
func init() {
	builtinTags = map[string]tagParser{
		"if": (*parser).ifTag, "for": (*parser).forTag, "break": (*parser).jumpTag, "continue": (*parser).jumpTag,
		"set": (*parser).setTag, "with": (*parser).withTag, "do": (*parser).doTag, "print": (*parser).printTag,
		"macro": (*parser).macroTag, "call": (*parser).callTag, "filter": (*parser).filterTag,
		"import": (*parser).importTag, "from": (*parser).fromTag, "include": (*parser).includeTag,
		"extends": (*parser).extendsTag, "block": (*parser).blockTag, "autoescape": (*parser).autoescapeTag,
	}
}

func (p *parser) ifTag(tag token) statement {
	// An unknown filter is a fault only in a branch that runs, so that
	// {% if 'x' is filter %} can guard it.
	known := len(p.unknown)
	s := &ifStatement{}
	closedBy := "elif"
	for closedBy == "elif" {
		b := branch{line: p.line, test: p.tuple(p.or)}
		b.body, closedBy = p.body(tag, "elif", "else", "endif")
		s.branches = append(s.branches, b)
	}
	if closedBy == "else" {
		s.otherwise, _ = p.body(tag, "endif")
	}
	p.unknown = p.unknown[:known]
	return s
}

func (p *parser) forTag(tag token) statement {
	s := &forStatement{line: tag.line, target: p.target()}
	p.expect("in")
	s.source = p.tuple(p.or)
	if p.accept("if") {
		s.filter = p.expression()
	}
	s.recursive = p.accept("recursive")
	outer, closedBy := p.inLoop, ""
	p.inLoop = true
	s.body, closedBy = p.body(tag, "endfor", "else")
	p.inLoop = outer
	if closedBy == "else" {
		s.otherwise, _ = p.body(tag, "endfor")
	}
	return s
}

func (p *parser) jumpTag(tag token) statement {
	if !p.inLoop {
		failf("'%s' outside a loop", tag.text)
	}
	if tag.text == "break" {
		return flowBreak
	}
	return flowContinue
}

// target reads what a value is assigned to: a name, a namespace's attribute, or several of them.
func (p *parser) target() target {
	first := p.singleTarget()
	if !p.at(",") {
		return first
	}
	several := target{parts: []target{first}}
	for p.accept(",") && !p.at("in") && !p.at("=") && !p.at(")") {
		several.parts = append(several.parts, p.singleTarget())
	}
	return several
}

func (p *parser) singleTarget() target {
	defer p.nest()()
	if p.accept("(") {
		inner := p.target()
		p.expect(")")
		return inner
	}
	t := target{name: p.name()}
	if _, isConstant := constants[t.name]; isConstant {
		failf("can't assign to '%s'", t.name)
	}
	if p.accept(".") {
		t.attribute = p.name()
	}
	return t
}

func (p *parser) setTag(tag token) statement {
	s := &setStatement{line: tag.line, target: p.target()}
	if p.accept("=") {
		s.value = p.tuple(p.expression)
	} else {
		s.value = p.filteredBody(tag, false, "endset")
	}
	return s
}

func (p *parser) filterTag(tag token) statement {
	return &printStatement{line: tag.line, value: p.filteredBody(tag, true, "endfilter")}
}

// filteredBody reads filters and then the body whose output they work on.
func (p *parser) filteredBody(tag token, startsWithFilter bool, closing string) expression {
	captured := &captureExpression{escaped: p.escaping}
	var filtered expression = captured
	for ; startsWithFilter || p.accept("|"); startsWithFilter = false {
		filtered = p.filter(filtered)
	}
	captured.body = p.detachedBody(tag, closing)
	return filtered
}

// detachedBody reads a body that cannot break out of the loop around it.
func (p *parser) detachedBody(tag token, closing string) []statement {
	outer := p.inLoop
	p.inLoop = false
	body, _ := p.body(tag, closing)
	p.inLoop = outer
	return body
}

func (p *parser) withTag(tag token) statement {
	s := &withStatement{}
	for p.peek().kind != tokenBlockEnd {
		if len(s.bindings) > 0 {
			p.expect(",")
		}
		binding := setStatement{line: tag.line, target: p.target()}
		p.expect("=")
		binding.value = p.expression()
		s.bindings = append(s.bindings, binding)
	}
	s.body, _ = p.body(tag, "endwith")
	return s
}

func (p *parser) autoescapeTag(tag token) statement {
	setting, ok := p.expression().(*literal)
	if !ok {
		failf("autoescape takes true or false")
	}
	outer, s := p.escaping, &withStatement{}
	p.escaping = value.Truth(setting.value)
	s.body, _ = p.body(tag, "endautoescape")
	p.escaping = outer
	return s
}

func (p *parser) doTag(tag token) statement { return &doStatement{tag.line, p.tuple(p.expression)} }

func (p *parser) printTag(tag token) statement {
	parts := concatExpression{p.expression()}
	for p.accept(",") {
		parts = append(parts, p.expression())
	}
	return &printStatement{tag.line, parts, p.escaping}
}

func (p *parser) macroTag(tag token) statement {
	definition := &macroDefinition{name: p.name(), template: p.template}
	p.parameters(definition)
	p.macroBody(definition, tag, "endmacro")
	return &setStatement{line: tag.line, target: target{name: definition.name}, value: definition}
}

func (p *parser) callTag(tag token) statement {
	caller := &macroDefinition{name: "caller", template: p.template}
	if p.at("(") {
		p.parameters(caller)
	}
	call, ok := p.expression().(*callExpression)
	if !ok {
		failf("expected a call after 'call'")
	}
	p.macroBody(caller, tag, "endcall")
	call.keywords = append(call.keywords, keyword{"caller", caller})
	return &printStatement{line: tag.line, value: call}
}

func (p *parser) parameters(m *macroDefinition) {
	p.expect("(")
	hasDefaults := false
	p.separated(")", func() {
		parameter := keyword{name: p.name()}
		if p.accept("=") {
			parameter.value, hasDefaults = p.expression(), true
		} else if hasDefaults {
			failf("non-default argument follows default argument")
		}
		m.parameters = append(m.parameters, parameter)
	})
}

func (p *parser) macroBody(m *macroDefinition, tag token, closing string) {
	outer := p.mentions
	p.mentions = 0
	m.body, m.escaped = p.detachedBody(tag, closing), p.escaping
	m.mentions = p.mentions
	p.mentions |= outer
	for _, parameter := range m.parameters {
		m.mentions &^= specialName(parameter.name)
	}
}

func (p *parser) atContext() bool { return (p.at("with") || p.at("without")) && p.ahead(1, "context") }

func (p *parser) withContext(otherwise bool) bool {
	if !p.atContext() {
		return otherwise
	}
	with := p.name() == "with"
	p.next()
	return with
}

func (p *parser) importTag(tag token) statement { return p.importAs(tag) }

func (p *parser) importAs(tag token) *importStatement {
	s := &importStatement{line: tag.line, file: p.expression()}
	p.expect("as")
	s.as = p.name()
	s.withContext = p.withContext(false)
	return s
}

func (p *parser) fromTag(tag token) statement {
	s := &importStatement{line: tag.line, file: p.expression()}
	p.expect("import")
	for more := true; more && !p.atContext(); more = p.accept(",") {
		name := p.name()
		if strings.HasPrefix(name, "_") {
			failf("names starting with an underline can not be imported")
		}
		alias := name
		if p.accept("as") {
			alias = p.name()
		}
		s.names = append(s.names, importedName{name, alias})
	}
	s.withContext = p.withContext(false)
	return s
}

func (p *parser) includeTag(tag token) statement {
	s := &includeStatement{line: tag.line, file: p.expression()}
	if s.ignoreMissing = p.accept("ignore"); s.ignoreMissing {
		p.expect("missing")
	}
	s.withContext = p.withContext(true)
	return s
}

func (p *parser) extendsTag(tag token) statement { return &extendsStatement{tag.line, p.expression()} }

func (p *parser) blockTag(tag token) statement {
	t := p.template
	s := &blockStatement{position: position{t, tag.line}, name: p.name()}
	s.scoped, s.required = p.accept("scoped"), p.accept("required")
	if t.blocks[s.name] != nil {
		failf("block '%s' defined twice", s.name)
	}
	if t.blocks == nil {
		t.blocks = map[string]*blockStatement{}
	}
	t.blocks[s.name] = s
	s.body = p.detachedBody(tag, "endblock")
	p.accept(s.name)
	return s
}

// Tag is a tag that is added through Environment.Tags.
type Tag struct{ parse tagParser }

// Converter makes a value of rendered text. The Call has no arguments.
type Converter func(call Call, rendered Output) (value.Value, error)

// ImportTag is {% TAG 'file' as name %}: it renders the file as import does,
// and assigns what convert makes of the output.
func ImportTag(convert Converter) Tag {
	return Tag{func(p *parser, tag token) statement {
		s := p.importAs(tag)
		s.convert = convert
		return s
	}}
}

// CaptureTag is {% TAG as name %}...{% closing %}: it assigns what convert
// makes of the body's output.
func CaptureTag(closing string, convert Converter) Tag {
	return Tag{func(p *parser, tag token) statement {
		p.expect("as")
		s := &setStatement{line: tag.line, target: p.target()}
		s.value = &convertExpression{body: p.detachedBody(tag, closing), convert: convert}
		return s
	}}
}

// LabelTag is {% TAG as 'label' %}...{% closing %}, which only runs its body.
func LabelTag(closing string) Tag {
	return Tag{func(p *parser, tag token) statement {
		p.expect("as")
		p.expression()
		body, _ := p.body(tag, closing)
		return &ifStatement{otherwise: body}
	}}
}
