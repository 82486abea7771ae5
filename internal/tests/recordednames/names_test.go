package recordednames

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const modulesDir = "../../../modules"

// Where the source gives a name, and what it is the name of.
var (
	nameFields = map[string]string{
		"modules.Probe.Name": "probe", "modules.ProbeKind.Name": "kind", "modules.Action.Name": "action", "transaction.name": "action",
	}
	nameTypes = map[string]string{"verb": "action", "removal": "action"}
)

// module is the source of one package, without its tests.
type module struct {
	dir   string
	files []*ast.File
}

func parseModules(t *testing.T) ([]*module, *token.FileSet) {
	t.Helper()
	var all []*module
	byDir, positions := map[string]*module{}, token.NewFileSet()
	err := fs.WalkDir(os.DirFS(modulesDir), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		dir := filepath.Base(filepath.Dir(name))
		if byDir[dir] == nil {
			byDir[dir] = &module{dir: dir}
			all = append(all, byDir[dir])
		}
		file, err := parser.ParseFile(positions, filepath.Join(modulesDir, name), nil, parser.SkipObjectResolution)
		byDir[dir].files = append(byDir[dir].files, file)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all, positions
}

// inspect visits every node, with the declaration that holds it.
func (m *module) inspect(visit func(ast.Node, ast.Decl)) {
	for _, file := range m.files {
		for _, decl := range file.Decls {
			for node := range ast.Preorder(decl) {
				visit(node, decl)
			}
		}
	}
}

// literals visits every composite literal whose type is written, or is that of the slice around it.
func (m *module) literals(visit func(typeName string, literal *ast.CompositeLit, in ast.Decl)) {
	m.inspect(func(node ast.Node, in ast.Decl) {
		literal, isLiteral := node.(*ast.CompositeLit)
		if !isLiteral || literal.Type == nil {
			return
		}
		visit(types.ExprString(literal.Type), literal, in)
		if slice, isSlice := literal.Type.(*ast.ArrayType); isSlice {
			for _, element := range literal.Elts {
				if inner, ok := element.(*ast.CompositeLit); ok && inner.Type == nil {
					visit(types.ExprString(slice.Elt), inner, in)
				}
			}
		}
	})
}

func fieldsOf(literal *ast.CompositeLit) map[string]ast.Expr {
	fields := map[string]ast.Expr{}
	for _, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			fields[types.ExprString(pair.Key)] = pair.Value
		}
	}
	return fields
}

// values returns the texts that an expression can have, with "*" for a part that the source does not spell out.
func (m *module) values(expression ast.Expr, in ast.Decl) []string {
	switch e := expression.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(e.Value)
		return []string{text}
	case *ast.BinaryExpr:
		var joined []string
		for _, left := range m.values(e.X, in) {
			for _, right := range m.values(e.Y, in) {
				joined = append(joined, left+right)
			}
		}
		return joined
	case *ast.CallExpr:
		if types.ExprString(e.Fun) == "string" {
			return m.values(e.Args[0], in)
		}
	case *ast.Ident:
		if function, ok := in.(*ast.FuncDecl); ok {
			if passed := m.arguments(function, e.Name); passed != nil {
				return passed
			}
		}
	}
	return []string{"*"}
}

// arguments returns the values that the package passes for a function's parameter.
func (m *module) arguments(function *ast.FuncDecl, parameter string) (passed []string) {
	var parameters []string
	for _, field := range function.Type.Params.List {
		for _, name := range field.Names {
			parameters = append(parameters, name.Name)
		}
	}
	index := slices.Index(parameters, parameter)
	m.inspect(func(node ast.Node, in ast.Decl) {
		call, isCall := node.(*ast.CallExpr)
		if !isCall || index < 0 || index >= len(call.Args) || in == ast.Decl(function) {
			return
		}
		callee, isMethod := call.Fun, false
		if selector, ok := callee.(*ast.SelectorExpr); ok {
			callee, isMethod = selector.Sel, true
		}
		if types.ExprString(callee) == function.Name.Name && isMethod == (function.Recv != nil) {
			passed = append(passed, m.values(call.Args[index], in)...)
		}
	})
	return passed
}

// names returns lines such as "probe system: system.reboot_required".
func (m *module) names() (lines []string) {
	add := func(what string, expression ast.Expr, in ast.Decl) {
		for _, name := range m.values(expression, in) {
			if what != "" && name != "*" {
				lines = append(lines, what+" "+m.dir+": "+name)
			}
		}
	}
	m.literals(func(typeName string, literal *ast.CompositeLit, in ast.Decl) {
		for field, expression := range fieldsOf(literal) {
			if what := nameFields[typeName+"."+field]; what != "" {
				add(what, expression, in)
			}
		}
	})
	m.inspect(func(node ast.Node, in ast.Decl) {
		if spec, ok := node.(*ast.ValueSpec); ok && spec.Type != nil && len(spec.Values) == 1 {
			add(nameTypes[types.ExprString(spec.Type)], spec.Values[0], in)
		}
	})
	return lines
}

func TestEveryScriptProbeHasAName(t *testing.T) {
	all, positions := parseModules(t)
	seen := 0
	for _, m := range all {
		m.literals(func(typeName string, literal *ast.CompositeLit, _ ast.Decl) {
			if fields := fieldsOf(literal); typeName == "modules.Probe" && fields["Script"] != nil {
				if seen++; fields["Name"] == nil {
					t.Errorf("%s: the probe has no Name, so a job would not resume once its script is edited", positions.Position(literal.Pos()))
				}
			}
		})
	}
	if seen == 0 {
		t.Error("no probe was found")
	}
}

func TestNamesStay(t *testing.T) {
	const list = "testdata/names.txt"
	text, err := os.ReadFile(list)
	if err != nil {
		t.Fatal(err)
	}
	listed := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	var found []string
	all, _ := parseModules(t)
	for _, m := range all {
		found = append(found, m.names()...)
	}
	slices.Sort(found)
	for _, line := range listed {
		if !slices.Contains(found, line) {
			t.Errorf("%q is gone. A stored job finds its recorded answers and running actions by these names, "+
				"so a rename breaks its resume and can run an action twice. Keep the old name.", line)
		}
	}
	for _, line := range slices.Compact(found) {
		if !slices.Contains(listed, line) {
			t.Errorf("%q is new: add it to %s. Once released, it can never be renamed.", line, list)
		}
	}
}
