package sim

import (
	"fmt"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/scenario"
)

// swept is a rolling upgrade. Its second host fails until it is mended, which fires a rollback.
func swept() *scenario.Scenario {
	on := func(kind, target string) scenario.Conditions {
		return scenario.Conditions{Requisites: []scenario.Requisite{{Kind: kind, Targets: []string{target}}}}
	}
	hosts := scenario.Names(2)[:2]
	return &scenario.Scenario{Command: "run", Steps: []*scenario.Step{
		{ID: "s1", Kind: scenario.Apply, Hosts: hosts, Jinja: true, Rollout: scenario.Rollout{Batch: []int{1}}, States: []*scenario.State{
			{ID: "s1_1", Kind: scenario.NestedCall, States: []*scenario.State{{ID: "s1_1_1", Kind: scenario.Command}}},
			{ID: "s1_2", Kind: scenario.File},
			{ID: "s1_3", Kind: scenario.Command, Outcome: scenario.FailsUntilMended, Only: hosts[1], Conditions: scenario.Conditions{Attempts: 2, Failhard: true}},
			{ID: "s1_4", Kind: scenario.Service, Conditions: on("watch", "s1_2")},
			{ID: "s1_5", Kind: scenario.Reboot, Conditions: on("onchanges", "s1_4")},
		}},
		{ID: "s2", Kind: scenario.Call, Hosts: hosts[:1], Conditions: on("onfail", "s1"), States: []*scenario.State{{ID: "s2_1", Kind: scenario.Command}}},
	}}
}

// TestSweep strikes one scenario with each fault at each point, one at a time.
// Without -full it takes a sample of them.
func TestSweep(t *testing.T) {
	t.Parallel()
	r, s, count := newRunner(t), swept(), newCount()
	var all []fault
	r.judge(s, 0, func(at point, size int) (fault, bool) {
		all = append(all, faultsAt(at, size)...)
		return fault{}, false
	})
	stride := len(all) / 40
	if *full {
		stride = 1
	}
	for i := 0; i < len(all); i += stride {
		v := r.judge(s, 0, listed(all[i]))
		r.check(v, fmt.Sprint("the sweep, at ", all[i]))
		count.add(v)
	}
	t.Logf("%d of %d points: %v", count.jobs, len(all), count)
}

// faultsAt gives a write every fault at its two ends. At the bytes between, those that tear it take turns.
func faultsAt(at point, size int) []fault {
	var faults []fault
	for _, k := range kindsAt[at.Phase] {
		for detail := range uint64(3) {
			faults = append(faults, fault{point: at, Kind: k, Byte: size * int(detail%2), Detail: uint64(at.Number) + detail})
		}
	}
	tearing := []kind{kill, diskFull, powerCut}
	for b := 1; b < size; b++ {
		faults = append(faults, fault{point: at, Kind: tearing[b%len(tearing)], Byte: b, Detail: uint64(b)})
	}
	return faults
}
