package sim

import (
	"fmt"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/scenario"
)

func on(kind, target string) scenario.Conditions {
	return scenario.Conditions{Requisites: []scenario.Requisite{{Kind: kind, Targets: []string{target}}}}
}

// upgrade rolls over two hosts. The second fails until it is mended, which fires a rollback.
func upgrade() *scenario.Scenario {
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

// reconfigure is smaller, since it runs once for each byte of its journal. Its restart comes only with a resume.
func reconfigure() *scenario.Scenario {
	return &scenario.Scenario{Command: "run", Steps: []*scenario.Step{
		{ID: "s1", Kind: scenario.Apply, Hosts: scenario.Names(1)[:1], States: []*scenario.State{
			{ID: "s1_1", Kind: scenario.File},
			{ID: "s1_2", Kind: scenario.Command, Outcome: scenario.FailsOnce, Conditions: scenario.Conditions{Failhard: true}},
			{ID: "s1_3", Kind: scenario.Service, Conditions: on("watch", "s1_1")},
		}},
	}}
}

// neighbours has one group of files and guarded commands, and a restart that depends on two of them.
func neighbours() *scenario.Scenario {
	return &scenario.Scenario{Command: "apply", RerunUnknown: true, Steps: []*scenario.Step{
		{ID: "s1", Kind: scenario.Apply, Hosts: scenario.Names(1)[:1], States: []*scenario.State{
			{ID: "s1_1", Kind: scenario.File},
			{ID: "s1_2", Kind: scenario.File},
			{ID: "s1_3", Kind: scenario.Command, Conditions: scenario.Conditions{Guard: scenario.Guard{Kind: "unless", Skips: true}}},
			{ID: "s1_4", Kind: scenario.Command, Millis: 50, Conditions: scenario.Conditions{Guard: scenario.Guard{Kind: "unless"}}},
			{ID: "s1_5", Kind: scenario.File, Conditions: on("require", "s1_4")},
			{ID: "s1_6", Kind: scenario.Service, Conditions: scenario.Conditions{Requisites: []scenario.Requisite{{Kind: "watch", Targets: []string{"s1_2", "s1_5"}}}}},
		}},
	}}
}

func TestSweepOfRequests(t *testing.T)         { sweep(t, upgrade(), everyKind) }
func TestSweepOfRequestsInAGroup(t *testing.T) { sweep(t, neighbours(), everyKind) }
func TestSweepOfBytes(t *testing.T)            { sweep(t, reconfigure(), everyByte) }
func TestSweepOfBytesInAGroup(t *testing.T)    { sweep(t, neighbours(), everyByte) }

// everyKind tries every fault at every request, at both ends of every write, and at every sync.
func everyKind(at point, size int) (faults []fault) {
	for _, k := range kindsAt[at.Phase] {
		for detail := range uint64(3) {
			faults = append(faults, fault{point: at, Kind: k, Byte: size * int(detail%2), Detail: uint64(at.Number) + detail})
		}
	}
	return faults
}

// everyByte tears every write at every byte. The faults that can do so take turns.
func everyByte(at point, size int) (faults []fault) {
	tearing := []kind{kill, diskFull, powerCut}
	for b := range size {
		faults = append(faults, fault{point: at, Kind: tearing[b%len(tearing)], Byte: b, Detail: uint64(b)})
	}
	return faults
}

// sweep runs a scenario once for each fault at each of its points. Without -full it takes a sample of them.
func sweep(t *testing.T, s *scenario.Scenario, faultsAt func(at point, size int) []fault) {
	t.Parallel()
	r, count := newRunner(t), newCount()
	var all []fault
	r.judge(s, 0, func(at point, size int) (fault, bool) {
		all = append(all, faultsAt(at, size)...)
		return fault{}, false
	})
	stride := len(all) / 12
	if *full {
		stride = 1
	}
	for i := 0; i < len(all); i += stride {
		v := r.judge(s, 0, listed(all[i]))
		r.check(v, fmt.Sprint("the sweep, at ", all[i]))
		count.add(v)
	}
	t.Log(count)
}
