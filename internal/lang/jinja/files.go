package jinja

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// page is one run of a file, together with the files that it extends.
type page struct {
	top    *scope
	blocks map[string][]*blockStatement // each name's definitions, the child's first
	parent *Template                    // runs once the file that extends it has ended

	// Where the file's own output goes, as opposed to that of its macros and set tags.
	out       *buffer
	capturing int
}

// isMuted reports whether output is dropped, as it is outside the blocks of a file that extends another.
func (r *renderer) isMuted(p *page) bool {
	return p.parent != nil && r.out == p.out && r.out.capturing == p.capturing
}

// run renders a file that sees the variables of outer, and returns its own.
func (r *renderer) run(t *Template, outer *scope) *scope {
	p := &page{out: r.out, capturing: r.out.capturing}
	p.top = newScope(outer, p)
	from, depth := r.position, r.callDepth
	for ; t != nil; t = p.parent {
		r.enter(t)
		p.parent = nil
		p.addBlocks(t)
		r.exec(t.body, p.top)
	}
	r.position, r.callDepth = from, depth
	return p.top
}

func (p *page) addBlocks(t *Template) {
	if p.blocks == nil && t.blocks != nil {
		p.blocks = map[string][]*blockStatement{}
	}
	for name, block := range t.blocks {
		p.blocks[name] = append(p.blocks[name], block)
	}
}

// load returns the first of the files that exists, and the name that found it.
// If none does, the template is nil if that is allowed.
func (r *renderer) load(names value.Value, mayBeMissing bool) (*Template, string) {
	candidates := []value.Value{names}
	if list, ok := concrete(names).(*value.List); ok {
		candidates = list.Items
	}
	missing := errors.New("no template to load: the list is empty")
	for _, candidate := range candidates {
		name := asString(candidate, "the name of a template")
		t, err := r.loadOne(name)
		if err == nil {
			return t, name
		}
		if inFile, ok := errors.AsType[*Error](err); ok {
			check(located{inFile})
		}
		missing = fmt.Errorf("cannot load '%s': %w", name, err)
		if !errors.Is(err, fs.ErrNotExist) {
			check(missing)
		}
	}
	if !mayBeMissing {
		check(missing)
	}
	return nil, ""
}

func (r *renderer) loadOne(name string) (*Template, error) {
	r.spend(stepsPerFile)
	if r.input.Load == nil {
		return nil, fs.ErrNotExist
	}
	return r.input.Load(name, r.template.name)
}

// isolated returns the scope of a file that is loaded without context.
func (r *renderer) isolated(name string) *scope {
	s := newScope(nil, nil)
	if r.env.FileVars != nil {
		for key, v := range r.env.FileVars(name).All() {
			s.set(value.Str(key), v)
		}
	}
	return s
}

type includeStatement struct {
	line                       int
	file                       expression
	ignoreMissing, withContext bool
}

func (i *includeStatement) exec(r *renderer, s *scope) flow {
	r.line = i.line
	t, name := r.load(r.eval(i.file, s), i.ignoreMissing)
	if t == nil {
		return flowOn
	}
	if !i.withContext {
		s = r.isolated(name)
	}
	r.run(t, s)
	return flowOn
}

type importStatement struct {
	line        int
	file        expression
	withContext bool
	as          string         // import ... as name
	convert     Converter      // of an ImportTag
	names       []importedName // from ... import names
}

type importedName struct{ name, alias string }

func (i *importStatement) exec(r *renderer, s *scope) flow {
	r.line = i.line
	m := i.load(r, s)
	if i.convert != nil {
		s.set(i.as, must(i.convert(r.call(nil, nil), m.output)))
	} else if i.as != "" {
		s.set(i.as, m)
	}
	for _, each := range i.names {
		s.set(each.alias, r.attribute(m, each.name, each.name))
	}
	return flowOn
}

// load runs the file. Without context it runs once a render, and importers share its values.
func (i *importStatement) load(r *renderer, s *scope) *module {
	t, name := r.load(r.eval(i.file, s), false)
	if i.withContext {
		return r.newModule(t, s)
	}
	if r.modules == nil {
		r.modules = map[string]*module{}
	}
	if r.modules[t.name] == nil {
		r.modules[t.name] = r.newModule(t, r.isolated(name))
	}
	return r.modules[t.name]
}

// module is an imported file.
type module struct {
	template *Template
	top      *scope
	output   Output
}

func (r *renderer) newModule(t *Template, outer *scope) *module {
	m := &module{template: t}
	m.output = r.divert(t, func() { m.top = r.run(t, outer) })
	return m
}

func (m *module) Attr(name string) (value.Value, bool, error) {
	if found := m.top.own(name); found != nil && !strings.HasPrefix(name, "_") {
		return found.value, true, nil
	}
	return nil, false, nil
}

func (m *module) Missing(name string) string {
	var exported []string
	for _, v := range m.top.variables {
		exported = append(exported, v.name)
	}
	return fmt.Sprintf("'%s' is undefined: the template '%s' does not export it%s", name, m.template.name, m.template.env.hint(name, exported))
}

func (m *module) TypeName() string { return "TemplateModule" }

func (m *module) String() string { return m.output.Text }

type extendsStatement struct {
	line int
	file expression
}

func (e *extendsStatement) exec(r *renderer, s *scope) flow {
	r.line = e.line
	if s.page.parent != nil {
		failf("extended multiple times")
	}
	s.page.parent, _ = r.load(r.eval(e.file, s), false)
	return flowOn
}

type blockStatement struct {
	position
	name             string
	scoped, required bool
	body             []statement
}

func (b *blockStatement) exec(r *renderer, s *scope) flow {
	if s.page.parent != nil {
		return flowOn
	}
	if !b.scoped {
		s = s.page.top
	}
	r.line = b.line
	r.runBlock(s.page.blocks[b.name], s)
	return flowOn
}

// runBlock renders the first definition of a block; super() renders the next.
func (r *renderer) runBlock(definitions []*blockStatement, outer *scope) {
	b, s := definitions[0], outer.child()
	if b.required {
		failf("Required block '%s' not found", b.name)
	}
	if len(definitions) > 1 {
		s.set("super", blockFunc(definitions[1:], outer))
	} else {
		s.set("super", &undefined{message: "there is no parent block called '" + b.name + "'"})
	}
	from := r.enter(b.template)
	r.exec(b.body, s)
	r.leave(from)
}

func blockFunc(definitions []*blockStatement, outer *scope) Func {
	return func(call Call) (value.Value, error) {
		return call.r.capture(func() { call.r.runBlock(definitions, outer) }), nil
	}
}

// pageBlocks is the variable self.
type pageBlocks struct{ page *page }

func (p *pageBlocks) Attr(name string) (value.Value, bool, error) {
	definitions, ok := p.page.blocks[name]
	return blockFunc(definitions, p.page.top), ok, nil
}

func (p *pageBlocks) TypeName() string { return "TemplateReference" }
