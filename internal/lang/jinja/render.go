package jinja

import (
	"context"

	"github.com/sshplan/sshplan/internal/value"
)

type position struct {
	template *Template
	line     int
}

// renderer holds all the state of one render.
type renderer struct {
	ctx   context.Context
	env   *Environment
	input Input
	position
	out *buffer

	steps, nextAsk       int
	callDepth, evalDepth int
	deferred             map[string]*lazyVariable
	modules              map[string]*module // imported without context, by the name of the template
	hostless             *hostless          // nil unless the context has Unknowns
}

// scope holds the variables that a file, a macro call or a loop has set.
type scope struct {
	parent    *scope
	page      *page
	variables []variable
	inline    [4]variable // saves an allocation in most scopes
}

type variable struct {
	name  string
	value value.Value
}

func (s *scope) child() *scope { return newScope(s, s.page) }

func newScope(parent *scope, p *page) *scope {
	s := &scope{parent: parent, page: p}
	s.variables = s.inline[:0]
	return s
}

func (s *scope) own(name string) *variable {
	for i := range s.variables {
		if s.variables[i].name == name {
			return &s.variables[i]
		}
	}
	return nil
}

func (s *scope) set(name string, v value.Value) {
	if known := s.own(name); known != nil {
		known.value = v
	} else {
		s.variables = append(s.variables, variable{name, v})
	}
}

// lookup returns a variable, which may be a *lazyVariable.
func (r *renderer) lookup(e *nameExpression, innermost *scope) value.Value {
	for s := innermost; s != nil; s = s.parent {
		r.steps += len(s.variables) / 8
		if found := s.own(e.name); found != nil {
			return found.value
		}
	}
	if v, ok := r.input.Vars.Get(e.key); ok {
		if r.input.OnVariable != nil {
			r.input.OnVariable(e.name)
		}
		switch d := v.(type) {
		case Deferred:
			return r.lazy(e.name, d)
		case *Deferred:
			return r.lazy(e.name, *d)
		}
		return v
	}
	if v, ok := r.env.Globals[e.name]; ok {
		return v
	}
	if e.name == "self" {
		return &pageBlocks{innermost.page}
	}
	return e.missing
}

// lazyVariable is a Deferred within one render. It never leaves the expression that names it.
type lazyVariable struct {
	Deferred
	loaded bool
	value  value.Value
}

func (r *renderer) lazy(name string, d Deferred) *lazyVariable {
	if r.deferred == nil {
		r.deferred = map[string]*lazyVariable{}
	}
	if r.deferred[name] == nil {
		r.deferred[name] = &lazyVariable{Deferred: d}
	}
	return r.deferred[name]
}

func force(v value.Value) value.Value {
	l, ok := v.(*lazyVariable)
	if !ok {
		return v
	}
	if !l.loaded {
		l.value, l.loaded = must(l.Load()), true
	}
	return l.value
}

// peek returns a key of a variable that is not loaded yet, if that is known without loading.
func peek(owner, key value.Value) (value.Value, bool) {
	l, isLazy := owner.(*lazyVariable)
	name, isString := key.(string)
	if !isLazy || !isString || l.loaded || l.Peek == nil {
		return nil, false
	}
	return l.Peek(name)
}

func (r *renderer) eval(e expression, s *scope) value.Value {
	r.spend(1)
	if r.evalDepth++; r.evalDepth > maxEvalDepth {
		failf("expressions nest more than %d deep", maxEvalDepth)
	}
	var v value.Value
	if r.hostless == nil {
		v = e.eval(r, s)
	} else {
		v = r.evalHostless(e, s)
	}
	r.evalDepth--
	return v
}

// evalOwner is eval, but does not load a deferred variable.
func (r *renderer) evalOwner(e expression, s *scope) value.Value {
	if name, ok := e.(*nameExpression); ok {
		r.spend(1)
		if r.hostless != nil {
			return r.hostless.note(r.lookup(name, s))
		}
		return r.lookup(name, s)
	}
	return r.eval(e, s)
}

func (r *renderer) exec(body []statement, s *scope) flow {
	r.spend(1 + len(body))
	for _, each := range body {
		var next flow
		if r.hostless == nil {
			next = each.exec(r, s)
		} else {
			next = r.execHostless(each, s)
		}
		if next != flowOn {
			return next
		}
	}
	return flowOn
}

// enter moves into a macro, block or file, and returns the place for leave to go back to.
func (r *renderer) enter(t *Template) position {
	if r.callDepth++; r.callDepth > maxCallDepth {
		failf("macros, includes and imports nest more than %d deep; look for one that calls itself without end", maxCallDepth)
	}
	r.spend(stepsPerCall)
	from := r.position
	r.template = t
	return from
}

func (r *renderer) leave(to position) {
	r.callDepth--
	r.position = to
}

func (r *renderer) call(args []value.Value, kwargs *value.Map) Call {
	return Call{Context: r.ctx, Args: args, Kwargs: kwargs, r: r}
}
