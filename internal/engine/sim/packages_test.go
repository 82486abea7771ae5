package sim

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/scenario"
	"github.com/sshplan/sshplan/sshexec"
)

var aptInstall = regexp.MustCompile(`(?m)apt-get .* install (.*)$`)

// serveApt stands in for the real pkg module's listing and its transaction. A package counts as one of the host's files.
func (h *host) serveApt(script string) (out sshexec.Output, endsAt time.Time) {
	now := time.Now()
	record := func(name string) string { return "install ok installed\t" + name + "\tamd64\t1.0\n" }
	install := aptInstall.FindStringSubmatch(script)
	if install == nil {
		out.Stdout = "apt-get\n" + record("dpkg")
		for _, name := range slices.Sorted(maps.Keys(h.files)) {
			out.Stdout += record(name)
		}
		return out, now
	}
	if strings.Contains(script, "plan_refresh") {
		out.Stdout = "\n@plan refreshed 0\n"
	}
	out.Stdout += "\n@plan changes\n"
	for name := range strings.FieldsSeq(install[1]) {
		if !h.files[name] {
			h.files[name], out.Stdout = true, out.Stdout+"+"+record(name)
			h.note(scenario.Mark{Name: name}, now, now)
		}
	}
	return out, now.Add(50 * time.Millisecond)
}

// aggregated installs its second package early. The restart for that comes only with a resume.
func aggregated() *scenario.Scenario {
	return &scenario.Scenario{Command: "apply", Steps: []*scenario.Step{
		{ID: "s1", Kind: scenario.Apply, Hosts: scenario.Names(1)[:1], States: []*scenario.State{
			{ID: "s1_1", Kind: scenario.File, Package: true},
			{ID: "s1_2", Kind: scenario.Command, Outcome: scenario.FailsOnce, Conditions: scenario.Conditions{Failhard: true}},
			{ID: "s1_3", Kind: scenario.File, Package: true},
			{ID: "s1_4", Kind: scenario.File, Package: true, Conditions: on("require", "s1_2")},
			{ID: "s1_5", Kind: scenario.Service, Conditions: on("watch", "s1_3")},
		}},
	}}
}

func TestSweepOfRequestsWithAggregate(t *testing.T) { sweep(t, aggregated(), everyKind) }
func TestSweepOfBytesWithAggregate(t *testing.T)    { sweep(t, aggregated(), everyByte) }
