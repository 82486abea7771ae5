package jinja

import (
	"fmt"

	"github.com/sshplan/sshplan/internal/value"
)

type forStatement struct {
	line            int
	target          target
	source, filter  expression
	recursive       bool
	body, otherwise []statement
}

func (f *forStatement) exec(r *renderer, s *scope) flow {
	r.line = f.line
	return f.run(r, s, r.eval(f.source, s), 0)
}

func (f *forStatement) run(r *renderer, outer *scope, source value.Value, depth int) flow {
	r.spend(2 * stepsPerCall)
	l := &loop{statement: f, template: r.template, r: r, outer: outer, source: r.sequence(source), index: -1, depth: depth}
	if _, isText := source.(string); isText {
		r.derived(l.source, source)
	}
	inner := outer.child()
	for l.advance() {
		inner.variables = append(inner.variables[:0], variable{"loop", l})
		r.line = f.line
		f.target.assign(r, inner, l.current)
		if r.exec(f.body, inner) == flowBreak {
			break
		}
	}
	if l.index < 0 {
		return r.exec(f.otherwise, inner)
	}
	return flowOn
}

// loop is the variable of that name. It reads its source only as far as it
// must, because a body may add to the source, or change what the filter lets through.
type loop struct {
	statement   *forStatement
	template    *Template
	r           *renderer
	outer       *scope
	filterScope *scope

	source            *value.List
	read              int           // items taken from source
	ahead             []value.Value // items that passed the filter and are yet to come
	previous, current value.Value
	index, depth      int
	lastSeen          *value.List // by changed()
}

// peek returns the item that comes n places after the next one.
func (l *loop) peek(n int) (value.Value, bool) {
	if l.statement.filter == nil {
		if i := l.index + 1 + n; i < l.source.Len() {
			return l.source.Items[i], true
		}
		return nil, false
	}
	for len(l.ahead) <= n && l.read < l.source.Len() {
		item := l.source.Items[l.read]
		l.read++
		if l.passes(item) {
			l.ahead = append(l.ahead, item)
		}
	}
	if n < len(l.ahead) {
		return l.ahead[n], true
	}
	return nil, false
}

func (l *loop) passes(item value.Value) bool {
	if l.filterScope == nil {
		l.filterScope = l.outer.child()
	}
	l.r.line = l.statement.line
	l.statement.target.assign(l.r, l.filterScope, item)
	return truth(l.r.eval(l.statement.filter, l.filterScope))
}

func (l *loop) advance() bool {
	l.r.spend(1)
	item, ok := l.peek(0)
	if !ok {
		return false
	}
	if len(l.ahead) > 0 {
		l.ahead = l.ahead[1:]
	}
	l.index++
	l.previous, l.current = l.current, item
	return true
}

func (l *loop) length() int {
	if l.statement.filter == nil {
		return l.source.Len()
	}
	l.peek(l.source.Len())
	return l.index + 1 + len(l.ahead)
}

func (l *loop) Attr(name string) (value.Value, bool, error) {
	v := l.attribute(name)
	return v, v != nil || (name == "previtem" && l.index > 0) || (name == "nextitem" && !l.isLast()), nil
}

func (l *loop) attribute(name string) value.Value {
	switch name {
	case "index":
		return l.index + 1
	case "index0":
		return l.index
	case "revindex":
		return l.length() - l.index
	case "revindex0":
		return l.length() - l.index - 1
	case "first":
		return l.index == 0
	case "last":
		return l.isLast()
	case "length":
		return l.length()
	case "depth":
		return l.depth + 1
	case "depth0":
		return l.depth
	case "previtem":
		return l.previous
	case "nextitem":
		item, _ := l.peek(0)
		return item
	case "cycle":
		return Func(l.cycle)
	case "changed":
		return Func(l.changed)
	}
	return nil
}

func (l *loop) isLast() bool {
	_, more := l.peek(0)
	return !more
}

func (l *loop) cycle(call Call) (value.Value, error) {
	if len(call.Args) == 0 {
		failf("no items for cycling given")
	}
	return call.Args[l.index%len(call.Args)], nil
}

func (l *loop) changed(call Call) (value.Value, error) {
	before := l.lastSeen
	l.lastSeen = value.NewList(call.Args...)
	return before == nil || !l.r.equal(before, l.lastSeen), nil
}

// Call runs a recursive loop again, on other items.
func (l *loop) Call(call Call) (value.Value, error) {
	if !l.statement.recursive || len(call.Args) != 1 {
		failf("loop(items) takes one argument, and needs a loop that is marked 'recursive'")
	}
	from := l.r.enter(l.template)
	text := l.r.capture(func() { l.statement.run(l.r, l.outer, call.Args[0], l.depth+1) })
	l.r.leave(from)
	return text, nil
}

func (l *loop) TypeName() string { return "LoopContext" }

func (l *loop) String() string { return fmt.Sprintf("<LoopContext %d/%d>", l.index+1, l.length()) }
