package client

import (
	"fmt"

	"github.com/sshplan/sshplan/internal/value"
)

// Row is one row of a table. A column that it lacks is empty.
type Row map[string]string

// Table is the answer to a query.
type Table struct {
	Columns []string
	Rows    []Row
}

// NewTable takes records of which the first names the columns.
func NewTable(records [][]string) (Table, error) {
	if len(records) == 0 {
		return Table{}, nil
	}
	t := Table{Columns: records[0]}
	for _, record := range records[1:] {
		if len(record) != len(t.Columns) {
			return Table{}, fmt.Errorf("The answer has a row of %d values for %d columns", len(record), len(t.Columns))
		}
		row := Row{}
		for i, column := range t.Columns {
			row[column] = record[i]
		}
		t.Rows = append(t.Rows, row)
	}
	return t, nil
}

// Find returns the first row with that text in a column, or nil.
func (t Table) Find(column, text string) Row {
	for _, row := range t.Rows {
		if row[column] == text {
			return row
		}
	}
	return nil
}

// Column returns one column's values.
func (t Table) Column(name string) []string {
	values := make([]string, len(t.Rows))
	for i, row := range t.Rows {
		values[i] = row[name]
	}
	return values
}

// Map returns a row with its columns in order.
func (t Table) Map(row Row) *value.Map {
	m := value.NewMap()
	for _, column := range t.Columns {
		m.Set(column, row[column])
	}
	return m
}

// List returns each row as a map.
func (t Table) List() *value.List {
	list := value.NewList()
	for _, row := range t.Rows {
		list.Append(t.Map(row))
	}
	return list
}
