package pkg

import (
	"slices"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/packager"
)

// yum is the driver for yum 3: Red Hat 7 with its relatives, and Amazon Linux 2.
type yum struct{ redHat }

func newYum() yum {
	return yum{redHat{program: "yum", quiet: []string{"-q"}, noMatch: noMatchingPackages, spell: spellAsYum}}
}

func spellAsYum(o options) *command {
	return newCommand().addEach("--disableexcludes=", o.DisableExcludes).addIf(o.SkipBroken, "--skip-broken")
}

// refresh always begins strictly, as yum does not name a repository that it skips. Nor does it say
// that it fell back on the index in its cache; with timestamp_check unset, it fails instead.
func (y yum) refresh(o options, strict bool) string {
	script := y.caching(o, true).add("--setopt=*.timestamp_check=", "makecache", "fast").String()
	if !strict {
		script += " || " + y.caching(o, false).add("makecache", "fast").String()
	}
	return y.base(o).add("-q", "clean", "expire-cache").String() + " && { " + script + "; }"
}

// upgrades is not quiet, as some releases then print no rows.
func (y yum) upgrades(o options, how scope) string {
	return checkUpdate(y.withOptions(y.patient("-y"), o), how)
}

func (y yum) leftovers(o options, how scope, rehearse bool) string {
	return y.withRehearsal(y.upgrades(unbarred(o), how), forYum(o), how, rehearse)
}

// unneeded reads an autoremove that stops at its question, as repoquery is another package's program.
func (y yum) unneeded() string {
	return "log=$(\n" + rehearsal(y.declining(options{}).add("autoremove")) + `) && printf '%s\n' "$log" | sed -n 's/^---> Package \(.*\)\.[^. ]* [^ ]* will be erased$/\1/p'`
}

// forYum drops the options that only dnf needs.
func forYum(o options) options {
	o.InstallRecommends, o.NoRecommends, o.NoBest, o.AllowErasing = nil, false, false, false
	return o
}

// withoutEpochs is needed as yum reads an epoch only beside an architecture.
func withoutEpochs(items []item) []item {
	items = slices.Clone(items)
	for i := range items {
		items[i].version = packager.WithoutEpoch(items[i].version)
	}
	return items
}

func (y yum) install(items []item, o options) string {
	// By default, yum succeeds if it finds any one of the names.
	o.SetOpt = append([]string{"skip_missing_names_on_install=0"}, o.SetOpt...)
	return y.installBy(withoutEpochs(items), forYum(o), func(it item) string {
		switch {
		case it.reinstall:
			return "reinstall"
		case it.downgrade:
			return "downgrade"
		}
		return "install"
	})
}

func (y yum) simulate(items []item, o options) string {
	return y.redHat.simulate(withoutEpochs(items), forYum(o))
}

func (y yum) fixes(o options) string {
	return y.withOptions(y.patient("-y"), o).add("updateinfo", "list", "security", "all").String()
}

func (y yum) remove(items []item, o options, purge bool) string {
	return y.redHat.remove(withoutEpochs(items), o, purge)
}

func (y yum) upgrade(o options, how scope) string { return y.redHat.upgrade(forYum(o), how) }

// hold releases by a pattern for the whole entry, "EPOCH:NAME-VERSION-RELEASE.*", as older plugins match nothing else.
func (y yum) hold(names []string, on bool) string {
	if !on {
		names = slices.Clone(names)
		for i, name := range names {
			names[i] = "*:" + name + "-[0-9]*"
		}
	}
	return y.redHat.hold(names, on)
}

func (yum) lockMessage(out modules.Output) string {
	return rpmLockMessage(out, "another copy is running as pid", "currently holding the yum lock")
}
