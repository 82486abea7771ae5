package python

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sshplan/sshplan/internal/tests/seeded"
	"github.com/sshplan/sshplan/modules"
)

// describe returns a text such as "shelf: get(key, size=1) list()". A "?" marks a function whose arguments are uncertain.
func describe(o outline) string {
	text := strings.Join(o.names, ",") + ":"
	for _, name := range slices.Sorted(maps.Keys(o.functions)) {
		var params []string
		for _, param := range o.functions[name].params {
			params = append(params, strings.TrimSuffix(param.Name+"="+param.Default, "="))
		}
		if text += fmt.Sprintf(" %s(%s)", name, strings.Join(params, ", ")); o.functions[name].uncertain {
			text += "?"
		}
	}
	return text
}

var outlines = map[string]string{
	"def a(x, y=1, *rest, z=None, **more): pass\ndef _b(): pass":                                "file: a(x, y=1, *args, z=None, **kwargs)",
	"def a(\n    x: Dict[str, int],  # (\n    y: int = {'k': (1,\n 2)},\n) -> int:\n  return 1": "file: a(x, y={'k': (1, 2)})",
	"def a(x, /, f=lambda p, q: p, *, y=','): pass":                                             "file: a(x, f=lambda p, q: p, y=',')",
	"'''\ndef no(): pass\n'''\n# def no(): pass\ns = \"def no(): \\\" (\"\ndef a(): pass":       "file: a()",
	"class C:\n    def no(self): pass\ndef a():\n    def no(): pass\n\n# x\n    return no":      "file: a()",
	"try:\n\tdef a(x): pass\nexcept E:\n\tdef a(): pass\nif x:\n\tdef b(): pass":                "file: a()? b()",
	"@depends('x')\ndef a(x): pass\ndef b(): pass":                                              "file: a(x)? b()",
	"def a(x): pass\nb = a\nc = salt.utils.functools.alias_function(a, 'c')\nd = memoize(a)":    "file: a(x) b(x) c(x) d(x)?",
	"def _a(): pass\nb = _a()\nc = 1":                                                           "file:",
	"__func_alias__ = {\n 'list_': \"list\",\n}\ndef list_(): pass":                             "file: list()",
	"def größe(maß=1): \\\n  pass\r\n\r\ndef b():\r\n    pass\r\n":                              "file: b() größe(maß=1)",

	"__virtualname__ = 'v'": "file:",
	"__virtualname__ = 'v'\ndef __virtual__():\n    return True":                                         "v:",
	"def __virtual__():\n    if x: return 'v'\n    return (False, 'a reason')":                           "v:",
	"NAME = 'v'\ndef __virtual__():\n    return NAME if x else False":                                    "v:",
	"def __virtual__():\n    if x:\n        return 'v'\n    return HAS_LIBRARY":                          "file,v:",
	"def __virtual__():\n    return 'cmd.run' in __salt__":                                               "file:",
	"def __virtual__():\n    return 'v' if 'x' in y else False":                                          "v:",
	"__virtual_aliases__ = ('w', 'x')\n__virtualname__ = 'v'\ndef __virtual__(): return __virtualname__": "v,w,x:",
}

func TestOutlines(t *testing.T) {
	for source, want := range outlines {
		if got := describe(outlineOf("file", source)); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", source, got, want)
		}
	}
}

func TestDocstrings(t *testing.T) {
	for source, want := range map[string]string{
		"def a():\n    \"\"\"\n    One \"line\".\n\n        example\\n\n    \"\"\"": "One \"line\".\n\n    example",
		"def a(): r'raw \\n'":      `raw \n`,
		"def a():\n    'x'.join()": "",
	} {
		if got := outlineOf("file", source).functions["a"].doc; got != want {
			t.Errorf("%s\ngot %q, want %q", source, got, want)
		}
	}
}

// read makes a registry of any text, as opening a project does. It must not panic.
func read(source string) {
	files := []File{{Path: "_modules/a.py", Text: source}, {Path: "_states/a.py", Text: source}}
	New(files, modules.NewRegistry(), modules.NewRegistry())
}

func TestAnyTextCanBeRead(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"def a(", "def __virtual__(", "):", "\n", "\n  ", "x", ",", "=", "*", "**", "'", `"""`, "\\", "return ", "(", "]", "@", "b = ", "a", "alias_function(", "\xff",
	})
	rapid.Check(t, func(t *rapid.T) { read(strings.Join(rapid.SliceOfN(pieces, 0, 30).Draw(t, "pieces"), "")) })
}

func FuzzOutline(f *testing.F) {
	for source := range outlines {
		f.Add(source)
	}
	f.Fuzz(func(_ *testing.T, source string) { read(source) })
}
