package output

import (
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
)

// summary is Salt's _print_returns_summary. It also names the hosts that were not started.
func summary(r *result.Report, verbose bool) string {
	const dashes = "-------------------------------------------\n"
	overall := result.ByHostOverall(r.Outcomes())
	hosts := map[result.Status][]string{}
	for i := range overall {
		hosts[overall[i].Status] = append(hosts[overall[i].Status], overall[i].Host)
	}
	returned := len(hosts[result.Succeeded]) + len(hosts[result.Failed])
	var text strings.Builder
	text.WriteString("\n\n" + dashes + "Summary\n" + dashes)
	fmt.Fprintf(&text, "# of minions targeted: %d\n", len(overall))
	fmt.Fprintf(&text, "# of minions returned: %d\n", returned)
	fmt.Fprintf(&text, "# of minions that did not return: %d\n", len(overall)-returned)
	fmt.Fprintf(&text, "# of minions with errors: %d\n", len(hosts[result.Failed]))
	name := func(label string, status result.Status) {
		if len(hosts[status]) > 0 {
			fmt.Fprintf(&text, "Minions %s: %s\n", label, words.Line(strings.Join(hosts[status], " ")))
		}
	}
	if verbose {
		name("not connected", result.Unreachable)
		name("not responding", result.Unknown)
		name("with failures", result.Failed)
	}
	name("still running", result.Running)
	name("interrupted", result.Paused)
	name("not started", result.NotStarted)
	return text.String() + dashes
}
