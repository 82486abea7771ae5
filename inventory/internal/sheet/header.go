// Package sheet reads a table of hosts as spreadsheets export it. It finds the
// header and the separator by the names of the columns.
package sheet

import (
	"encoding/csv"
	"slices"
	"strings"
	"unicode"
)

// The header must end within so many rows and bytes.
const (
	maxTitleRows = 50
	maxHeadBytes = 256 << 10
)

// The names of columns, as fold gives them. Of two for one thing, the earlier wins.
var (
	nameColumns    = []string{"name", "host", "hostname", "servername", "server", "fqdn"}
	addressColumns = []string{"address", "ip", "ipaddress", "ipaddr", "ipv4", "ipv4address", "ansiblehost", "host", "hostname", "fqdn"}
	portColumns    = []string{"port", "sshport", "ansibleport"}
	userColumns    = []string{"user", "username", "sshuser", "ansibleuser"}
)

// A Sheet is a table whose header has been found.
type Sheet struct {
	// Columns holds each column's title in lower case, with "_" between its words. It is "" for one without a title.
	Columns []string
	// These are indexes of Columns, or -1.
	Name, Address, Port, User int
	// Line is that of the header.
	Line int

	separator rune
	// body is the text after the header, which begins on the line bodyLine.
	body     string
	bodyLine int
}

// Find returns the sheet whose header is the row with the most known columns, or nil if no row has a name or an address.
func Find(text string) *Sheet {
	var best *Sheet
	for _, separator := range ",;\t|" {
		reader := newReader(text[:min(len(text), maxHeadBytes)], separator)
		reader.LazyQuotes = true
		for range maxTitleRows {
			cells, err := reader.Read()
			if err != nil {
				break
			}
			s := withHeader(cells)
			if (s.Name >= 0 || s.Address >= 0) && (best == nil || slices.Compare(s.merit(), best.merit()) > 0) {
				end := reader.InputOffset()
				s.Line, _ = reader.FieldPos(0)
				s.separator, s.body, s.bodyLine = separator, text[end:], 1+strings.Count(text[:end], "\n")
				best = s
			}
		}
	}
	return best
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

func withHeader(cells []string) *Sheet {
	s := &Sheet{Columns: make([]string, len(cells))}
	folded := make([]string, len(cells))
	for i, cell := range cells {
		s.Columns[i] = columnName(cell)
		folded[i] = fold(s.Columns[i])
	}
	take := func(names []string) int {
		for _, name := range names {
			if i := slices.Index(folded, name); i >= 0 {
				folded[i] = ""
				return i
			}
		}
		return -1
	}
	s.Name, s.Address, s.Port, s.User = take(nameColumns), take(addressColumns), take(portColumns), take(userColumns)
	return s
}

func columnName(title string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(title), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && !strings.ContainsRune("_-.", r)
	}), "_")
}

// fold makes one name of "IP address", "ip-address" and "IPAddress".
var fold = strings.NewReplacer("_", "", "-", "", ".", "").Replace

// Known returns how many of the name, address, port and user have a column.
func (s *Sheet) Known() int {
	return len(slices.DeleteFunc([]int{s.Name, s.Address, s.Port, s.User}, func(i int) bool { return i < 0 }))
}

// titled returns how many columns have a title.
func (s *Sheet) titled() int {
	return len(slices.DeleteFunc(slices.Clone(s.Columns), func(name string) bool { return name == "" }))
}

func (s *Sheet) merit() []int { return []int{s.Known(), s.titled()} }
