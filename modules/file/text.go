package file

import (
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// joinLines ends each line with a newline.
func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// terminated ends the last line of a text, if it has one.
func terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// textsOf returns each item of a list, or any other value, as Python prints it.
func textsOf(v modules.Value) []string {
	list, ok := v.(*value.List)
	if !ok {
		return []string{value.Str(v)}
	}
	texts := make([]string, list.Len())
	for i, item := range list.Items {
		texts[i] = value.Str(item)
	}
	return texts
}
