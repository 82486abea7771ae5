package saltyaml

import (
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// Argument gives a command-line word its type, as Salt's yamlify_arg does:
// numbers, booleans, None, [lists] and {maps} are read as YAML, and whatever
// YAML would damage or refuse stays text.
func Argument(word string) value.Value {
	v, _ := SpeltArgument(word)
	return v
}

// SpeltArgument is Argument, with an Origin that keeps the spelling of a word such as 1.10.
func SpeltArgument(word string) (value.Value, value.Origin) {
	if word == "None" {
		return nil, value.Origin{}
	}
	if isVerbatim(word) {
		return word, value.Origin{}
	}
	v, at, err := load(word, Options{})
	asText := err != nil
	switch v := v.(type) {
	case *value.Map:
		asText = asText || !strings.HasPrefix(word, "{")
	case *value.List:
		asText = asText || !strings.HasPrefix(word, "[")
	case string:
		asText = asText || strings.Contains(word, "#") || (v == "" && !strings.ContainsAny(word, `'"`))
	case nil:
		asText = asText || strings.Contains(word, "#") || at.Spelling == ""
	}
	if asText {
		return word, value.Origin{}
	}
	return v, value.Origin{Spelling: at.Spelling}
}

func isVerbatim(word string) bool {
	digitsAndUnderscores := strings.Contains(word, "_") && strings.Trim(strings.TrimSpace(word), "0123456789_") == ""
	return digitsAndUnderscores || strings.ContainsAny(word, "\t\r\n")
}
