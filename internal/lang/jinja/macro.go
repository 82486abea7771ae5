package jinja

import (
	"slices"

	"github.com/sshplan/sshplan/internal/value"
)

// specialNames is a set of the names that a macro is given only if its body mentions them.
type specialNames uint8

const (
	nameVarargs specialNames = 1 << iota
	nameKwargs
	nameCaller
)

func specialName(name string) specialNames {
	switch name {
	case "varargs":
		return nameVarargs
	case "kwargs":
		return nameKwargs
	case "caller":
		return nameCaller
	}
	return 0
}

// macroDefinition is the expression whose value is a macro.
type macroDefinition struct {
	name       string
	template   *Template
	parameters []keyword // with their defaults, or nil
	body       []statement
	mentions   specialNames
	escaped    bool
}

func (d *macroDefinition) eval(r *renderer, s *scope) value.Value { return &macro{d, r, s} }

type macro struct {
	definition *macroDefinition
	r          *renderer
	definedIn  *scope
}

func (m *macro) Call(call Call) (value.Value, error) {
	d, r, s := m.definition, m.r, m.definedIn.child()
	r.spend(stepsPerCall + len(d.parameters))
	m.bindExtras(call, s)
	from := r.enter(d.template)
	m.bindParameters(call, s)
	text := r.capture(func() { r.exec(d.body, s) })
	r.leave(from)
	return markupIf(d.escaped, text), nil
}

func (m *macro) bindParameters(call Call, s *scope) {
	for i, parameter := range m.definition.parameters {
		v, given := call.Kwargs.Get(parameter.name)
		switch {
		case i < len(call.Args):
			v = call.Args[i]
		case given:
		case parameter.value != nil:
			v = m.r.eval(parameter.value, s)
		default:
			v = &undefined{message: "parameter '" + parameter.name + "' was not provided"}
		}
		s.set(parameter.name, v)
	}
}

// bindExtras deals with the arguments that no parameter takes.
func (m *macro) bindExtras(call Call, s *scope) {
	d := m.definition
	positional := min(len(call.Args), len(d.parameters))
	if d.mentions&nameVarargs != 0 {
		s.set("varargs", value.NewTuple(call.Args[positional:]...))
	} else if len(call.Args) > positional {
		failf("macro '%s' takes not more than %d argument(s)", d.name, positional)
	}
	if d.mentions&nameCaller != 0 {
		s.set("caller", &undefined{message: "No caller defined"})
	}
	var extra *value.Map
	if d.mentions&nameKwargs != 0 {
		extra = value.NewMap()
		s.set("kwargs", extra)
	}
	for name, v := range call.Kwargs.All() {
		switch {
		case slices.ContainsFunc(d.parameters[positional:], func(k keyword) bool { return k.name == name }):
		case name == "caller" && d.mentions&nameCaller != 0:
			s.set("caller", v)
		case extra != nil:
			extra.Set(name, v)
		default:
			failf("macro '%s' takes no keyword argument %s", d.name, value.Repr(name))
		}
	}
}

func (m *macro) Attr(name string) (value.Value, bool, error) {
	d := m.definition
	switch name {
	case "name":
		return d.name, true, nil
	case "arguments":
		names := value.NewTuple()
		for _, parameter := range d.parameters {
			names.Append(parameter.name)
		}
		return names, true, nil
	case "catch_varargs":
		return d.mentions&nameVarargs != 0, true, nil
	case "catch_kwargs":
		return d.mentions&nameKwargs != 0, true, nil
	case "caller":
		return d.mentions&nameCaller != 0, true, nil
	}
	return nil, false, nil
}

func (m *macro) TypeName() string { return "Macro" }

func (m *macro) String() string { return "<Macro '" + m.definition.name + "'>" }
