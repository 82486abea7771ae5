package saltjinja

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
)

func serializerFilters(builtin table) table {
	return table{
		"yaml": jinja.Define("value, flow_style=True", func(a jinja.Args) value.Value { return dumpYAML(a, a.Raw("value")) }),
		"json": jinja.Define("value, sort_keys=True, indent=None", func(a jinja.Args) value.Value {
			return a.JSON(value.JSONOptions{SortKeys: a.Bool("sort_keys")})
		}),
		"tojson": jinja.Define("value, indent=None, sort_keys=False, ensure_ascii=True", func(a jinja.Args) value.Value {
			return jinja.HTMLSafeJSON(a.JSON(value.JSONOptions{SortKeys: a.Bool("sort_keys"), ASCII: a.Bool("ensure_ascii")}))
		}),
		"python":                  builtin["pprint"],
		"xml":                     jinja.Define("value", dumpXML),
		"dict_to_sls_yaml_params": jinja.Define("value, flow_style=False", stateArguments),

		"yaml_encode": jinja.Define("data", yamlScalar),
		"yaml_dquote": jinja.Define("text", func(a jinja.Args) value.Value { return saltyaml.DoubleQuoted(a.Str("text")) }),
		"yaml_squote": jinja.Define("text", func(a jinja.Args) value.Value { return saltyaml.SingleQuoted(a.Str("text")) }),

		"load_yaml": jinja.Define("value", func(a jinja.Args) value.Value {
			text := textToLoad(a)
			a.Spend(100 + stepsPerParsedByte*len(text.Text))
			v := checked(loadYAML(a.Call, text))(a)
			a.Spend(4 * value.Count(v))
			return v
		}),
		"load_json": jinja.Define("value", func(a jinja.Args) value.Value { return checked(loadJSON(a.Call, textToLoad(a)))(a) }),
		"load_text": jinja.Define("value", func(a jinja.Args) value.Value { return textToLoad(a).Text }),
	}
}

// textToLoad takes a string or an imported file.
func textToLoad(a jinja.Args) jinja.Output {
	if value.TypeName(a.Raw("value")) == "TemplateModule" {
		return jinja.Output{Text: a.Str("value")}
	}
	return jinja.Output{Text: a.Text("value")}
}

func dumpYAML(a jinja.Args, v value.Value) string {
	a.SpendOn(v)
	options := saltyaml.DumpOptions{Flow: a.Bool("flow_style"), FlowLeaves: a.Get("flow_style") == nil}
	text := saltyaml.Dump(forYAML(a, v, 0), options)
	a.Spend(len(text))
	return strings.TrimSuffix(strings.TrimSpace(text), "\n...")
}

// forYAML sorts the keys of all but ordered dicts. What is not data, even an
// undefined value, becomes null, as it does in Salt's represent_undefined.
func forYAML(a jinja.Args, v value.Value, depth int) value.Value {
	if a.Spend(8); depth > value.MaxDepth {
		a.Fail("the data holds itself or nests more than %d levels deep", value.MaxDepth)
	}
	switch v := value.Plain(v).(type) {
	case *value.List:
		list := value.NewList()
		for _, item := range v.Items {
			list.Append(forYAML(a, item, depth+1))
		}
		return list
	case *value.Map:
		keys, m := v.Keys(), value.NewMap()
		if !v.Ordered {
			slices.SortStableFunc(keys, value.CompareKeys)
		}
		for _, key := range keys {
			item, _ := v.Get(key)
			m.Set(key, forYAML(a, item, depth+1))
		}
		return m
	}
	if isScalar(v) {
		return value.Plain(v)
	}
	return nil
}

func isScalar(v value.Value) bool {
	return slices.Contains([]string{"str", "int", "float", "bool", "NoneType"}, value.TypeName(v))
}

func stateArguments(a jinja.Args) value.Value {
	arguments := value.NewList()
	for key, v := range a.Map("value").All() {
		a.Append(arguments, value.MapOf(key, v))
	}
	return dumpYAML(a, arguments)
}

func yamlScalar(a jinja.Args) value.Value {
	v := a.Get("data")
	if !isScalar(v) {
		a.Fail("it only works with YAML scalar data, not a %s; use the yaml or json filter", value.TypeName(v))
	}
	return saltyaml.Scalar(v)
}

var xmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;")

// dumpXML follows Salt's format_xml: within a dict, scalars become attributes,
// dicts become elements, and a list repeats its element.
func dumpXML(a jinja.Args) value.Value {
	root, ok := a.Get("value").(*value.Map)
	if !ok || root.Len() == 0 {
		a.Fail("the value must be a dict whose key names the root element")
	}
	a.SpendOn(root)
	var out strings.Builder
	out.WriteString(`<?xml version="1.0" ?>` + "\n")
	name, content := root.At(root.Len() - 1)
	writeElement(a, &out, value.Str(name), checked(jinja.Data(content))(a), "")
	return out.String()
}

func writeElement(a jinja.Args, out *strings.Builder, name string, content value.Value, margin string) {
	a.Spend(8 + len(name) + len(margin))
	switch content := content.(type) {
	case *value.List:
		for _, item := range content.Items {
			writeElement(a, out, name, item, margin)
		}
	case *value.Map:
		var children strings.Builder
		out.WriteString(margin + "<" + name)
		for key, item := range content.All() {
			if isIterable(item) {
				writeElement(a, &children, value.Str(key), item, margin+" ")
			} else {
				out.WriteString(" " + value.Str(key) + `="` + xmlEscaper.Replace(value.Str(item)) + `"`)
			}
		}
		if a.Spend(children.Len() / 8); children.Len() == 0 {
			out.WriteString("/>\n")
		} else {
			out.WriteString(">\n" + children.String() + margin + "</" + name + ">\n")
		}
	default:
		out.WriteString(margin + "<" + name + ">" + xmlEscaper.Replace(value.Str(content)) + "</" + name + ">\n")
	}
}
