package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

func registerKeyValue(r *modules.Registry) {
	addState(r, modules.State[keyValueArgs]{
		Name: "file.keyvalue", Help: "Keeps the values of keys in a file of lines such as key=value." + editedInPlace,
		Ignores: []string{"search_only"}, Decide: decideKeyValue, Grouped: true,
	})
}

type keyValueArgs struct {
	Name              string        `salt:"name,required" help:"The file's absolute path."`
	Key               string        `salt:"key" help:"One key."`
	Value             modules.Value `salt:"value" help:"Its value. Quote yes and no."`
	KeyValues         *modules.Map  `salt:"key_values" help:"Several keys with their values."`
	Separator         string        `salt:"separator" default:"=" help:"What stands between a key and its value."`
	AppendIfNotFound  bool          `salt:"append_if_not_found" help:"Add a missing key at the end."`
	PrependIfNotFound bool          `salt:"prepend_if_not_found" help:"Add a missing key at the start."`
	ShowChanges       bool          `salt:"show_changes" default:"true" help:"If false, the changes hold no diff."`
	IgnoreIfMissing   bool          `salt:"ignore_if_missing" help:"A missing file is no error."`
	CreateIfMissing   bool          `salt:"create_if_missing" help:"Make a missing file, with all the keys."`
	Count             int           `salt:"count" default:"1" help:"How many lines a key may have; further ones are removed. -1 allows any number."`
	Uncomment         string        `salt:"uncomment" help:"Characters before a key, such as '# ', that are taken away."`
	KeyIgnoreCase     bool          `salt:"key_ignore_case" help:"Find keys in any case."`
	ValueIgnoreCase   bool          `salt:"value_ignore_case" help:"Accept values in any case."`
}

func (a *keyValueArgs) Validate() error {
	if (a.Key != "" && a.Value != nil) == (a.KeyValues.Len() > 0) {
		return errors.New("file.keyvalue needs either key and value, or key_values")
	}
	if a.KeyValues.Len() == 0 {
		a.KeyValues = modules.MapOf(a.Key, a.Value)
	}
	return nil
}

func decideKeyValue(ctx context.Context, c *modules.Call, a keyValueArgs) (modules.Decision, error) {
	doc, err := openText(ctx, c, a.Name)
	if a.CreateIfMissing && isMissing(err) {
		a.AppendIfNotFound, err = a.AppendIfNotFound || !a.PrependIfNotFound, nil
	}
	if a.IgnoreIfMissing && isMissing(err) {
		return decide.Settled("%v", err)
	}
	if err != nil {
		return modules.Decision{}, err
	}
	doc.inPlace = true
	edit := keyValueEdit{keyValueArgs: a, seen: map[string]int{}}
	for line := range strings.Lines(doc.Text) {
		edit.take(line)
	}
	edit.addMissing()
	revised := revision{document: doc, text: strings.Join(edit.lines, "")}
	if !revised.changed() {
		return modules.Decision{}, nil
	}
	changes := modules.MapOf("diff", true)
	if a.ShowChanges {
		diff := strings.Join(edit.diff, "")
		if doc.large {
			diff = hostfile.CutDiff(diff)
		}
		changes.Set("diff", diff)
	}
	return doc.pending(revised.text, decide.Outcome(changes, "File %s is set to be changed (%d lines)", doc.path, edit.changed),
		decide.Outcome(changes, "Changed %d lines", edit.changed), revised.write)
}

// keyValueEdit builds the new lines, and a diff in the format of Salt's keyvalue.
type keyValueEdit struct {
	keyValueArgs
	seen        map[string]int
	lines, diff []string
	changed     int
}

func equal(a, b string, ignoreCase bool) bool {
	return a == b || (ignoreCase && strings.EqualFold(a, b))
}

func (e *keyValueEdit) take(line string) {
	bare := strings.TrimLeft(line, cmp.Or(e.Uncomment, " \t"))
	if key, have, isPair := strings.Cut(bare, e.Separator); isPair {
		for name, want := range e.KeyValues.All() {
			if equal(key, value.Str(name), e.KeyIgnoreCase) {
				right := equal(strings.TrimSpace(have), strings.TrimSpace(value.Str(want)), e.ValueIgnoreCase)
				line = e.revise(line, bare != line, right, value.Str(name), key, want)
				break
			}
		}
	}
	if line != "" {
		e.lines = append(e.lines, line)
	}
}

// revise returns what becomes of a key's line. One that was commented out is taken up only while the key lacks lines.
func (e *keyValueEdit) revise(line string, commented, right bool, name, key string, want modules.Value) string {
	lacking, full := e.seen[name] < e.Count, e.seen[name] == e.Count
	if lacking {
		e.seen[name]++
	}
	if (commented && !lacking) || (!commented && right && !full) {
		return line
	}
	e.changed++
	e.diff = append(e.diff, "- "+line)
	if full {
		return ""
	}
	line = key + e.Separator + value.Str(want)
	if _, isText := want.(string); isText {
		e.diff = append(e.diff, "+ "+line+"\n")
	} else {
		e.diff = append(e.diff, fmt.Sprintf("+ %s (from %s type)\n", line, value.TypeName(want)))
	}
	return line + "\n"
}

func (e *keyValueEdit) addMissing() {
	var lines, diff []string
	for name, want := range e.KeyValues.All() {
		if e.seen[value.Str(name)] < e.Count {
			line := value.Str(name) + e.Separator + value.Str(want) + "\n"
			lines, diff = append(lines, line), append(diff, "+ "+line)
		}
	}
	switch {
	case lines == nil:
		return
	case e.AppendIfNotFound:
		e.lines = append([]string{terminated(strings.Join(e.lines, ""))}, lines...)
		e.diff = slices.Concat(e.diff, []string{"- <EOF>\n"}, diff, []string{"+ <EOF>\n"})
	case e.PrependIfNotFound:
		slices.Reverse(lines) // Salt puts each in front of the last
		slices.Reverse(diff)
		e.lines, e.diff = append(lines, e.lines...), slices.Concat([]string{"  <SOF>\n"}, diff, e.diff)
	default:
		return
	}
	e.changed += len(lines)
}
