package pkg

import "github.com/sshplan/sshplan/modules"

// dnf5 is the driver for Fedora 41 and later.
type dnf5 struct{ redHat }

const dnf5Busy = "Failed to obtain rpm transaction lock"

// Its queries are not quiet, as that would hide their errors too.
func newDnf5() dnf5 {
	return dnf5{redHat{program: "dnf5", noMatch: noMatchingPackages + `|*'No matches found'*`, spell: spellAsDnf5, guard: dnf5LockScript.String()}}
}

func spellAsDnf5(o options) *command {
	if o.DisableExcludes == "all" {
		o.DisableExcludes = "*"
	}
	return newCommand().addEach("--setopt=disable_excludes=", o.DisableExcludes).addIf(o.SkipBroken, "--setopt=skip_broken=1")
}

// refresh always begins strictly, as dnf 5 names a repository that it skips only in its log file.
func (d dnf5) refresh(o options, strict bool) string {
	script := d.caching(o, true).add("makecache", "--refresh").String()
	if !strict {
		script += " || " + d.caching(o, false).add("makecache", "--refresh").String()
	}
	return script
}

// leftovers uses "list", which looks past holds, unless only check-update can do the filtering.
func (d dnf5) leftovers(o options, how scope, rehearse bool) string {
	all := unbarred(o)
	all.DisablePlugin = o.DisablePlugin // holds are built in
	list := d.query(all).add("list", "--upgrades").String()
	if how.given() {
		list = d.upgrades(all, how)
	}
	return d.withRehearsal(list, o, how, rehearse)
}

func (dnf5) lockMessage(out modules.Output) string {
	return rpmLockMessage(out, dnf5Busy, "system-repo.lock is held by")
}
