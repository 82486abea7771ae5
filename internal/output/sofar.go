package output

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
)

// ChangesSoFar writes what a job has done, for an operator who is asked to approve the rest.
func ChangesSoFar(w io.Writer, r *result.Report) {
	const mostLines, mostHosts = 30, 6
	var lines []string
	hosts := map[string][]string{}
	add := func(line, host string) {
		if hosts[line] == nil {
			lines = append(lines, line)
		}
		hosts[line] = append(hosts[line], host)
	}
	for _, o := range r.Outcomes() {
		for _, ret := range o.Returns {
			if ret.Status != result.NotStarted && (ret.Status != result.Succeeded || !ret.Changed()) {
				add(cmp.Or(o.Name, o.Function)+" "+ret.Outcome(false), ret.Host)
			}
			for i := range ret.States {
				if s := &ret.States[i]; s.Changed() {
					add(s.Label()+" "+s.Outcome(), ret.Host)
				}
			}
			installed := ret.Installed()
			for _, name := range slices.Sorted(maps.Keys(installed)) {
				add("package "+name+" is now "+installed[name], ret.Host)
			}
		}
	}
	for _, warning := range r.Warnings() {
		for _, host := range warning.Hosts {
			add("warning: "+warning.Text, host)
		}
	}
	if len(lines) == 0 {
		fmt.Fprintln(w, "Nothing has changed so far.")
		return
	}
	fmt.Fprintln(w, "So far:")
	for _, line := range lines[:min(len(lines), mostLines)] {
		fmt.Fprintln(w, "  "+words.Line(words.Some(hosts[line], mostHosts)+": "+words.Cut(words.Line(line), 2*endingWidth)))
	}
	if len(lines) > mostLines {
		fmt.Fprintf(w, "  and %d more; 'plan jobs %s' shows all.\n", len(lines)-mostLines, r.Course().JID)
	}
}
