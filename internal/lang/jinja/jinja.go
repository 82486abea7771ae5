// Package jinja renders Jinja templates as Jinja2 does in Python, with strict
// undefined values, the do tag and loop controls.
//
// A template is parsed once and may then be rendered by many goroutines at
// once. Every render ends: its depth, work and size are limited (limits.go).
//
// Inside the package a fault travels as a panic of type failure, which Parse,
// Render and the functions made by Define turn back into an error.
package jinja

import (
	"context"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// Syntax says how a template's text is read. The names follow Jinja's options.
type Syntax struct {
	BlockStart, BlockEnd       string
	VariableStart, VariableEnd string
	CommentStart, CommentEnd   string
	NewlineSequence            string
	TrimBlocks, LStripBlocks   bool
	KeepTrailingNewline        bool
}

// Environment is what templates can use. Change it only before the first Parse.
type Environment struct {
	Syntax  Syntax
	Filters map[string]Func
	Tests   map[string]Func
	Globals map[string]value.Value
	Tags    map[string]Tag

	// RestoreNewline ends the output with a newline if the rendered file, but
	// not one that it includes, ends with one.
	RestoreNewline bool
	// Header, if set, may change the syntax for one file, and returns the
	// bytes of the source that say so, which are left out of the output.
	Header func(source string, syntax *Syntax) (start, end int, err error)
	// FileVars, if set, gives extra variables to a file that is imported or
	// included without context, by the name that it was asked for.
	FileVars func(name string) *value.Map
	// Hint, if set, gives the end of a message about an unknown name.
	Hint func(name string, known []string) string

	stringMethods, listMethods, tupleMethods, mapMethods, numberMethods map[string]Func
}

// NewEnvironment returns an environment with Jinja's own filters, tests and globals.
func NewEnvironment() *Environment {
	return &Environment{
		Syntax: Syntax{
			BlockStart: "{%", BlockEnd: "%}", VariableStart: "{{", VariableEnd: "}}",
			CommentStart: "{#", CommentEnd: "#}", NewlineSequence: "\n",
		},
		Filters:       builtinFilters(),
		Tests:         builtinTests(),
		Globals:       builtinGlobals(),
		Tags:          map[string]Tag{},
		stringMethods: stringMethods(),
		listMethods:   listMethods(),
		tupleMethods:  tupleMethods(),
		mapMethods:    mapMethods(),
		numberMethods: numberMethods(),
	}
}

// Template is a parsed file.
type Template struct {
	env          *Environment
	name, source string
	body         []statement
	blocks       map[string]*blockStatement
	endsInBreak  bool
	constant     *Output // the output, if the file has no tags
}

// Name returns the name that the template was parsed under.
func (t *Template) Name() string { return t.name }

// Parse reads a template. The name appears in errors, which are of type *Error.
func (e *Environment) Parse(name, source string) (_ *Template, err error) {
	if strings.Contains(source, "\r") {
		source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
	}
	t := &Template{env: e, name: name, source: source, endsInBreak: strings.HasSuffix(source, "\n")}
	p := parser{template: t, line: 1}
	defer func() {
		if cause := recovered(recover()); cause != nil {
			fault := t.errorAt(p.line, "Jinja syntax error: ", cause)
			fault.syntax, err = true, fault
		}
	}()
	p.parseTemplate()
	if len(t.body) == 0 || (len(t.body) == 1 && isText(t.body[0])) {
		output, err := t.Render(context.Background(), Input{})
		if err != nil {
			return nil, err
		}
		t.constant = &output
	}
	return t, nil
}

// Input is what one render works on.
type Input struct {
	// Vars are seen by the template and by every file that it imports. The
	// template may change the containers in them, but not the map itself.
	Vars *value.Map
	// Load finds a file for import, include and extends; from is the Name of
	// the template that asks. For a missing file its error must be fs.ErrNotExist.
	Load func(name, from string) (*Template, error)
	// Secrets may be nil.
	Secrets Secrets
	// OnVariable, if set, is told each time that one of Vars is read.
	OnVariable func(name string)
}

// Output is rendered text.
type Output struct {
	Text string
	// Source says which line of which file wrote a line of Text. Lines count from 1.
	Source func(outputLine int) (file string, line int)
}

// Render runs the template. Its errors are of type *Error.
func (t *Template) Render(ctx context.Context, in Input) (_ Output, err error) {
	if t.constant != nil {
		return *t.constant, nil
	}
	r := &renderer{ctx: ctx, env: t.env, input: in, position: position{t, 1}, out: newBuffer(t)}
	if u := UnknownsOf(ctx); u != nil {
		r.hostless = &hostless{Unknowns: u}
	}
	defer func() {
		if cause := recovered(recover()); cause != nil {
			err = r.describe(cause)
		}
	}()
	r.run(t, nil)
	if t.endsInBreak && t.env.RestoreNewline {
		r.out.text = append(r.out.text, '\n')
	}
	if r.hostless != nil {
		return r.finishHostless(r.out.finish(t)), nil
	}
	return r.out.finish(t), nil
}

// Object is a value with attributes of its own, for x.name, x['name'] and
// 'name' in x.
//
// It may also have a method Missing(name string) string, which words the error
// for using an attribute that is not there, and a method Call(Call)
// (value.Value, error), which makes it callable.
type Object interface {
	Attr(name string) (value.Value, bool, error)
}

// Deferred is a variable in Input.Vars that is loaded on first use. The forms
// v.k, v['k'] and v.get('k') ask Peek first, and load nothing if it knows the key.
type Deferred struct {
	Peek func(key string) (value.Value, bool)
	Load func() (value.Value, error)
}
