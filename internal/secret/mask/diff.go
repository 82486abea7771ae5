package mask

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// HideReplaced returns changes without what a secret has replaced, which is likely its earlier value, and which
// nothing else could recognise. That is lines of a diff, and the "old" beside a "new". The secrets themselves are
// left for Apply. It does not modify v, and returns v itself if there is nothing to hide.
func (m *Masker) HideReplaced(v value.Value) value.Value {
	if m == nil {
		return v
	}
	hidden, _ := m.hideReplaced(v, 0)
	return hidden
}

func (m *Masker) hideReplaced(v value.Value, depth int) (_ value.Value, changed bool) {
	if depth >= value.MaxDepth {
		return v, false
	}
	switch x := value.Plain(v).(type) {
	case string:
		if hidden := m.hideReplacedLines(x); hidden != x {
			return hidden, true
		}
	case *value.List:
		for i := range x.Len() {
			if hidden, differs := m.hideReplaced(x.Items[i], depth+1); differs {
				if !changed {
					x = &value.List{Items: slices.Clone(x.Items), Tuple: x.Tuple}
				}
				x.Items[i], v, changed = hidden, x, true
			}
		}
	case *value.Map:
		out := x
		for key, item := range x.All() {
			hidden, differs := m.hideReplaced(item, depth+1)
			if key == "old" && value.Truth(item) && item != "<_null_>" { // Salt's word for a key that was missing
				if now, _ := x.Get("new"); m.holdsSecret(now, depth) {
					hidden, differs = Hidden, true
				}
			}
			if differs {
				if !changed {
					out = x.Copy()
				}
				out.Set(key, hidden)
				v, changed = out, true
			}
		}
	}
	return v, changed
}

func (m *Masker) holdsSecret(v value.Value, depth int) bool {
	if depth >= value.MaxDepth {
		return false
	}
	switch v := value.Plain(v).(type) {
	case nil, bool:
		return false
	case *value.List:
		return v != nil && slices.ContainsFunc(v.Items, func(item value.Value) bool { return m.holdsSecret(item, depth+1) })
	case *value.Map:
		for _, item := range v.All() {
			if m.holdsSecret(item, depth+1) {
				return true
			}
		}
		return false
	default:
		text := value.Str(v)
		return m.Apply(text) != text
	}
}

// isDiff knows unified diffs, and those of file.keyvalue, which have no header.
func isDiff(text string) bool {
	return strings.Contains(text, "\n@@ -") ||
		((strings.HasPrefix(text, "- ") || strings.HasPrefix(text, "  <SOF>\n")) && strings.Contains(text, "+ "))
}

// A diffBlock is removed lines, and the added ones that follow them.
type diffBlock struct {
	removed   []int // indexes of lines
	hasSecret bool
	// plainKeys are those of the added lines that hold no secret.
	plainKeys map[string]bool
}

// hideReplacedLines hides a removed line if a secret's line has its key, anywhere in the diff. In a block that adds
// a secret it hides every removed line, except one whose key shows that a plain line has replaced it.
func (m *Masker) hideReplacedLines(text string) string {
	if !isDiff(text) {
		return text
	}
	lines := slices.Collect(strings.Lines(text))
	secretKeys := map[string]bool{}
	// glued holds, by line, the added line that follows a removed one which has no line end.
	glued := map[int]string{}
	var blocks []*diffBlock
	block, adding := &diffBlock{}, true
	for i, line := range lines {
		switch {
		case strings.HasPrefix(line, "--- ") && i+2 < len(lines) && strings.HasPrefix(lines[i+1], "+++ ") && strings.HasPrefix(lines[i+2], "@@ -"):
			block, adding = &diffBlock{}, true
		case line[0] == '-':
			if adding {
				block, adding = &diffBlock{plainKeys: map[string]bool{}, hasSecret: i > 0 && m.isSecretContext(lines[i-1])}, false
				blocks = append(blocks, block)
			}
			block.removed = append(block.removed, i)
			if masked := m.Apply(line); masked != line {
				if plus := strings.LastIndexByte(masked[:max(strings.LastIndex(masked, Hidden), 0)], '+'); plus > 0 {
					glued[i], block.hasSecret = masked[plus:], true
				}
			}
		case line[0] == '+':
			if adding = true; m.Apply(line[1:]) != line[1:] {
				block.hasSecret, secretKeys[keyOf(line)] = true, true
			} else if block.plainKeys != nil {
				block.plainKeys[keyOf(line)] = true
			}
		case line[0] != '\\': // which begins "\ No newline at end of file"
			block.hasSecret = block.hasSecret || m.isSecretContext(line)
			block, adding = &diffBlock{}, true
		}
	}
	for _, block := range blocks {
		for _, i := range block.removed {
			key := keyOf(lines[i])
			isSecrets, isPlains := key != "" && secretKeys[key], key != "" && block.plainKeys[key] && glued[i] == ""
			if strings.TrimSpace(lines[i][1:]) == "" || lines[i] == "- <EOF>\n" || (!isSecrets && (isPlains || !block.hasSecret)) {
				continue
			}
			end := glued[i]
			if end == "" && strings.HasSuffix(lines[i], "\n") {
				end = "\n"
			}
			lines[i] = "-" + Hidden + end
		}
	}
	return strings.Join(lines, "")
}

// isSecretContext reports whether an unchanged line is all secret. Its neighbours were then likely lines of the same value.
func (m *Masker) isSecretContext(line string) bool {
	return line[0] == ' ' && strings.TrimSpace(m.Apply(line)) == Hidden && strings.TrimSpace(line) != Hidden
}

// keyOf returns the name that a diff's line sets, as in "name = value" or "name value", or "".
func keyOf(line string) string {
	line = strings.TrimSpace(line[1:])
	for _, separators := range []string{"=:", " \t"} {
		if at := strings.IndexAny(line, separators); at > 0 {
			return strings.TrimSpace(line[:at])
		}
	}
	return ""
}
