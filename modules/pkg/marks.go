package pkg

import "strings"

// markStart begins each line that our scripts print between the outputs of a manager's commands.
const markStart = "@plan "

// markFilter keeps those lines, and the records after [changesMark], from whoever watches a job's output.
type markFilter struct {
	// held is an empty line, or the start of one, that may turn out to belong to a mark.
	held           string
	inLine, isOver bool
}

func (f *markFilter) shown(piece string) string {
	var shown strings.Builder
	piece, f.held = f.held+piece, ""
	for line := range strings.Lines(piece) {
		isWhole, isMark := strings.HasSuffix(line, "\n"), strings.HasPrefix(line, markStart)
		switch {
		case f.isOver:
		case f.inLine:
			shown.WriteString(line)
		case isMark && isWhole:
			f.held, f.isOver = "", line == changesMark[1:]
		case isMark || strings.HasPrefix(markStart, line):
			f.held += line
			continue
		case line == "\n":
			shown.WriteString(f.held)
			f.held = line
		default:
			shown.WriteString(f.held + line)
			f.held = ""
		}
		f.inLine = !isWhole
	}
	return shown.String()
}
