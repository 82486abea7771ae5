package output

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// PrintPatches writes what pkg.pending gave: as a table in which equal hosts share a row or, in a format other than highstate, as it is.
func PrintPatches(w io.Writer, r *result.Report, o Options) error {
	if o.Format != "" && o.Format != Highstate && o.Format != Table {
		return Print(w, r, o)
	}
	limit := 4
	if o.Verbose {
		limit = math.MaxInt
	}
	var rows []result.Return
	hosts := map[string][]string{}
	keyOf := func(ret *result.Return) string {
		if ret.Status != result.Succeeded {
			return string(ret.Status) // the ending says why
		}
		return value.Repr(ret.Data)
	}
	for _, ret := range r.Returns(r.Course().JID) {
		key := keyOf(&ret)
		if hosts[key] == nil {
			rows = append(rows, ret)
		}
		hosts[key] = append(hosts[key], ret.Host)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(rows) > 0 {
		fmt.Fprintln(table, "HOSTS\tUPGRADES\tSECURITY\tHELD\tKEPT BACK\tRUNNING KERNEL\tNEWEST KERNEL\tREBOOT REQUIRED")
	}
	for _, ret := range rows {
		cells := []string{words.Some(hosts[keyOf(&ret)], limit)}
		pending, _ := ret.Data.(*value.Map)
		for _, key := range []string{"upgrades", "security", "held", "kept_back", "running_kernel", "newest_kernel", "reboot_required"} {
			v, _ := pending.Get(key)
			cells = append(cells, words.Line(patchCell(v, limit)))
		}
		if ret.Status != result.Succeeded {
			cells[1] = string(ret.Status)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// patchCell gives a list of packages as its length and its first names.
func patchCell(v value.Value, limit int) string {
	var items []value.Value
	switch v := v.(type) {
	case nil:
		return "?"
	case bool:
		return map[bool]string{true: "yes", false: "no"}[v]
	case *value.Map:
		items = v.Keys()
	case *value.List:
		items = v.Items
	default:
		return value.Str(v)
	}
	var names []string
	for _, item := range items {
		names = append(names, value.Str(item))
	}
	if slices.Sort(names); len(names) == 0 {
		return "0"
	}
	if shown := limit / 2; len(names) > shown {
		return fmt.Sprintf("%d (%s, ...)", len(names), strings.Join(names[:shown], ", "))
	}
	return fmt.Sprintf("%d (%s)", len(names), strings.Join(names, ", "))
}
