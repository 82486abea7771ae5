package output

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/text/splitlines"
	"github.com/sshplan/sshplan/internal/value"
)

const (
	// mostFields is how many keys may become columns. Beyond that, each key has a row.
	mostFields = 12
	// widestPadding keeps one long cell from widening every row. Such a cell is not cut.
	widestPadding = 60
)

// row is one line of a table. Its empty parts get no column, unless another row has them.
type row struct {
	step, host, status, key string
	fields                  *value.Map
	value                   string
}

// grid is a header and rows, of plain lines.
type grid [][]string

// gridOf has a row for each line, item or state of each host. The keys of maps are its columns.
func gridOf(sections []section, hostTitle string, o Options) grid {
	rows, keys := rowsOf(sections, true, o)
	if len(keys) > mostFields {
		rows, keys = rowsOf(sections, false, o)
	}
	if len(rows) == 0 {
		return nil
	}
	type column struct {
		title string
		cell  func(*row) string
	}
	columns := []column{
		{"STEP", func(r *row) string { return r.step }}, {hostTitle, func(r *row) string { return r.host }},
		{"STATUS", func(r *row) string { return r.status }}, {"KEY", func(r *row) string { return r.key }},
	}
	for _, key := range keys {
		columns = append(columns, column{words.Line(strings.ToUpper(value.Str(key))), func(r *row) string {
			if v, found := r.fields.Get(key); found {
				return cellText(v)
			}
			return ""
		}})
	}
	columns = append(columns, column{"VALUE", func(r *row) string { return r.value }})
	g := make(grid, 1+len(rows))
	for _, c := range columns {
		if !slices.ContainsFunc(rows, func(r row) bool { return c.cell(&r) != "" }) {
			continue
		}
		g[0] = append(g[0], c.title)
		for i := range rows {
			g[i+1] = append(g[i+1], onOneLine.Replace(words.Plain(c.cell(&rows[i]))))
		}
	}
	return g
}

// onOneLine keeps a line's own spaces, by which a command such as df lines up its output.
var onOneLine = strings.NewReplacer("\n", " ", "\t", " ")

func cellText(v value.Value) string {
	list, isList := value.Plain(v).(*value.List)
	if !isList || list.Len() == 0 {
		return value.Str(v)
	}
	items := make([]string, list.Len())
	for i := range items {
		items[i] = value.Str(list.Items[i])
	}
	return strings.Join(items, ", ")
}

// rowsOf also returns the keys of the rows' fields, in the order that they first came.
func rowsOf(sections []section, spread bool, o Options) ([]row, []value.Value) {
	var rows []row
	keys := value.NewMap()
	for _, s := range sections {
		allSucceeded := !slices.ContainsFunc(s.returns, fellShort)
		for i := range s.returns {
			ret := &s.returns[i]
			own := hostRows(ret, spread, o)
			if len(own) == 0 {
				own = []row{{}}
			}
			for _, r := range own {
				if r.step, r.host = s.step, ret.Host; r.status == "" && !allSucceeded {
					r.status = string(ret.Status)
				}
				for key := range r.fields.All() {
					keys.Set(key, nil)
				}
				rows = append(rows, r)
			}
		}
	}
	return rows, keys.Keys()
}

func hostRows(ret *result.Return, spread bool, o Options) (rows []row) {
	if ret.Shape == result.OfValue && ret.Answered() {
		return valueRows(withoutPID(ret.Data), spread)
	}
	// A run of states has its messages in the column of their comments.
	message := func(status, text string) row {
		if strings.HasPrefix(ret.Function, "state.") || ret.Shape != result.OfValue {
			return row{status: status, fields: value.MapOf("state", "", "comment", words.Line(text))}
		}
		return row{status: status, value: text}
	}
	for _, s := range inRunOrder(ret.States) {
		if o.StateVerbose || s.Verdict != result.True || s.Changed() {
			comment := s.Reason()
			if s.Why != "" {
				comment += " (" + s.Why + ")"
			}
			rows = append(rows, row{status: s.Outcome(), fields: value.MapOf("state", stateTitle(&s), "comment", words.Line(comment))})
		}
	}
	for _, text := range ret.Errors {
		rows = append(rows, message(string(ret.Status), result.FirstLine(text)))
	}
	if !ret.Answered() || len(rows) == 0 {
		rows = append(rows, message(ret.Outcome(false), ret.Cause))
	}
	return rows
}

// valueRows spreads maps over columns, if it may.
func valueRows(v value.Value, spread bool) (rows []row) {
	item := func(key string, v value.Value) row {
		if fields, isMap := value.Plain(v).(*value.Map); isMap && spread {
			return row{key: key, fields: fields}
		}
		return row{key: key, value: cellText(v)}
	}
	switch v := value.Plain(v).(type) {
	case *value.List:
		for i := range v.Len() {
			rows = append(rows, item("", v.Items[i]))
		}
	case *value.Map:
		for key, inner := range v.All() {
			rows = append(rows, item(value.Str(key), inner))
		}
		if spread && slices.ContainsFunc(rows, func(r row) bool { return r.fields == nil }) {
			return []row{{fields: v}}
		}
	default:
		for line := range splitlines.Seq(value.Str(v), false) {
			rows = append(rows, row{value: line})
		}
	}
	return rows
}

func (g grid) write(out buffer) {
	if len(g) == 0 {
		return
	}
	widths := make([]int, len(g[0]))
	for _, cells := range g {
		for i, cell := range cells {
			widths[i] = max(widths[i], min(ansi.StringWidth(cell), widestPadding))
		}
	}
	for _, cells := range g {
		var line strings.Builder
		for i, cell := range cells {
			line.WriteString(cell + strings.Repeat(" ", 2+max(0, widths[i]-ansi.StringWidth(cell))))
		}
		out.put(strings.TrimRight(line.String(), " ") + "\n")
	}
}
