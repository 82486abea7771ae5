package shell

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// Script is sh text from an embedded file.
//
// The file names the variables that it expects on a line of the form
//
//	: "${dir?}" "${mode?}"
//
// which tells readers and shellcheck that they are set elsewhere: by [Script.With],
// or by a script that runs earlier. That line is not sent.
type Script struct {
	name, text, inputs string
}

// Vars holds the values of a script's variables, by name.
type Vars map[string]string

// Load reads sh/NAME.sh, and panics if there is no such file. It drops comment lines, empty lines
// and indentation, because bash reads its input byte by byte. So a here-document or a string
// of several lines must have none of those; this package's tests check that for every script.
func Load(files fs.FS, name string) Script {
	source, err := fs.ReadFile(files, "sh/"+name+".sh")
	if err != nil {
		panic(err)
	}
	var text, inputs strings.Builder
	for line := range strings.Lines(string(source)) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, `: "${`):
			inputs.WriteString(line)
		case line != "" && line[0] != '#':
			text.WriteString(line + "\n")
		}
	}
	return Script{name, text.String(), inputs.String()}
}

// String returns the text, which ends with a newline.
func (s Script) String() string { return s.text }

// With returns the text after a line that sets variables. It panics for one that the script does not expect.
func (s Script) With(vars Vars) string {
	assignments := make([]string, 0, len(vars))
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if !strings.Contains(s.inputs, `"${`+name+`?}"`) {
			panic(fmt.Sprintf("sh/%s.sh expects no variable %s", s.name, name))
		}
		assignments = append(assignments, name+"="+Quote(vars[name]))
	}
	return strings.Join(assignments, " ") + "\n" + s.text
}

// Args returns a line of sh that sets "$@".
func Args(words ...string) string { return "set -- " + Join(words...) + "\n" }

// Flag returns the value of a variable that a script tests with [ -n "$name" ].
func Flag(on bool) string {
	if on {
		return "1"
	}
	return ""
}

// Function returns sh that defines a function, for a script that runs commands which Go has put together.
func Function(name, body string) string {
	return name + "() {\n" + cmp.Or(strings.TrimSuffix(body, "\n"), ":") + "\n}\n"
}

// IsAbsent returns a condition that starts no process. It is true if nothing is at a path, not
// even a link, and false if a folder above it may not be entered.
func IsAbsent(path string) string {
	return "{ plan_p=" + Quote(path) + `; [ ! -e "$plan_p" ] && [ ! -h "$plan_p" ] && ` +
		`while [ ! -e "$plan_p" ] && [ "${plan_p%/*}" != "$plan_p" ]; do plan_p=${plan_p%/*}; done && { [ ! -d "$plan_p" ] || [ -x "$plan_p" ]; }; }`
}
