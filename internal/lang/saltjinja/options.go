package saltjinja

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/text/suggest"
	"github.com/sshplan/sshplan/internal/value"
)

// readOptionLine applies a line such as #jinja2: {"trim_blocks": true}. It is
// the first line, or the second if the first names the renderers.
func readOptionLine(source string, syntax *jinja.Syntax) (start, end int, err error) {
	if strings.HasPrefix(source, "#!") && !strings.HasPrefix(source, "#!/") {
		start = strings.IndexByte(source, '\n') + 1
	}
	line, rest, _ := strings.Cut(source[start:], "\n")
	text, found := strings.CutPrefix(line, "#jinja2:")
	if text = strings.TrimSpace(text); !found || text == "" {
		return 0, 0, nil
	}
	if err := applyOptions(text, syntax); err != nil {
		return start, start, fmt.Errorf("in the #jinja2: line: %w", err)
	}
	return start, len(source) - len(rest), nil
}

func applyOptions(text string, syntax *jinja.Syntax) error {
	if !strings.HasPrefix(text, "{") {
		text = "{" + text + "}"
	}
	parsed, err := value.ParseJSON([]byte(text))
	if err != nil {
		parsed, err = saltyaml.Load(text, saltyaml.Options{})
	}
	options, ok := parsed.(*value.Map)
	if err != nil || !ok {
		return fmt.Errorf(`expected options such as {"trim_blocks": true}, found %s`, text)
	}
	for name, v := range options.All() {
		if err := SetOption(strings.ToLower(value.Str(name)), v, syntax); err != nil {
			return err
		}
	}
	return nil
}

// SetOption sets one of Jinja's options, by its name in Python.
func SetOption(name string, v value.Value, s *jinja.Syntax) error {
	settings := map[string]any{
		"trim_blocks": &s.TrimBlocks, "lstrip_blocks": &s.LStripBlocks,
		"keep_trailing_newline": &s.KeepTrailingNewline, "newline_sequence": &s.NewlineSequence,
		"block_start_string": &s.BlockStart, "block_end_string": &s.BlockEnd,
		"variable_start_string": &s.VariableStart, "variable_end_string": &s.VariableEnd,
		"comment_start_string": &s.CommentStart, "comment_end_string": &s.CommentEnd,
	}
	switch setting := settings[name].(type) {
	case *bool:
		return assign(setting, name, v)
	case *string:
		return assign(setting, name, v)
	}
	return fmt.Errorf("the option '%s' is not supported%s", name, suggest.Hint(name, slices.Collect(maps.Keys(settings))))
}

func assign[T bool | string](setting *T, name string, v value.Value) error {
	typed, ok := v.(T)
	if !ok {
		return fmt.Errorf("%s must be a %s, not %s", name, value.TypeName(typed), value.Repr(v))
	}
	*setting = typed
	return nil
}
