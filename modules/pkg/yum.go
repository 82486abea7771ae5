package pkg

import (
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/packager"
)

// yum is dnf or yum, the managers of Red Hat and its relatives.
type yum struct{ program string }

func (yum) database() *database { return rpm }

// base starts a command that fails for a lock, instead of waiting without end.
func (y yum) base(o options) *command {
	return withYumOptions(newCommand(y.program, "-y", "--setopt=exit_on_lock=1"), o)
}

// query starts a read-only command. It waits for a lock, as a probe is not tried again.
func (y yum) query(o options) *command {
	return withYumOptions(newCommand("timeout", "600", y.program, "-y", "-q"), o)
}

func withYumOptions(c *command, o options) *command {
	if o.FromRepo != "" {
		c.add("--disablerepo=*", "--enablerepo="+o.FromRepo)
	} else {
		c.addEach("--disablerepo=", o.DisableRepo...).addEach("--enablerepo=", o.EnableRepo...)
	}
	return c.addEach("--disableexcludes=", o.DisableExcludes).addEach("--exclude=", o.Exclude...).addEach("--setopt=", o.SetOpt...).
		addIf(o.SkipVerify, "--nogpgcheck")
}

func (y yum) refresh(o options, strict bool) string {
	// All repositories, as the next state may use others than this one.
	o.EnableRepo, o.FromRepo = append([]string{o.FromRepo}, o.EnableRepo...), ""
	c := y.base(o).addIf(strict, "--setopt=*.skip_if_unavailable=0")
	if y.program == packager.Dnf {
		return c.add("makecache", "--refresh").String()
	}
	return "yum -q clean expire-cache && " + c.add("makecache", "fast").String()
}

var yumRepoDown = regexp.MustCompile(`(?m)Failed to download metadata for repo.*$|^failure: .*$`)

func (yum) parseRefresh(output string) indexes {
	return indexes{fetched: value.NewMap(), down: yumRepoDown.FindAllString(output, -1)}
}

// offers succeeds with an empty list if no package matches, although dnf exits with 1.
func (y yum) offers(names []string, o options) string {
	list := y.query(o).add("list", "--showduplicates").add(names...).String()
	return "list=$(" + list + ` 2>&1) || case $list in *'No matching '[Pp]ackages*) list=;; *) printf '%s\n' "$list" >&2; exit 1;; esac` + "\n" + `printf '%s\n' "$list"`
}

// yumRow is "NAME.ARCH VERSION REPOSITORY", which yum wraps if it is long.
var yumRow = regexp.MustCompile(`(?m)^(\S+)\.(\w+)\s+(\S+-\S+)\s+\S+ *$`)

func (yum) parseOffers(output string) ([]offer, error) {
	var offers []offer
	for _, match := range yumRow.FindAllStringSubmatch(output, -1) {
		if match[2] != "src" {
			offers = append(offers, offer{name: match[1], arch: match[2], version: strings.TrimPrefix(match[3], "0:")})
		}
	}
	return offers, nil
}

// upgrades takes status 100, which means that there are some, as success.
func (y yum) upgrades(o options, _ bool) string {
	return y.query(o).add("check-update").String() + " || [ $? = 100 ]"
}

func (y yum) parseUpgrades(output string) ([]offer, error) {
	upgrades, _, _ := strings.Cut(output, "Obsoleting ")
	return y.parseOffers(upgrades)
}

func (y yum) unneeded() string {
	return y.query(options{}).add("repoquery", "--unneeded", "--qf", `%{name}\n`).String()
}

// change starts a command that installs packages.
func (y yum) change(o options, verb string) *command {
	return y.base(o).addChoice(o.recommends(), "--setopt=install_weak_deps=1", "--setopt=install_weak_deps=0").add(verb).addIf(o.DownloadOnly, "--downloadonly")
}

func yumPin(name, version string) string {
	base, arch := rpm.splitArch(name)
	return strings.TrimSuffix(base+"-"+version+"."+arch, ".")
}

func (y yum) install(items []item, o options) string {
	byVerb := map[string][]item{}
	for _, it := range items {
		verb := "install"
		if it.reinstall {
			verb = "reinstall"
		} else if it.downgrade && y.program == packager.Yum {
			verb = "downgrade"
		}
		byVerb[verb] = append(byVerb[verb], it)
	}
	var commands []string
	for _, verb := range []string{"install", "downgrade", "reinstall"} {
		if len(byVerb[verb]) > 0 {
			commands = append(commands, y.change(o, verb).addItems(byVerb[verb], yumPin).String())
		}
	}
	return strings.Join(commands, " && ")
}

// remove keeps the packages' dependencies, as the other managers do.
func (y yum) remove(items []item, o options, _ bool) string {
	return y.base(o).add("--setopt=clean_requirements_on_remove=0", "remove").addItems(items, yumPin).String()
}

func (y yum) upgrade(o options, _ bool) string { return y.change(o, "upgrade").String() }

func (y yum) autoremove(bool) string { return y.base(options{}).add("autoremove").String() }

func (y yum) holds() string {
	return y.query(options{}).add("versionlock", "list").String() + " || { echo 'Holds need the versionlock plugin of " + y.program + ".' >&2; exit 1; }"
}

// yumLock is "NAME-EPOCH:VERSION-RELEASE.*" for dnf 4, "EPOCH:NAME-VERSION-RELEASE.*" for yum, and a heading for dnf 5.
var yumLock = regexp.MustCompile(`(?m)^(?:(?:\d+:)?([^\s!#]\S*)-[^\s-]+-[^\s-]+\.\*|Package name: (\S+))$`)

func (yum) parseHolds(output string) []string {
	var names []string
	for _, match := range yumLock.FindAllStringSubmatch(output, -1) {
		names = append(names, match[1]+match[2])
	}
	return names
}

func (y yum) hold(names []string, on bool) string {
	c := y.base(options{}).add("versionlock").addIf(on, "add").addIf(!on, "delete")
	for _, name := range names {
		if !on && y.program == packager.Yum {
			name = "*:" + name + "-[0-9]*"
		}
		c.add(name)
	}
	return c.String()
}

func (yum) lockMessage(out modules.Output) string {
	return lineWith(out, "already locked by", ".rpm.lock (Resource temporarily", "another copy is running as pid", "Failed to obtain rpm transaction lock")
}

func (y yum) recovery() string {
	return "Run '" + y.program + " check' and '" + y.program + " history' on the host, and mend what they show."
}
