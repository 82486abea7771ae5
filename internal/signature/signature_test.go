package signature

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
)

type shouted string

func (s *shouted) DecodeArg(v value.Value, at value.Origin) error {
	text, err := Text(v, at)
	*s = shouted(strings.ToUpper(text))
	return err
}

type embedded struct {
	Name string `salt:"owner"` // shadowed in Go
}

type sample struct {
	Name  string        `salt:"name,required,alias=path" help:"What."`
	Count int           `salt:"count" default:"2"`
	Force *bool         `salt:"force"`
	Ratio float64       `salt:"ratio"`
	Wait  time.Duration `salt:"wait"`
	Items []string      `salt:"items"`
	Env   *value.Map    `salt:"env"`
	Data  value.Value   `salt:"data" default:"unset"`
	Loud  shouted       `salt:"loud"`
	embedded
}

func (s *sample) Validate() error {
	if s.Count < 0 {
		return errors.New("count cannot be negative")
	}
	return nil
}

var sampleSignature = New(reflect.TypeFor[sample](), "demo.run", nil, "", []string{"quiet"})

// decode reads arguments from a YAML list, as a state's are written.
func decode(s *Signature, into any, text string) error {
	listed, err := saltyaml.Load(text, saltyaml.Options{File: "f.sls"})
	if err != nil {
		return err
	}
	positional, named := Listed(listed, value.Origin{})
	return s.Decode(into, positional, named)
}

func TestDecode(t *testing.T) {
	for text, change := range map[string]func(*sample){
		"[a]":                              func(*sample) {},
		"a":                                func(*sample) {},
		"[path: a, quiet: 1, count: null]": func(*sample) {},
		"[name: 1.10]":                     func(s *sample) { s.Name = "1.10" },
		"[name: no]":                       func(s *sample) { s.Name = "no" },
		"[0644, '7', 'False']":             func(s *sample) { s.Name, s.Count, s.Force = "0644", 7, new(false) },
		"[a, count: 3.0, force: 1]":        func(s *sample) { s.Count, s.Force = 3, new(true) },
		"[a, ratio: '0.5', wait: 1.5]":     func(s *sample) { s.Ratio, s.Wait = 0.5, 1500*time.Millisecond },
		"[a, wait: 1.0e+300]":              func(s *sample) { s.Wait = 100 * 365 * 24 * time.Hour },
		"[a, items: x]":                    func(s *sample) { s.Items = []string{"x"} },
		"[a, items: [x, 1.10, on]]":        func(s *sample) { s.Items = []string{"x", "1.10", "on"} },
		"[a, data: null]":                  func(s *sample) { s.Data = nil },
		"[a, loud: hey, owner: ops]":       func(s *sample) { s.Loud, s.embedded.Name = "HEY", "ops" },
	} {
		var got sample
		want := sample{Name: "a", Count: 2, Data: "unset"}
		change(&want)
		if err := decode(sampleSignature, &got, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v\n got %+v\nwant %+v", text, err, got, want)
		}
	}
	var got sample
	if err := decode(sampleSignature, &got, "[a, env: [A: 1, B: x]]"); err != nil || value.Repr(got.Env) != "{'A': 1, 'B': 'x'}" {
		t.Errorf("a list of maps gives %v, %v", got.Env, err)
	}
}

var faults = map[string]string{
	"[]":                        "demo.run needs the argument 'name'",
	"[name: null]":              "demo.run needs the argument 'name'",
	"- a\n- cuont: 1":           "f.sls:2: demo.run has no argument 'cuont'; did you mean 'count'?",
	"- a\n- path: b":            "f.sls:2: demo.run got 'name' twice",
	"[name: {a: b}]":            "f.sls:1: 'name' of demo.run: expected text, not {'a': 'b'} (quote text that holds ': ')",
	"[a, count: 1.5]":           "f.sls:1: 'count' of demo.run: expected a whole number, not 1.5",
	"[a, count: true]":          "f.sls:1: 'count' of demo.run: expected a whole number, not True",
	"[a, force: maybe]":         "f.sls:1: 'force' of demo.run: expected true or false, not 'maybe'",
	"[a, ratio: .nan]":          "f.sls:1: 'ratio' of demo.run: expected a number, not nan",
	"[a, wait: -1]":             "f.sls:1: 'wait' of demo.run: expected a number of seconds or a time such as 5m, not -1",
	"[a, items: [x, null]]":     "f.sls:1: 'items' of demo.run: the list has an empty item",
	"[a, env: [A]]":             "f.sls:1: 'env' of demo.run: expected 'key: value' in each item, not 'A'",
	"[a, count: -1]":            "count cannot be negative",
	"[a,1,1,1,1,a,[],a,a,a,11]": "f.sls:1: demo.run takes at most 10 arguments by position, not 11",
}

func TestFaults(t *testing.T) {
	for text, want := range faults {
		if err := decode(sampleSignature, new(sample), text); err == nil || err.Error() != want {
			t.Errorf("%s:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestRemainingArguments(t *testing.T) {
	var got struct {
		First  string        `salt:"first"`
		Rest   []value.Value `salt:",args"`
		Named  string        `salt:"named"`
		Others *value.Map    `salt:",kwargs"`
	}
	err := decode(New(reflect.TypeOf(got), "f", nil, "", nil), &got, "[a, b, 3, named: c, other: d]")
	if text := fmt.Sprint(got); err != nil || text != "{a [b 3] c {'other': 'd'}}" {
		t.Errorf("%s, %v", text, err)
	}
}

func TestParams(t *testing.T) {
	var types []string
	for _, p := range sampleSignature.Params {
		types = append(types, p.Name+":"+p.Type)
	}
	want := "name:text count:integer force:boolean ratio:number wait:seconds items:list env:map data:value loud:value owner:text"
	if got := strings.Join(types, " "); got != want {
		t.Errorf("got %s", got)
	}
}

func TestMalformedDeclarationsPanic(t *testing.T) {
	text := reflect.TypeFor[string]()
	for want, field := range map[string]reflect.StructField{
		"unknown option":     {Type: text, Tag: `salt:"a,optional"`},
		"unsupported type":   {Type: reflect.TypeFor[[]int](), Tag: `salt:"a"`},
		`declares "a" twice`: {Type: text, Tag: `salt:"a,alias=a"`},
		"bad default":        {Type: reflect.TypeFor[int](), Tag: `salt:"a" default:"many"`},
		"must be a []Value":  {Type: reflect.TypeFor[[]string](), Tag: `salt:",args"`},
		"must be a *Map":     {Type: reflect.TypeFor[map[string]any](), Tag: `salt:",kwargs"`},
		"must be exported":   {Type: text, Tag: `salt:"a"`, Name: "a", PkgPath: "p"},
		"type io.Reader":     {Type: reflect.TypeFor[io.Reader](), Tag: `salt:"a"`},
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("%s: the panic is %s", want, got)
				}
			}()
			field.Name = cmp.Or(field.Name, "A")
			New(reflect.StructOf([]reflect.StructField{field}), "f", nil, "", nil)
		}()
	}
}

func TestScalarsKeepTheirSpellingAndValue(t *testing.T) {
	for seed := range 500 {
		spelling := rapid.StringMatching(`[+-]?[0-9]{1,22}(\.[0-9]{1,3}|:[0-5][0-9]|_000)?|0x[0-9a-f]{2}|[Yy]es|off|TRUE`).Example(seed)
		count := rapid.IntMin(0).Example(seed)
		var got sample
		err := decode(sampleSignature, &got, fmt.Sprintf("- name: %s\n- count: '%d'", spelling, count))
		if err != nil || got.Name != spelling || got.Count != count {
			t.Fatalf("%s and %d became %s and %d: %v", spelling, count, got.Name, got.Count, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for text := range faults {
		f.Add(text)
	}
	f.Add("[a, wait: 1.0e+30, env: [a: b], data: [1]]")
	f.Fuzz(func(t *testing.T, text string) {
		var got sample
		if decode(sampleSignature, &got, text) == nil && (got.Count < 0 || got.Wait < 0) {
			t.Errorf("%q gives %+v", text, got)
		}
	})
}
