package saltjinja

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/jmespath-community/go-jmespath/pkg/functions"
	"github.com/jmespath-community/go-jmespath/pkg/interpreter"
	"github.com/jmespath-community/go-jmespath/pkg/parsing"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
)

// maxQuery bounds an expression, and with it how deep the library's parser goes.
const maxQuery = 16 << 10

func jsonQuery(a jinja.Args) value.Value {
	if len(a.Text("expr")) > maxQuery {
		a.Fail("the expression is longer than %d bytes", maxQuery)
	}
	tree, err := parsing.NewParser().Parse(quoteBareLiterals(a.Text("expr")))
	if err != nil {
		a.Fail("%q is not a JMESPath expression: %v", a.Text("expr"), err)
	}
	a.SpendOn(a.Get("data"))
	q := &query{Args: a, objects: map[uintptr]object{}, numbers: map[float64]value.Value{}}
	data := q.toJSON(checked(jinja.Data(a.Get("data")))(a))
	caller := interpreter.NewFunctionCaller(append(functions.GetDefaultFunctions(), q.functions()...)...)
	found, err := interpreter.NewInterpreter(data, caller, nil).Execute(asInPython(tree), data)
	if err != nil {
		a.Fail("%v", err)
	}
	return q.fromJSON(found)
}

var quotedToken = regexp.MustCompile("'(?:[^'\\\\]|\\\\.)*'|\"(?:[^\"\\\\]|\\\\.)*\"|`(?:[^`\\\\]|\\\\.)*`")

// quoteBareLiterals makes `"up"` of `up`, an old form that Python's library still reads.
func quoteBareLiterals(expression string) string {
	return quotedToken.ReplaceAllStringFunc(expression, func(token string) string {
		inner := token[1 : len(token)-1]
		if token[0] != '`' || json.Valid([]byte(strings.ReplaceAll(inner, "\\`", "`"))) {
			return token
		}
		return "`\"" + strings.TrimLeft(inner, " ") + "\"`"
	})
}

// query keeps what the library's Go maps and floats would lose. Without the
// order of keys, a file that is made from a query would change on every run.
type query struct {
	jinja.Args
	objects map[uintptr]object
	// numbers holds the first number of the data that became each float.
	numbers map[float64]value.Value
}

type object struct {
	members map[string]any
	keys    []value.Value
}

func (q *query) newObject(keys []value.Value, members map[string]any) map[string]any {
	q.objects[reflect.ValueOf(members).Pointer()] = object{members, keys}
	return members
}

func (q *query) keysOf(members map[string]any) []value.Value {
	if known, found := q.objects[reflect.ValueOf(members).Pointer()]; found {
		return known.keys
	}
	return value.Strings(slices.Sorted(maps.Keys(members))).Items
}

func (q *query) toJSON(v value.Value) any {
	var number float64
	switch v := value.Plain(v).(type) {
	case *value.Map:
		members := make(map[string]any, v.Len())
		for key, member := range v.All() {
			members[value.Str(key)] = q.toJSON(member)
		}
		return q.newObject(v.Keys(), members)
	case *value.List:
		items := make([]any, v.Len())
		for i, item := range v.Items {
			items[i] = q.toJSON(item)
		}
		return items
	case int:
		number = float64(v)
	case *big.Int:
		number, _ = v.Float64()
	case float64:
		number = v
	default:
		return v
	}
	if _, known := q.numbers[number]; !known {
		q.numbers[number] = v
	}
	return number
}

func (q *query) fromJSON(found any) value.Value {
	q.Spend(1)
	switch found := found.(type) {
	case map[string]any:
		m := value.NewMap()
		for _, key := range q.keysOf(found) {
			m.Set(key, q.fromJSON(found[value.Str(key)]))
		}
		return m
	case []any:
		list := value.NewList()
		for _, item := range found {
			q.Append(list, q.fromJSON(item))
		}
		return list
	case float64:
		if number, known := q.numbers[found]; known {
			return number
		}
		if found == math.Trunc(found) && math.Abs(found) <= 1<<53 {
			return int(found)
		}
	case nil, bool, string:
	default:
		q.Fail("the expression does not give data")
	}
	return found
}

// asInPython routes what depends on the order of keys, and the comparison of
// texts, through functions of our own. No expression can spell their names.
func asInPython(node parsing.ASTNode) parsing.ASTNode {
	call := func(name string, args ...parsing.ASTNode) parsing.ASTNode {
		return parsing.ASTNode{NodeType: parsing.ASTFunctionExpression, Value: name, Children: args}
	}
	literal := func(v any) parsing.ASTNode { return parsing.ASTNode{NodeType: parsing.ASTLiteral, Value: v} }
	for i, child := range node.Children {
		node.Children[i] = asInPython(child)
	}
	switch {
	case node.NodeType == parsing.ASTValueProjection:
		node.NodeType, node.Children[0] = parsing.ASTProjection, call("*", node.Children[0])
	case node.NodeType == parsing.ASTMultiSelectHash:
		var keys []value.Value
		for _, pair := range node.Children {
			keys = append(keys, pair.Value)
		}
		return call("{}", node, literal(keys))
	case node.NodeType == parsing.ASTComparator && node.Value != parsing.TOKEQ && node.Value != parsing.TOKNE:
		node.Children = []parsing.ASTNode{call("<=>", node.Children...), literal(0.0)}
	}
	return node
}

func (q *query) functions() []functions.FunctionEntry {
	each := func(pick func(key string, member any) any) functions.JpFunction {
		return func(args []any) (any, error) {
			members, isObject := args[0].(map[string]any)
			if !isObject {
				return nil, nil
			}
			picked := []any{}
			for _, key := range q.keysOf(members) {
				picked = append(picked, pick(value.Str(key), members[value.Str(key)]))
			}
			return picked, nil
		}
	}
	values, anObject := each(func(_ string, member any) any { return member }), []functions.JpType{functions.JpObject}
	return []functions.FunctionEntry{
		{Name: "*", Handler: values},
		{Name: "values", Arguments: []functions.ArgSpec{{Types: anObject}}, Handler: values},
		{Name: "keys", Arguments: []functions.ArgSpec{{Types: anObject}}, Handler: each(func(key string, _ any) any { return key })},
		{Name: "items", Arguments: []functions.ArgSpec{{Types: anObject}}, Handler: each(func(key string, member any) any { return []any{key, member} })},
		{Name: "merge", Arguments: []functions.ArgSpec{{Types: anObject, Variadic: true}}, Handler: q.merge},
		{Name: "{}", Handler: func(args []any) (any, error) {
			return q.newObject(args[1].([]value.Value), args[0].(map[string]any)), nil
		}},
		{Name: "<=>", Handler: func(args []any) (any, error) { return cmp.Or(order[string](args), order[float64](args)), nil }},
		{Name: "to_string", Arguments: []functions.ArgSpec{{Types: []functions.JpType{functions.JpAny}}}, Handler: q.toString},
	}
}

// order compares two arguments, or returns nil unless both are a T.
func order[T cmp.Ordered](args []any) any {
	left, leftIs := args[0].(T)
	right, rightIs := args[1].(T)
	if !leftIs || !rightIs {
		return nil
	}
	return float64(cmp.Compare(left, right))
}

func (q *query) merge(objects []any) (any, error) {
	var keys []value.Value
	merged := map[string]any{}
	for _, each := range objects {
		members := each.(map[string]any)
		for _, key := range q.keysOf(members) {
			if _, has := merged[value.Str(key)]; !has {
				keys = append(keys, key)
			}
			merged[value.Str(key)] = members[value.Str(key)]
		}
	}
	return q.newObject(keys, merged), nil
}

func (q *query) toString(args []any) (any, error) {
	if text, isText := args[0].(string); isText {
		return text, nil
	}
	text, err := value.AppendJSON(nil, q.fromJSON(args[0]), value.JSONOptions{})
	return string(text), err
}
