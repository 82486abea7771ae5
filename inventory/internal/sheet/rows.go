package sheet

import (
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// A Row has a cell for each column, without the space around it.
type Row struct {
	Line  int
	Cells []string
}

// Cell returns "" for the column -1.
func (r Row) Cell(column int) string {
	if column < 0 {
		return ""
	}
	return r.Cells[column]
}

var (
	errQuote = errors.New(`a quote is not closed, or text follows it; inside a quoted cell, write "" for a quote`)
	errWide  = errors.New("the row has more cells than the header; put quotes around a cell that holds the separator")
)

// Rows yields the rows below the header, but no empty one, comment or repeated header. An error comes
// with its row's line, and is the last. A row's cells are good only until the next.
func (s *Sheet) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		reader := newReader(s.body, s.separator)
		reader.ReuseRecord = true
		row := Row{Cells: make([]string, len(s.Columns))}
		for {
			cells, line, err := s.read(reader)
			if errors.Is(err, io.EOF) {
				return
			}
			row.Line = s.bodyLine + line - 1
			if err == nil && s.isFiller(cells) {
				continue
			}
			if err == nil && slices.ContainsFunc(cells[min(len(cells), len(s.Columns)):], isFilled) {
				err = errWide
			}
			clear(row.Cells[copy(row.Cells, cells):])
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

var spaceAfterQuote = regexp.MustCompile(`" +([,;\t|\n]|$)`)

// read is strict, since a quote that is left open would swallow the rows below it. It forgives only
// what cannot do that: a quote within a bare cell, as in 19" rack, and space after a quoted one.
func (s *Sheet) read(reader *csv.Reader) (cells []string, line int, err error) {
	start := reader.InputOffset()
	cells, err = reader.Read()
	if fault, is := errors.AsType[*csv.ParseError](err); is {
		again := newReader(spaceAfterQuote.ReplaceAllString(s.body[start:reader.InputOffset()], `"$1`), s.separator)
		again.LazyQuotes = errors.Is(err, csv.ErrBareQuote)
		line = fault.StartLine
		if cells, err = again.Read(); err != nil {
			return nil, line, errQuote
		}
	} else if err != nil {
		return nil, 0, err
	} else {
		line, _ = reader.FieldPos(0)
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
		// ="010" is how an export keeps Excel from dropping the zero.
		if len(cells[i]) > 2 && strings.HasPrefix(cells[i], `="`) && strings.HasSuffix(cells[i], `"`) {
			cells[i] = cells[i][2 : len(cells[i])-1]
		}
	}
	return cells, line, nil
}

func isFilled(cell string) bool { return cell != "" }

func (s *Sheet) isFiller(cells []string) bool {
	// A rule, as in a table that Markdown or psql has drawn, counts as empty.
	isText := func(cell string) bool { return strings.Trim(cell, "-=:+") != "" }
	isComment := strings.HasPrefix(cells[0], "#") && (s.Name == 0 || s.Address == 0 || strings.HasPrefix(cells[0], "# ") || len(cells) == 1)
	return !slices.ContainsFunc(cells, isText) || isComment ||
		slices.EqualFunc(cells, s.Columns, func(cell, column string) bool { return columnName(cell) == column })
}
