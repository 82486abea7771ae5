package jinja

import (
	"errors"
	"slices"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/value"
)

// maxDoubts bounds those that are kept, as a loop may come to the same one again and again.
const maxDoubts = 100

// hostless is the state of a render that has Unknowns.
type hostless struct {
	*Unknowns
	// operands are those of the expression at hand. They are nil between expressions.
	operands *operands
	// guessing counts the bodies under way that a host might not come to.
	guessing int
	// blurred is set once such a body may have changed a list or a dict, or used up the steps.
	blurred bool
}

// operands is what an expression has got from its parts.
type operands struct {
	values []value.Value
	failed bool
}

func undefinedIn(err error) *undefined {
	u, _ := errors.AsType[*undefined](err)
	return u
}

// try runs f, and returns its fault. The renderer is then as it was before, but for the place.
func (r *renderer) try(f func()) (cause error) {
	out, length, marks, capturing := r.out, len(r.out.text), len(r.out.marks), r.out.capturing
	callDepth, evalDepth, operands, guessing := r.callDepth, r.evalDepth, r.hostless.operands, r.hostless.guessing
	defer func() {
		r.hostless.operands, r.hostless.guessing = operands, guessing
		if cause = recovered(recover()); cause != nil {
			out.text, out.marks, out.capturing = out.text[:length], out.marks[:marks], capturing
			r.out, r.callDepth, r.evalDepth = out, callDepth, evalDepth
		}
	}()
	f()
	return nil
}

// mustEnd reports whether the render is past its limit, or is not wanted any more.
func (r *renderer) mustEnd() bool { return r.steps > maxSteps || r.ctx.Err() != nil }

func (r *renderer) here() value.Origin { return value.Origin{File: r.template.name, Line: r.line} }

func (h *hostless) note(operand value.Value) value.Value {
	if h.operands != nil {
		h.operands.values = append(h.operands.values, operand)
	}
	return operand
}

// evalHostless gives an unknown value for an expression that needs the host, or that has an unknown operand.
func (r *renderer) evalHostless(e expression, s *scope) (v value.Value) {
	h, template := r.hostless, r.template
	var got operands
	cause := r.try(func() {
		h.operands = &got
		v = e.eval(r, s)
	})
	_, isCall := e.(*callExpression)
	switch {
	case cause == nil && (callsMacro(e, got.values) || !makesUnknown(e, v, got.values)):
		return h.note(v)
	case cause == nil:
	case errors.Is(cause, diag.ErrNeedsHost):
		h.NeededAt(r.here())
	case got.failed || r.mustEnd() || callsMacro(e, got.values) || !isForUnknown(cause, got.values):
		if h.operands != nil {
			h.operands.failed = true
		}
		check(cause)
	case isCall && slices.ContainsFunc(got.values, isMap):
		h.Opaque = true // as in "settings.update(unknown)", the dict may have been meant to get more keys
	}
	r.template = template
	return h.note(h.New())
}

// isForUnknown reports whether an expression may have failed only as an operand is not known.
func isForUnknown(cause error, operands []value.Value) bool {
	if undefinedIn(cause) != nil && slices.ContainsFunc(operands, isUndefined) {
		return false
	}
	return slices.ContainsFunc(operands, HoldsUnknown)
}

// callsMacro reports whether an expression runs a body, whose own expressions have dealt with what is unknown.
func callsMacro(e expression, operands []value.Value) bool {
	if _, isCall := e.(*callExpression); !isCall || len(operands) == 0 {
		return false
	}
	switch operands[0].(type) {
	case *macro, *module:
		return true
	}
	return false
}

func isMap(v value.Value) bool {
	_, is := v.(*value.Map)
	return is
}

// makesUnknown reports whether what an expression has made of its operands cannot be trusted.
func makesUnknown(e expression, result value.Value, operands []value.Value) bool {
	switch e.(type) {
	case *listExpression, mapExpression, concatExpression:
		return false // they keep their parts as they are
	}
	if slices.ContainsFunc(operands, IsUnknown) {
		return !IsUnknown(result)
	}
	if _, compares := e.(*comparisonExpression); compares {
		return slices.ContainsFunc(operands, func(v value.Value) bool { return !isMap(v) && HoldsUnknown(v) })
	}
	return (result == nil || isUndefined(result)) && slices.ContainsFunc(operands, hasUnknownKey)
}

func hasUnknownKey(v value.Value) bool {
	if lazy, isLazy := v.(*lazyVariable); isLazy {
		v = lazy.value
	}
	const mostSearched = 1000 // keeps a loop that misses keys of a large dict linear
	m, _ := v.(*value.Map)
	for i := range min(m.Len(), mostSearched) {
		if key, _ := m.At(i); IsUnknown(key) {
			return true
		}
	}
	return false
}

// errUnknownTest ends an expression whose course depends on an unknown value.
var errUnknownTest = errors.New("the condition is not known")

// decides is truth, for a condition that picks what is evaluated next.
func (r *renderer) decides(test value.Value) bool {
	if r.hostless != nil && IsUnknown(test) {
		check(errUnknownTest)
	}
	return truth(test)
}

// execHostless runs a statement whose course may depend on unknown values.
func (r *renderer) execHostless(each statement, s *scope) flow {
	h := r.hostless
	outer := h.operands
	defer func() { h.operands = outer }()
	h.operands = nil
	switch each := each.(type) {
	case *ifStatement:
		return r.ifHostless(each, s)
	case *forStatement:
		return r.forHostless(each, s)
	case *doStatement:
		h.blurred = h.blurred || h.guessing > 0
	case *setStatement:
		_, isCall := each.value.(*callExpression)
		h.blurred = h.blurred || (h.guessing > 0 && isCall && each.target.name == "_") // the old way to write "do"
	case *includeStatement:
		if r.line = each.line; IsUnknown(r.eval(each.file, s)) {
			h.Opaque = true
			return flowOn
		}
	case *importStatement:
		if r.line = each.line; IsUnknown(r.eval(each.file, s)) {
			s.set(each.as, h.New())
			for _, imported := range each.names {
				s.set(imported.alias, h.New())
			}
			return flowOn
		}
	case *printStatement:
		start := len(r.out.text)
		each.exec(r, s)
		if IsUnknown(string(r.out.text[start:])) {
			h.printed = append(h.printed, r.here())
		}
		return flowOn
	}
	return each.exec(r, s)
}

// ifHostless runs every branch that a host might take, and keeps the output of one.
func (r *renderer) ifHostless(i *ifStatement, s *scope) flow {
	var possible [][]statement
	last := i.otherwise
	for _, b := range i.branches {
		r.line = b.line
		var test value.Value
		if len(possible) == 0 {
			test = r.eval(b.test, s)
		} else if !r.perhaps(func() { test = r.eval(b.test, s); truth(test) }) {
			continue
		}
		if IsUnknown(test) {
			possible = append(possible, b.body)
		} else if truth(test) {
			last = b.body
			break
		}
	}
	if len(possible) == 0 {
		r.evalDepth++
		next := r.exec(last, s)
		r.evalDepth--
		return next
	}
	if possible = append(possible, last); r.hostless.Otherwise {
		slices.Reverse(possible)
	}
	var names []string
	isWritten := false
	for _, body := range possible {
		inner := s.child()
		if isWritten {
			r.perhaps(func() { r.hostless.skipped.WriteString(r.capture(func() { r.exec(body, inner) }) + "\n") })
		} else {
			isWritten = r.perhaps(func() { r.exec(body, inner) })
		}
		for _, set := range inner.variables {
			names = append(names, set.name)
		}
	}
	for _, name := range names {
		s.set(name, r.hostless.New())
	}
	return flowOn
}

// forHostless goes once through the body of a loop over something unknown.
func (r *renderer) forHostless(f *forStatement, s *scope) flow {
	r.line = f.line
	source := r.eval(f.source, s)
	if !IsUnknown(source) {
		return f.run(r, s, source, 0)
	}
	inner := s.child()
	inner.set("loop", r.hostless.New())
	f.target.assign(r, inner, r.hostless.New())
	r.perhaps(func() { r.exec(f.body, inner) })
	return flowOn
}

// perhaps runs what a host might not come to, and reports whether that had no fault.
func (r *renderer) perhaps(f func()) bool {
	from := r.position
	cause := r.try(func() {
		r.hostless.guessing++
		r.evalDepth++
		f()
		r.evalDepth--
	})
	if cause != nil && r.mustEnd() {
		r.hostless.blurred = true // a host would not go through every branch
		check(cause)
	} else if cause != nil && len(r.hostless.Doubts) < maxDoubts {
		r.hostless.Doubts = append(r.hostless.Doubts, r.describe(cause))
	}
	r.position = from
	return cause == nil
}

// assignUnknown reports whether it has dealt with an assignment, as the value, or whether it is made, is not known.
func (r *renderer) assignUnknown(t *target, s *scope, v value.Value) bool {
	switch h := r.hostless; {
	case t.parts != nil && IsUnknown(v):
		for i := range t.parts {
			t.parts[i].assign(r, s, h.New())
		}
	case t.attribute != "" && IsUnknown(r.lookup(&nameExpression{name: t.name, key: t.name}, s)):
	case t.attribute != "" && h.guessing > 0 && !IsUnknown(v):
		t.assign(r, s, h.New())
	default:
		return false
	}
	return true
}

// finishHostless makes the last guess about a file's output.
func (r *renderer) finishHostless(out Output) Output {
	if r.hostless.Otherwise && unknownLine.MatchString(out.Text) {
		out.Text, r.hostless.Opaque = unknownLine.ReplaceAllString(out.Text, ""), true
	}
	return out
}

// Doubtful reports whether a template has failed in a way that its guesses may be to blame for.
func Doubtful(err error) bool {
	fault, found := errors.AsType[*Error](err)
	return found && fault.afterGuess && undefinedIn(err) == nil && DependsOnData(err)
}
