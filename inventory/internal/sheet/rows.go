package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// maxColumns is Excel's limit. The parser takes some fifty bytes for each cell, even an empty one.
const maxColumns = 16384

// A Row has its cells up to the last that is filled, without the space around them.
type Row struct {
	Line  int
	Cells []string
}

// Cell returns "" for the column -1, and beyond the last cell.
func (r Row) Cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

var (
	errQuote = errors.New(`a quote is not closed, or text follows it; inside a quoted cell, write "" for a quote`)
	errWide  = errors.New("the row has more cells than the header; put quotes around a cell that holds the separator")
)

// Rows yields the rows below the header, but no empty one, comment or repeated header. An error comes
// with its row's line, and is the last.
func (s *Sheet) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		number := s.bodyLine
		for line := range strings.Lines(s.body) {
			if strings.Count(line, string(s.separator)) > maxColumns {
				yield(Row{Line: number}, fmt.Errorf("the row has more than %d cells", maxColumns))
				return
			}
			number++
		}
		reader := newReader(s.body, s.separator)
		for {
			cells, line, err := s.read(reader)
			if errors.Is(err, io.EOF) {
				return
			}
			if err == nil && s.isFiller(cells) {
				continue
			}
			for len(cells) > 0 && cells[len(cells)-1] == "" {
				cells = cells[:len(cells)-1]
			}
			if len(cells) > len(s.Columns) {
				err = errWide
			}
			if !yield(Row{s.bodyLine + line - 1, slices.Clone(cells)}, err) || err != nil {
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

var errorCell = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])$`)

// IsErrorCell reports whether a cell holds what a failed formula leaves, such as #REF! or #N/A.
func IsErrorCell(cell string) bool { return errorCell.MatchString(cell) }

func (s *Sheet) isFiller(cells []string) bool {
	// A rule or a fence, as around a table in Markdown, counts as empty.
	isText := func(cell string) bool { return strings.Trim(cell, "-=:+`") != "" }
	isComment := strings.HasPrefix(cells[0], "#") && !IsErrorCell(cells[0]) && (s.Name == 0 || s.Address == 0 || strings.HasPrefix(cells[0], "# ") || len(cells) == 1)
	return !slices.ContainsFunc(cells, isText) || isComment ||
		slices.EqualFunc(cells, s.Columns, func(cell, column string) bool { return columnName(cell) == column })
}
