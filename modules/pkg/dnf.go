package pkg

import (
	"slices"

	"github.com/sshplan/sshplan/modules"
)

// dnf is the driver for dnf 4: Red Hat 8 to 10 with its relatives, and Amazon Linux 2023.
type dnf struct{ redHat }

func newDnf() dnf {
	return dnf{redHat{program: "dnf", quiet: []string{"-q"}, noMatch: noMatchingPackages, spell: spellAsYum}}
}

func (d dnf) refresh(o options, strict bool) string {
	return d.caching(o, strict).add("makecache", "--refresh").String()
}

func (d dnf) leftovers(o options, how scope, rehearse bool) string {
	// The setting, unlike the flag, also suits a dnf 5 that a job of an earlier release took for dnf 4.
	all := unbarred(o)
	all.SetOpt, all.DisableExcludes = append(slices.Clip(o.SetOpt), "disable_excludes="+all.DisableExcludes), ""
	return d.withRehearsal(d.upgrades(all, how), o, how, rehearse)
}

func (dnf) lockMessage(out modules.Output) string {
	// A job of an earlier release may have taken dnf 5 for dnf 4.
	return rpmLockMessage(out, "already locked by", dnf5Busy)
}
