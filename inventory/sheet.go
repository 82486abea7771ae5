package inventory

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory/internal/ansible"
	"github.com/sshplan/sshplan/inventory/internal/sheet"
)

func isSheetFile(path string) bool {
	return slices.Contains([]string{".csv", ".tsv", ".tab"}, strings.ToLower(filepath.Ext(path)))
}

var (
	// plainHeader matches no section of INI, item of YAML or "Host *".
	plainHeader = regexp.MustCompile(`^[^-#\[{][^:=*{]*$`)
	// sshDirective matches what usually follows a Host line.
	sshDirective = regexp.MustCompile(`(?i)^(host|hostname|match|user|port|identit\w+|proxy\w+|forward\w+)\s`)
)

// findSheet returns nil if the file is not a table. Without the extension of one, it takes more to
// believe in a header, as a list may have a host named "server".
func findSheet(path, text string) *sheet.Sheet {
	s := sheet.Find(text)
	if s == nil || isSheetFile(path) {
		return s
	}
	lines := strings.SplitN(text, "\n", s.Line+1)
	header, above := strings.TrimSpace(lines[s.Line-1]), slices.Collect(contentLines(strings.Join(lines[:s.Line-1], "\n")))
	if !plainHeader.MatchString(header) || slices.ContainsFunc(above, func(line string) bool { return ansible.IsSection(line) || strings.HasSuffix(line, ":") }) {
		return nil
	}
	if s.Known() > 1 {
		return s
	}
	firstRow := ""
	for firstRow = range contentLines(strings.Join(lines[s.Line:], "")) {
		break
	}
	if len(above) > 0 || header == "server" || header == "host" || firstRow == "" || sshDirective.MatchString(firstRow) {
		return nil
	}
	return s
}

// hasRowsAndColumns is false for one row or one column, which needs no header: it is a plain list.
func hasRowsAndColumns(text string) bool {
	rows, wide := 0, false
	for line := range contentLines(text) {
		rows, wide = rows+1, wide || strings.ContainsAny(strings.Trim(line, ",;"), ",;\t|")
	}
	return rows > 1 && wide
}

// sheetSettings are the further columns that are settings of a roster. Those for passwords are no grains.
var sheetSettings = map[string]string{
	"group": "groups", "groups": "groups", "sudo": "sudo",
	"password": "passwd", "passwd": "passwd", "ssh_password": "passwd", "sudo_password": "sudo_password",
}

var (
	secretColumn = regexp.MustCompile(`passw|passphrase|secret|token`)
	// What spreadsheets and databases write for an empty cell.
	placeholders = []string{"-", "–", "—", "n/a", "na", "nan", "null", "none", `\n`}
	totalsRow    = regexp.MustCompile(`(?i)^(grand |sub)?(totals?|sum|count):?$`)
)

type sheetReader struct {
	*loader
	*sheet.Sheet
	file string
	// rows holds the row that each host was first seen in.
	rows map[string]*sheet.Row
}

func (l *loader) readSheet(path string, s *sheet.Sheet) error {
	titled := map[string]bool{}
	for _, name := range s.Columns {
		if titled[name] && name != "" {
			return errorAt(value.Origin{File: path, Line: s.Line}, "two columns are named '%s'; rename or remove one", name)
		}
		titled[name] = true
	}
	r := sheetReader{loader: l, Sheet: s, file: path, rows: map[string]*sheet.Row{}}
	for row, err := range s.Rows() {
		at := value.Origin{File: path, Line: row.Line}
		if err != nil {
			return errorAt(at, "%w", err)
		}
		if r.isRemark(row) {
			l.warn(errorAt(at, "this row is taken for a remark or a total, not for a host").Error())
			continue
		}
		if err := r.addRow(&row, at); err != nil {
			return err
		}
	}
	return nil
}

// isRemark holds for a heading or a note, which has words in its first cell alone, and for a row of totals.
func (r sheetReader) isRemark(row sheet.Row) bool {
	filled := slices.DeleteFunc(slices.Clone(row.Cells), func(cell string) bool { return cell == "" })
	return (len(filled) == 1 && strings.Contains(filled[0], " ") && len(r.Columns) > 1) ||
		(totalsRow.MatchString(filled[0]) && !strings.ContainsAny(row.Cell(r.Address), ".:"))
}

func (r sheetReader) addRow(row *sheet.Row, at value.Origin) error {
	for _, column := range []int{r.Name, r.Address, r.Port, r.User} {
		if sheet.IsErrorCell(row.Cell(column)) {
			return errorAt(at, "the column '%s' has the spreadsheet's error %s", r.Columns[column], row.Cells[column])
		}
		if slices.Contains(placeholders, strings.ToLower(row.Cell(column))) {
			r.warn(fmt.Sprintf("%s: in the column '%s', %q is taken for an empty cell", r.file, r.Columns[column], row.Cells[column]))
			row.Cells[column] = ""
		}
	}
	named := cmp.Or(row.Cell(r.Name), row.Cell(r.Address))
	if named == "" {
		return errorAt(at, "the row has no name or address; fill it in, or remove the row")
	}
	names, err := parseAddresses(named, at)
	if err != nil {
		return err
	}
	addresses := names
	if text := row.Cell(r.Address); text != "" && text != named {
		if addresses, err = parseAddresses(text, at); err != nil {
			return err
		}
		r.warnIfLiteral(setting{name: "the address", value: addresses[0].host, at: at}, addressWording, noEnvironment)
	}
	if err := checkPairs(named, len(names), len(addresses), at); err != nil {
		return err
	}
	settings := r.settings(row, at)
	if err := r.makeRoom(len(names), sizeOf(settings), at); err != nil {
		return err
	}
	for i, name := range names {
		if first := r.rows[name.host]; first != nil && !slices.Equal(first.Cells, row.Cells) {
			return errorAt(at, "%s is also on line %d, with other values; keep one row", name.host, first.Line)
		}
		r.rows[name.host] = row
		address := &addresses[min(i, len(addresses)-1)]
		r.add(name.host, at, func(h *Host) error {
			login := address.settings()
			if address.host == h.ID() {
				login = login[1:] // so that an address from another source stays
			}
			return applyRoster(h, append(login, settings...))
		})
	}
	return nil
}

// settings returns what a row says beyond a name and an address, as a roster would.
func (r sheetReader) settings(row *sheet.Row, at value.Origin) []setting {
	var settings []setting
	add := func(name string, v value.Value) {
		s := setting{name: name, value: v, at: at}
		r.warnIfLiteral(s, rosterWordings[name], noEnvironment)
		settings = append(settings, s)
	}
	grains := value.NewMap()
	for i, cell := range row.Cells {
		switch name := r.Columns[i]; {
		case cell == "" || i == r.Name || i == r.Address:
		case i == r.Port:
			add("port", cell)
		case i == r.User:
			add("user", cell)
		case name == "" && i > 0: // the first is often the rows' numbers
			r.warn(fmt.Sprintf("%s:%d: column %d has no title, and is left out", r.file, r.Line, i+1))
		case rosterWordings[sheetSettings[name]] == passwordWording:
			add(sheetSettings[name], cell)
		case name != "":
			if sheetSettings[name] != "" {
				add(sheetSettings[name], strings.ReplaceAll(cell, ";", ","))
			}
			if secretColumn.MatchString(name) {
				r.hide(cell)
			}
			grains.SetAt(name, cellValue(cell), at, at)
		}
	}
	if grains.Len() > 0 {
		add("grains", grains)
	}
	return settings
}

// cellValue leaves as text all that might print differently as a number, such as 010 and 1.10, and Norway's "no".
func cellValue(cell string) value.Value {
	if n, err := strconv.Atoi(cell); err == nil && strconv.Itoa(n) == cell {
		return n
	}
	if strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false") {
		return strings.EqualFold(cell, "true")
	}
	return cell
}
