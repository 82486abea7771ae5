package jinja

import "github.com/sshplan/sshplan/internal/value"

type statement interface {
	exec(r *renderer, s *scope) flow
}

// flow says what runs next. It is also the statement that asks for that.
type flow uint8

const (
	flowOn flow = iota
	flowBreak
	flowContinue
)

func (f flow) exec(*renderer, *scope) flow { return f }

type textStatement struct {
	line int
	text string
}

func (t *textStatement) exec(r *renderer, s *scope) flow {
	if !r.isMuted(s.page) {
		r.line = t.line
		r.write(t.text, true)
	}
	return flowOn
}

func isText(s statement) bool {
	_, ok := s.(*textStatement)
	return ok
}

type printStatement struct {
	line   int
	value  expression
	escape bool
}

func (p *printStatement) exec(r *renderer, s *scope) flow {
	if r.isMuted(s.page) {
		return flowOn
	}
	r.line = p.line
	v := r.eval(p.value, s)
	if p.escape {
		v = r.derived(r.escape(v), v)
	}
	text := r.str(v)
	if isContainer(v) {
		r.derived(text, v)
	}
	r.line = p.line
	r.write(text, false)
	return flowOn
}

type doStatement struct {
	line  int
	value expression
}

func (d *doStatement) exec(r *renderer, s *scope) flow {
	r.line = d.line
	r.eval(d.value, s)
	return flowOn
}

type ifStatement struct {
	branches  []branch
	otherwise []statement
}

type branch struct {
	line int
	test expression
	body []statement
}

func (i *ifStatement) exec(r *renderer, s *scope) flow {
	r.evalDepth++
	next := r.exec(i.choose(r, s), s)
	r.evalDepth--
	return next
}

func (i *ifStatement) choose(r *renderer, s *scope) []statement {
	for _, b := range i.branches {
		r.line = b.line
		if truth(r.eval(b.test, s)) {
			return b.body
		}
	}
	return i.otherwise
}

type setStatement struct {
	line   int
	target target
	value  expression
}

func (a *setStatement) exec(r *renderer, s *scope) flow {
	r.line = a.line
	v := r.eval(a.value, s)
	r.line = a.line
	a.target.assign(r, s, v)
	return flowOn
}

// target is a name, an attribute of a namespace, or several targets to unpack into.
type target struct {
	name, attribute string
	parts           []target
}

func (t *target) assign(r *renderer, s *scope, v value.Value) {
	switch {
	case r.hostless != nil && r.assignUnknown(t, s, v):
	case t.parts != nil:
		items := r.items(v)
		if len(items) > len(t.parts) {
			failf("too many values to unpack (expected %d)", len(t.parts))
		}
		if len(items) < len(t.parts) {
			failf("not enough values to unpack (expected %d, got %d)", len(t.parts), len(items))
		}
		for i := range t.parts {
			t.parts[i].assign(r, s, items[i])
		}
	case t.attribute != "":
		owner, ok := r.lookup(&nameExpression{name: t.name, key: t.name}, s).(*namespace)
		if !ok {
			failf("cannot assign attribute on non-namespace object; for a dict, write {%% do %s.update({'%s': ...}) %%}", t.name, t.attribute)
		}
		owner.attributes.Set(t.attribute, v)
	default:
		r.spend(len(s.variables) / 8)
		s.set(t.name, v)
	}
}

type withStatement struct {
	bindings []setStatement
	body     []statement
}

func (w *withStatement) exec(r *renderer, s *scope) flow {
	r.spend(stepsPerCall)
	inner := s.child()
	for _, binding := range w.bindings {
		r.line = binding.line
		binding.target.assign(r, inner, r.eval(binding.value, s))
	}
	return r.exec(w.body, inner)
}
