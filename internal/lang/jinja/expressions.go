package jinja

import (
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

type expression interface {
	eval(r *renderer, s *scope) value.Value
}

type literal struct{ value value.Value }

func (l *literal) eval(*renderer, *scope) value.Value { return l.value }

type nameExpression struct {
	name    string
	key     value.Value // the name again, so that no render allocates for it
	missing value.Value
}

func (e *nameExpression) eval(r *renderer, s *scope) value.Value { return force(r.lookup(e, s)) }

type listExpression struct {
	items []expression
	tuple bool
}

func (e *listExpression) eval(r *renderer, s *scope) value.Value {
	r.spend(stepsPerCall / 2)
	list := &value.List{Items: make([]value.Value, len(e.items)), Tuple: e.tuple}
	for i, item := range e.items {
		list.Items[i] = r.eval(item, s)
	}
	return list
}

// mapExpression holds keys and values by turns.
type mapExpression []expression

func (e mapExpression) eval(r *renderer, s *scope) value.Value {
	r.spend(stepsPerCall + 2*len(e))
	m := value.NewMap()
	for i := 0; i < len(e); i += 2 {
		m.Set(r.asKey(r.eval(e[i], s)), r.eval(e[i+1], s))
	}
	return m
}

type conditionalExpression struct{ then, test, otherwise expression }

func (e *conditionalExpression) eval(r *renderer, s *scope) value.Value {
	if r.decides(r.eval(e.test, s)) {
		return r.eval(e.then, s)
	}
	return r.eval(e.otherwise, s)
}

// logicalExpression is "or" if a true left side decides it, and else "and".
type logicalExpression struct {
	left, right expression
	decidedBy   bool
}

func (e *logicalExpression) eval(r *renderer, s *scope) value.Value {
	if left := r.eval(e.left, s); r.decides(left) == e.decidedBy {
		return left
	}
	return r.eval(e.right, s)
}

type notExpression struct{ operand expression }

func (e *notExpression) eval(r *renderer, s *scope) value.Value { return !truth(r.eval(e.operand, s)) }

type signExpression struct {
	negate  bool
	operand expression
}

func (e *signExpression) eval(r *renderer, s *scope) value.Value {
	v := asNumber(r.eval(e.operand, s), "the operand of a sign")
	if e.negate {
		return negate(v)
	}
	return v
}

type binaryExpression struct {
	line        int
	operator    string
	left, right expression
}

func (e *binaryExpression) eval(r *renderer, s *scope) value.Value {
	left, right := r.eval(e.left, s), r.eval(e.right, s)
	r.line = e.line
	result := r.operate(e.operator, left, right)
	// The other operators keep a text as it is.
	if r.followsSecrets() && (e.operator == "%" || number(result) != nil) {
		r.input.Secrets.Derive(result, left, right)
	}
	return result
}

type concatExpression []expression

func (e concatExpression) eval(r *renderer, s *scope) value.Value {
	var inline [8]string
	parts, size := inline[:0], 0
	for _, part := range e {
		text := r.str(r.eval(part, s))
		parts, size = append(parts, text), size+len(text)
		checkTextSize(size)
	}
	r.spend(stepsPerCall/2 + size/bytesPerStep)
	return strings.Join(parts, "")
}

type comparisonExpression struct {
	first expression
	links []comparisonLink
}

type comparisonLink struct {
	operator string
	operand  expression
}

func (e *comparisonExpression) eval(r *renderer, s *scope) value.Value {
	left := r.eval(e.first, s)
	for _, link := range e.links {
		right := r.eval(link.operand, s)
		if !r.holds(link.operator, left, right) {
			return false
		}
		left = right
	}
	return true
}

type attributeExpression struct {
	line  int
	owner expression
	name  string
	key   value.Value // the name again, so that no render allocates for it
}

func (e *attributeExpression) eval(r *renderer, s *scope) value.Value {
	return e.of(r, r.evalOwner(e.owner, s))
}

func (e *attributeExpression) of(r *renderer, owner value.Value) value.Value {
	r.line = e.line
	if v, ok := peek(owner, e.key); ok {
		return v
	}
	return r.attribute(force(owner), e.name, e.key)
}

type itemExpression struct {
	line       int
	owner, key expression
}

func (e *itemExpression) eval(r *renderer, s *scope) value.Value {
	owner, key := r.evalOwner(e.owner, s), r.eval(e.key, s)
	r.line = e.line
	if v, ok := peek(owner, key); ok {
		return v
	}
	return r.item(force(owner), key)
}

type sliceExpression struct {
	owner  expression
	bounds [3]expression
}

func (e *sliceExpression) eval(r *renderer, s *scope) value.Value {
	return r.slice(r.eval(e.owner, s), r.eval(e.bounds[0], s), r.eval(e.bounds[1], s), r.eval(e.bounds[2], s))
}

// captureExpression is the output of the body of a set or filter tag.
type captureExpression struct {
	body    []statement
	escaped bool
}

func (e *captureExpression) eval(r *renderer, s *scope) value.Value {
	r.spend(stepsPerCall)
	return markupIf(e.escaped, r.capture(func() { r.exec(e.body, s.child()) }))
}

// convertExpression is the value of the body of a CaptureTag.
type convertExpression struct {
	body    []statement
	convert Converter
}

func (e *convertExpression) eval(r *renderer, s *scope) value.Value {
	line := r.line
	output := r.divert(r.template, func() { r.exec(e.body, s.child()) })
	r.line = line
	return r.derived(must(e.convert(r.call(nil, nil), output)), output.Text)
}

type arguments struct {
	positional                     []expression
	keywords                       []keyword
	extraPositional, extraKeywords expression // *a and **k
}

type keyword struct {
	name  string
	value expression
}

// evaluate makes a Call, with the leading values before the written arguments.
func (a *arguments) evaluate(r *renderer, s *scope, leading ...value.Value) Call {
	r.spend(stepsPerCall + stepsPerCall*len(a.keywords))
	args := append(make([]value.Value, 0, len(leading)+len(a.positional)), leading...)
	for _, e := range a.positional {
		args = append(args, r.eval(e, s))
	}
	if a.extraPositional != nil {
		args = append(args, r.items(r.eval(a.extraPositional, s))...)
	}
	if a.keywords == nil && a.extraKeywords == nil {
		return r.call(args, nil)
	}
	kwargs := value.NewMap()
	for _, k := range a.keywords {
		addKeyword(kwargs, k.name, r.eval(k.value, s))
	}
	if a.extraKeywords != nil {
		for name, v := range asMap(r.eval(a.extraKeywords, s), "the argument after **").All() {
			r.spend(stepsPerCall)
			addKeyword(kwargs, asString(name, "a keyword"), v)
		}
	}
	return r.call(args, kwargs)
}

func addKeyword(kwargs *value.Map, name, v value.Value) {
	if kwargs.Has(name) {
		failf("got multiple values for keyword argument %s", value.Repr(name))
	}
	kwargs.Set(name, v)
}

type callExpression struct {
	line   int
	callee expression
	arguments
}

func (e *callExpression) eval(r *renderer, s *scope) value.Value {
	method, ok := e.callee.(*attributeExpression)
	if !ok {
		return e.invoke(r, s, r.eval(e.callee, s))
	}
	owner := r.evalOwner(method.owner, s)
	if _, isLazy := owner.(*lazyVariable); isLazy && method.name == "get" {
		return e.getFromLazy(r, s, owner)
	}
	owner = force(owner)
	if f := r.env.method(owner, method.name); f != nil {
		call := e.evaluate(r, s, owner)
		r.line = e.line
		return r.apply(f, method.name, call)
	}
	return e.invoke(r, s, method.of(r, owner))
}

func (e *callExpression) invoke(r *renderer, s *scope, callee value.Value) value.Value {
	call := e.evaluate(r, s)
	r.line = e.line
	return r.invoke(callee, call)
}

func (e *callExpression) getFromLazy(r *renderer, s *scope, owner value.Value) value.Value {
	call := e.evaluate(r, s)
	r.line = e.line
	if len(call.Args) > 0 {
		if v, ok := peek(owner, call.Args[0]); ok {
			return v
		}
	}
	return r.invoke(r.attribute(force(owner), "get", "get"), call)
}

// functionCall applies a filter or a test.
type functionCall struct {
	line       int
	kind, name string
	function   Func // nil if there is none of that name
	subject    expression
	arguments
}

func (e *functionCall) eval(r *renderer, s *scope) value.Value {
	call := e.evaluate(r, s, r.eval(e.subject, s))
	r.line = e.line
	if e.function == nil {
		r.env.function(e.kind, e.name)
	}
	return r.apply(e.function, e.name, call)
}
