package job

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/sshplan/sshplan/internal/pins"
	"github.com/sshplan/sshplan/internal/result"
)

// VersionsOf returns the versions that another job has tested. They go on record, so that they travel with a handover.
func (j *Job) VersionsOf(jid string) (*pins.Set, error) {
	load, _ := j.pins.LoadOrStore(jid, sync.OnceValues(func() (*pins.Set, error) {
		if set, found := j.Record.Pins(jid); found {
			return set, nil
		}
		report, err := j.Others.Report(jid)
		if err != nil {
			return nil, fmt.Errorf("the versions of job %s: %w", jid, err)
		}
		set, err := TestedIn(report)
		if err == nil {
			j.Record.SavePins(jid, set)
			j.WarnIfNoneTested(set)
		}
		return set, err
	}))
	return load.(func() (*pins.Set, error))()
}

// WarnIfNoneTested tells the operator of versions that hold back every upgrade.
func (j *Job) WarnIfNoneTested(set *pins.Set) {
	if len(set.Versions) == 0 {
		j.Warn(set.From + " changed no package, so the hosts that keep to its versions get no upgrade")
	}
}

// TestedIn returns the versions that a job installed, or predicted, on the hosts where all of it went well.
func TestedIn(report *result.Report) (*pins.Set, error) {
	jid, outcomes := report.Course().JID, report.Outcomes()
	well := map[string]bool{}
	for _, ret := range result.ByHostOverall(outcomes) {
		well[ret.Host] = ret.Status == result.Succeeded || ret.Status == result.NotStarted
	}
	var returns []result.Return
	for _, o := range outcomes {
		returns = append(returns, slices.DeleteFunc(o.Returns, func(ret result.Return) bool { return !well[ret.Host] || ret.Status != result.Succeeded })...)
	}
	if len(returns) == 0 {
		return nil, fmt.Errorf("job %s has succeeded on no host, so it has tested no version", jid)
	}
	set := Tested("job "+jid, returns)
	byHost, alike := map[string][]result.Return{}, map[string]int{}
	for _, ret := range returns {
		byHost[ret.Host] = append(byHost[ret.Host], ret)
	}
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		versions := Tested("", byHost[host]).Versions
		// A host that changed no package may only have been a bystander, as a balancer is.
		if len(versions) == 0 {
			continue
		}
		key := fmt.Sprint(versions)
		if _, known := alike[key]; !known {
			alike[key], set.Own = len(set.Own), append(set.Own, pins.Hosts{Versions: versions})
		}
		set.Own[alike[key]].Names = append(set.Own[alike[key]].Names, host)
	}
	return set, nil
}

// Tested returns the versions in some returns.
func Tested(from string, returns []result.Return) *pins.Set {
	set := &pins.Set{From: from, Versions: map[string][]string{}}
	for i := range returns {
		for name, version := range returns[i].Installed() {
			if at, known := slices.BinarySearch(set.Versions[name], version); !known {
				set.Versions[name] = slices.Insert(set.Versions[name], at, version)
			}
		}
	}
	return set
}
